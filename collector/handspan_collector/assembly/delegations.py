"""Join each child run to its parent: what went down, and what came up."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from handspan_collector.assembly.briefs import observed_context
from handspan_collector.assembly.delivery import find_receipt, is_launch_notice
from handspan_collector.assembly.drafts import Run
from handspan_collector.assembly.likeness import reported_status
from handspan_collector.assembly.texts import holds
from handspan_collector.model.session import Delegation, DelegationKind

_OUTLIVES_NS = 50_000_000
_MAX_LATER_RUNS = 20


def mark_background(run: Run) -> None:
    use = run.started_by
    if use is None or run.kind is not DelegationKind.CALL or use.is_transfer:
        return
    outlives = use.reading is not None and run.end_ns > use.reading.span.end_ns + _OUTLIVES_NS
    said = use.answer.message.text if use.answer else use.result or ""
    if (outlives or is_launch_notice(said)) and not (run.output and holds(said, run.output)):
        run.kind = DelegationKind.BACKGROUND


def find_delegations(runs: list[Run], is_whole: bool) -> tuple[Delegation, ...]:
    """`is_whole`: no span is known to be missing, or still to come."""
    same_place: defaultdict[tuple[Run | None, str], list[Run]] = defaultdict(list)
    for run in runs:
        same_place[run.parent, run.name].append(run)
    delegations = {}
    for parent in runs:
        if not parent.children:
            continue
        keys = {arrival.message.key for arrival in parent.arrivals}
        # A later turn of the conversation may bring what a background child found.
        next_turns = _after(parent, same_place[parent.parent, parent.name])
        # A workflow's state is read by its next run, or by the next steps of the one above it.
        next_steps = next_turns[0].children[:_MAX_LATER_RUNS] if next_turns else []
        if parent.parent is not None and parent.parent.is_workflow:
            next_steps += _after(parent, parent.parent.children)
        for child in parent.children:
            later = next_turns if child.kind is DelegationKind.BACKGROUND else []
            if child.kind is DelegationKind.STATE or not parent.turns:
                later = _after(child, parent.children) + next_steps
            delegations[child] = _delegation(child, parent, keys, later, is_whole)
    return tuple(delegations[run] for run in runs if run in delegations)


def _after(run: Run, others: list[Run]) -> list[Run]:
    at = bisect_right(others, (run.start_ns, run.id), key=lambda other: (other.start_ns, other.id))
    return others[at : at + _MAX_LATER_RUNS]


def _delegation(
    child: Run, parent: Run, parent_keys: set[int], later: list[Run], is_whole: bool
) -> Delegation:
    use = child.started_by
    receipt = find_receipt(child, parent, later, is_whole)
    status = child.reading.reported_status
    if status is None and use is not None and use.failed:
        status = "failed"
    elif status is None and receipt.envelope and receipt.envelope != child.output:
        status = reported_status(receipt.envelope, child.output or "", receipt.text)
    hit_limit = bool(child.turns) and child.turns[-1].finish_reason == "length"
    return Delegation(
        child_id=child.id,
        parent_id=parent.id,
        kind=child.kind,
        span_id=use.reading.span.span_id if use and use.reading else None,
        brief=child.task,
        context=observed_context(child, parent_keys),
        produced=child.output,
        produced_span_id=child.output_span_id,
        received=receipt.text,
        received_span_id=receipt.span_id,
        delivery=receipt.delivery,
        reported_status=status,
        is_capped=child.reading.output_is_capped or hit_limit,
    )
