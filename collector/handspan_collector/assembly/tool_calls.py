"""Pair each request of a model with the tool's span, its answer and the runs that it started."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable

from handspan_collector.assembly.drafts import Arrival, Run, Use, is_within
from handspan_collector.assembly.texts import bare_name, holds, task_of, words
from handspan_collector.dialects.base import Reading
from handspan_collector.model.session import DelegationKind

_FINAL_ANSWER_TOOLS = ("final_answer", "final_result", "set_model_response")


def pair_tool_calls(run: Run) -> None:
    asked = [
        Use(request.name, request, turn)
        for turn, call in enumerate(run.turns)
        if call.reply
        for request in call.reply.requests
    ]
    starts = [call.span.start_ns for call in run.turns]
    turn_of = {tool: bisect_right(starts, tool.span.start_ns) - 1 for tool in run.tools}
    left = _pair_spans(asked, run.tools, turn_of)
    unasked = [Use(tool.name or tool.span.name, reading=tool) for tool in left]
    run.uses = asked + unasked
    if asked and unasked:
        run.uses.sort(key=lambda use: _turn(use, turn_of))
    for use in run.uses:
        is_marked = use.reading is not None and use.reading.is_final_answer
        use.is_final_answer = is_marked or use.name.startswith(_FINAL_ANSWER_TOOLS)
    _pair_answers(run, turn_of)


def _turn(use: Use, turn_of: dict[Reading, int]) -> int:
    return turn_of[use.reading] if use.turn is None and use.reading else use.turn or 0


def _pair_spans(
    asked: list[Use], tools: list[Reading], turn_of: dict[Reading, int]
) -> list[Reading]:
    """By id, else within a turn by name and arguments, by name, and last by order."""

    def pair(of_use: Callable[[Use], Hashable], of_tool: Callable[[Reading], Hashable]) -> None:
        nonlocal tools
        if not tools:
            return
        waiting: defaultdict[Hashable, list[Use]] = defaultdict(list)
        for use in reversed(asked):
            if use.reading is None:
                waiting[of_use(use)].append(use)
        left = []
        for tool in tools:
            if (key := of_tool(tool)) is not None and (uses := waiting.get(key)):
                uses.pop().reading = tool
            else:
                left.append(tool)
        tools = left

    def spelled(name: str | None, arguments: str | None) -> tuple[str, ...]:
        return (bare_name(name), *sorted(words(arguments or "")))

    pair(lambda u: (u.turn, u.call_id), lambda t: t.call_id and (turn_of[t], t.call_id))
    pair(lambda u: u.call_id, lambda t: t.call_id)
    pair(
        lambda u: (u.turn, spelled(u.name, u.arguments)),
        lambda t: (turn_of[t], spelled(t.name, t.input)),
    )
    pair(lambda u: (u.turn, bare_name(u.name)), lambda t: (turn_of[t], bare_name(t.name)))
    pair(
        lambda u: (u.turn, spelled(None, u.arguments)),
        lambda t: None if t.tool or not t.input else (turn_of[t], spelled(None, t.input)),
    )
    pair(lambda u: u.turn, lambda t: None if t.tool or t.call_id else turn_of[t])
    return tools


def _pair_answers(run: Run, turn_of: dict[Reading, int]) -> None:
    by_id: defaultdict[str, list[Use]] = defaultdict(list)
    by_turn: defaultdict[int, list[Use]] = defaultdict(list)
    for use in run.uses:
        by_turn[_turn(use, turn_of)].append(use)
        if call_id := use.call_id:
            by_id[call_id].append(use)
    nameless: defaultdict[int, list[Arrival]] = defaultdict(list)
    for arrival in run.arrivals:
        if arrival.message.role == "tool" and arrival.turn:
            uses = by_id.get(arrival.message.call_id or "", ())
            due = [u for u in uses if not u.answer and _turn(u, turn_of) < arrival.turn]
            if due:
                due[0].answer, arrival.answers = arrival, due[0]
            elif not uses:
                nameless[arrival.turn - 1].append(arrival)
    for turn, arrivals in nameless.items():
        uses = [use for use in by_turn[turn] if not use.answer]
        if len(uses) == len(arrivals):
            for use, arrival in zip(uses, arrivals, strict=True):
                told = arrival.message
                recorded = use.reading and use.reading.output
                if len(uses) == 1 or told.tool_name == use.name or recorded == told.text:
                    use.answer, arrival.answers = arrival, use


def pair_children(runs: list[Run], orphans: list[Reading]) -> None:
    """A child belongs to the tool above it, else to the request that names it or holds its task."""
    by_span = {use.reading: use for run in runs for use in run.uses if use.reading}
    unspanned = {run: [use for use in run.uses if use.reading is None] for run in runs}
    lost = set(orphans)
    for child in runs:
        use = by_span.get(child.reading.tool) if child.reading.tool else None
        if use is None and child.kind is not DelegationKind.STATE:
            if child.parent is not None:
                use = _request_for(child, child.parent, unspanned[child.parent], by_name=True)
            elif _top(child.reading) in lost:
                use = _adopt_orphan(child, unspanned)
        if use is not None:
            child.started_by = use
            use.children.append(child)


def _request_for(child: Run, parent: Run, uses: list[Use], *, by_name: bool) -> Use | None:
    turn = bisect_right(parent.turns, child.start_ns, key=lambda call: call.span.start_ns) - 1
    due = [use for use in uses if use.turn == turn and not use.is_final_answer]
    task, name = task_of(child.reading) if due else None, bare_name(child.name)

    if exact := next(
        (u for u in due if task and not u.children and task in (u.arguments or "")), None
    ):
        return exact

    def fit(use: Use) -> tuple[bool, bool, bool]:
        has_task = bool(task and use.arguments and holds(use.arguments, task))
        is_named = by_name and name in bare_name(f"{use.name} {use.arguments}")
        return has_task, is_named, not use.children

    best = max(due, key=fit, default=None)
    return best if best is not None and any(fit(best)[:2]) else None


def _adopt_orphan(child: Run, unspanned: dict[Run, list[Use]]) -> Use | None:
    for parent, uses in unspanned.items():
        is_near = parent.reading.span.trace_id == child.reading.span.trace_id
        if uses and is_near and not is_within(parent, child):
            use = _request_for(child, parent, uses, by_name=False)
            if use is not None:
                child.parent = parent
                return use
    return None


def _top(reading: Reading) -> Reading:
    while reading.parent is not None:
        reading = reading.parent
    return reading
