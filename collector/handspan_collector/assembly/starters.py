"""Find the tool call that started each child run."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from handspan_collector.assembly.drafts import Run, Use, is_within
from handspan_collector.assembly.texts import bare_name, holds, task_of
from handspan_collector.dialects.base import Reading
from handspan_collector.model.session import DelegationKind


def find_starters(runs: list[Run], orphans: list[Reading]) -> None:
    """The tool span above the child, else the call of that turn that holds its task or name."""
    by_span = {use.reading: use for run in runs for use in run.uses if use.reading}
    unplaced = []
    for child in runs:
        if child.reading.tool in by_span:
            _start(child, by_span[child.reading.tool])
        elif child.kind is not DelegationKind.STATE:
            unplaced.append(child)
    lost = set(orphans)
    for child in unplaced:
        if child.parent is not None:
            _start(child, _call_for(child, child.parent, by_name=True))
        elif _top(child.reading) in lost:
            _adopt_orphan(child, runs)


def _start(child: Run, use: Use | None) -> None:
    if use is not None:
        child.started_by = use
        use.children.append(child)


def _call_for(child: Run, parent: Run, *, by_name: bool) -> Use | None:
    turn = parent.turn_at(child.start_ns)
    first = bisect_left(parent.uses, turn, key=lambda use: use.turn)
    last = bisect_right(parent.uses, turn, key=lambda use: use.turn)
    due = [
        use
        for use in parent.uses[first:last]
        if not use.is_final_answer
        and (
            use.reading is None
            or (use.reading.span.start_ns <= child.start_ns and not use.children)
        )
    ]
    task, name = task_of(child.reading) if due else None, bare_name(child.name)

    def fit(use: Use) -> tuple[bool, bool, bool]:
        has_task = bool(task and use.arguments and holds(use.arguments, task))
        named_in = use.name if use.reading else f"{use.name} {use.arguments}"
        return has_task, by_name and len(name) > 2 and name in bare_name(named_in), not use.children

    best = max(due, key=fit, default=None)
    return best if best is not None and any(fit(best)[:2]) else None


def _adopt_orphan(child: Run, runs: list[Run]) -> None:
    for parent in runs:
        is_open = parent.start_ns <= child.start_ns <= parent.end_ns
        if is_open and parent.reading.span.trace_id == child.reading.span.trace_id:
            use = _call_for(child, parent, by_name=False)
            if use is not None and not is_within(parent, child):
                child.parent = parent
                _start(child, use)
                return


def _top(reading: Reading) -> Reading:
    while reading.parent is not None:
        reading = reading.parent
    return reading
