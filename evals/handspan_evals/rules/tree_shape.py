"""Trees that are too deep, or too wide at one moment."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence

from handspan.policy import Limits, lowest
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import AgentRun
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import is_transfer, listing
from handspan_evals.rules.context import Context

_CLOCK_SLACK_NS = 10_000_000  # some exporters round times, so neighbours seem to overlap


@rule(
    "depth-exceeded",
    family="budget",
    severity=Severity.ERROR,
    help="take the delegation tool away from agents at the last allowed depth, or raise max_depth",
)
def depth_exceeded(context: Context) -> Iterator[Finding]:
    """The delegation tree is deeper than `max_depth`.

    Fires on the first run of a branch that is too deep. The lead is at depth 0.

    Not when control is transferred, which adds no depth, nor for a delegation that was refused.
    """
    session, limits = context.session, context.shared(_limits_in_force)
    depths: dict[str | None, int] = {None: -1}
    too_deep: set[str | None] = set()
    reported = set()
    for run in session.runs:
        depth = depths[run.id] = depths[run.parent_id] + (not is_transfer(session, run))
        limit = limits[run.id].max_depth
        if limit is None or depth <= limit:
            continue
        too_deep.add(run.id)
        if run.parent_id not in too_deep and (run.parent_id, run.name) not in reported:
            reported.add((run.parent_id, run.name))
            yield context.finding(
                run,
                f"{run.name} ran at depth {depth}, and max_depth is {limit}",
                evidence=[Evidence(run.id, run.path, "agent path")],
            )


@rule(
    "fanout-exceeded",
    family="budget",
    severity=Severity.ERROR,
    help="queue the delegations, or raise max_concurrent",
)
def fanout_exceeded(context: Context) -> Iterator[Finding]:
    """More children of one parent ran at once than `max_concurrent`. It is reported on the parent.

    Fires when their spans overlap, and points at the child that was one too many.

    Not when many children run one after another, or overlap only by a clock's rounding.
    """
    session, limits = context.session, context.shared(_limits_in_force)
    for run in session.runs:
        if (limit := limits[run.id].max_concurrent) is None:
            continue
        children = [c for c in session.children_by_parent[run.id] if not is_transfer(session, c)]
        peak, crowd = _most_at_once(children, limit)
        if crowd:
            names = listing(list(dict.fromkeys(child.name for child in crowd)))
            yield context.finding(
                run,
                f"{run.name} had {peak} children running at once ({names}), "
                f"and max_concurrent is {limit}",
                evidence=[Evidence(c.id, c.task or c.name, c.name) for c in reversed(crowd)],
            )


def sure_end(run: AgentRun) -> int:
    """A run that starts before this time certainly overlaps this one."""
    return run.end_ns - min(_CLOCK_SLACK_NS, (run.end_ns - run.start_ns) // 10)


def _most_at_once(children: Sequence[AgentRun], limit: int) -> tuple[int, list[AgentRun]]:
    """The peak, and those that were running when the limit was first passed."""
    running: list[tuple[int, int]] = []
    peak, crowd = 0, []
    for position, child in enumerate(children):
        while running and running[0][0] <= child.start_ns:
            heapq.heappop(running)
        heapq.heappush(running, (sure_end(child), position))
        if len(running) > limit >= peak:
            crowd = [children[at] for at in sorted(at for _, at in running)]
        peak = max(peak, len(running))
    return peak, crowd


def _limits_in_force(context: Context) -> dict[str | None, Limits]:
    """By run id: its own limits and its ancestors'."""
    limits: dict[str | None, Limits] = {None: Limits()}
    for run in context.session.runs:
        above = limits[run.parent_id]
        limits[run.id] = lowest(above, context.policies[run.id].limits) or above
    return limits
