"""Transfers: a run ends with a call that gives control to another agent."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from handspan_collector.assembly.drafts import Run, Use, is_within
from handspan_collector.assembly.texts import bare_name, transfer_target
from handspan_collector.model.session import DelegationKind


def follow_transfers(runs: list[Run]) -> None:
    """The next holder becomes a child. An agent that gets control back keeps its old place."""
    in_order = sorted(runs, key=lambda run: (run.start_ns, run.id))
    named: defaultdict[str, list[Run]] = defaultdict(list)
    for run in in_order:
        named[bare_name(run.name)].append(run)
    for source in in_order:
        for use in source.uses:
            declared = use.reading.transfers_to if use.reading else None
            target = declared or transfer_target(use.name, use.arguments)
            if target:
                holder = _next_holder(source, use, named[bare_name(target)])
                use.is_transfer = bool(declared or holder)
                if holder:
                    _pass_control(source, use, holder)


def _next_holder(source: Run, use: Use, candidates: list[Run]) -> Run | None:
    since = source.turns[use.turn].span.start_ns if use.turn >= 0 else source.start_ns
    if use.turn < len(source.turns) - 1:  # a swarm lets the agent finish its turn first
        since = source.end_ns
    for run in candidates[bisect_left(candidates, since, key=lambda run: run.start_ns) :]:
        if run.follows is None and run.started_by in (None, use) and not is_within(source, run):
            return run
    return None


def _pass_control(source: Run, use: Use, holder: Run) -> None:
    holder.follows, holder.started_by = source, use
    if holder not in use.children:
        use.children.append(holder)
    earlier: Run | None = source
    while earlier is not None and earlier.name != holder.name:
        earlier = earlier.parent if earlier.kind is DelegationKind.TRANSFER else None
    if earlier is None:
        holder.parent, holder.kind = source, DelegationKind.TRANSFER
    else:
        holder.parent, holder.kind, holder.resumes = earlier.parent, earlier.kind, earlier
        if earlier.kind is not DelegationKind.TRANSFER:
            holder.started_by = earlier.started_by
