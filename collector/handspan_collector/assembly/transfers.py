"""Transfers: a run ends with a call that gives control to another agent."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from handspan_collector.assembly.drafts import Run, Use, is_within
from handspan_collector.assembly.texts import bare_name, transfer_target
from handspan_collector.model.session import DelegationKind

_MAX_RIVALS = 50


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
    at = bisect_left(candidates, since, key=lambda run: run.start_ns)
    # Inside a delegation, every holder runs under the tool that started the first.
    starters = (None, use, _first_holder(source).started_by)
    rivals: list[Run] = []  # teams that run side by side each have an agent of that name
    for run in map(candidates.__getitem__, range(at, len(candidates))):
        if rivals and (run.start_ns >= rivals[0].end_ns or len(rivals) == _MAX_RIVALS):
            break
        if run.follows is None and run.started_by in starters and not is_within(source, run):
            rivals.append(run)
    if len(rivals) > 1:
        return max(rivals, key=lambda run: _kinship(source, run))
    return rivals[0] if rivals else None


def _first_holder(run: Run) -> Run:
    while run.kind is DelegationKind.TRANSFER and run.parent is not None:
        run = run.parent
    return run


def _kinship(source: Run, run: Run) -> tuple[bool, int]:
    """Whether the trace puts the two together, and how much of the conversation passed on."""
    is_near = run.reading.owner is source.reading or run.reading.above() is source.reading.above()
    said = {arrival.message.key for arrival in source.arrivals}
    return is_near, sum(message.key in said for message in run.first_window or ())


def _pass_control(source: Run, use: Use, holder: Run) -> None:
    if holder.started_by is not None and holder.started_by is not use:
        holder.started_by.children.remove(holder)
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
