"""The shim's `delegation.*` events, checked against each other and against the spans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from handspan import conventions
from handspan.lifecycle import DelegationState, states_at
from handspan_collector.model.results import Evidence, Finding
from handspan_collector.model.session import AgentRun, DelegationKind, LifecycleEvent, RunStatus
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import attribute, lost_spans, span_of
from handspan_evals.rules.context import Context


@rule(
    "broken-lifecycle",
    family="contract",
    help="leave each `delegate` block before its parent ends, and check that logs are exported",
)
def broken_lifecycle(context: Context) -> Iterator[Finding]:
    """A delegation's events are missing or out of order.

    Fires when, in a trace that has `delegation.*` events, a delegation does not go through
    proposed, validated, started, its tool calls, completed or failed, and joined, in that order.

    Not when the trace has no such events; when a policy refused the delegation; when the child was
    killed, or ran on in the background; when the shim says that it dropped records; or while the
    session is still running.
    """
    session = context.session
    if not session.settled or not session.events or context.shared(lost_spans):
        return
    states = context.shared(lifecycles)
    by_child = {state.child_span_id: state for state in states}
    by_proposal = {(state.parent_span_id, state.id): state for state in states}
    for run, delegation in context.delegations():
        declared = attribute(context, run.id, conventions.DELEGATION_ID)
        state = by_child.get(run.id) or by_proposal.get((run.parent_id, str(declared)))
        if state is not None:
            background = delegation.kind is DelegationKind.BACKGROUND
            faults = [*state.faults, *_missing(context, run, state, background)]
        else:
            faults = ["it has no events"] if states and declared else []
        if faults:
            yield context.finding(
                run,
                f"{run.name}'s delegation broke its lifecycle: {faults[0]}",
                evidence=[Evidence(run.id, fault, "events") for fault in dict.fromkeys(faults)],
            )


def lifecycles(context: Context) -> list[DelegationState]:
    """Each delegation's last state. Their ids are unique only within a trace."""
    by_trace: dict[str | None, list[LifecycleEvent]] = defaultdict(list)
    for event in context.session.events:
        span = span_of(context, event.span_id)
        run = context.session.run_by_id.get(event.run_id or "")
        by_trace[span.trace_id if span else run.trace_id if run else None].append(event)
    return [state for events in by_trace.values() for state in states_at(events).values()]


def _missing(
    context: Context, run: AgentRun, state: DelegationState, background: bool
) -> Iterator[str]:
    if run.status is not RunStatus.COMPLETED:
        return
    parent = context.session.run_by_id[run.parent_id or run.id]
    if state.child_span_id is None:
        yield "it ran without delegation.started"
    elif state.outcome is None:
        yield "it ended without delegation.completed or delegation.failed"
    elif state.stage != "joined" and not background and parent.status is RunStatus.COMPLETED:
        yield f"{parent.name} ended without delegation.joined"
    if run.tool_calls and not state.tool_calls and _shim_made_a_call(context, run):
        yield "it called tools without delegation.tool_call"


def _shim_made_a_call(context: Context, run: AgentRun) -> bool:
    spans = (
        span_of(context, call.span_id)
        for call in run.tool_calls
        if not call.child_ids and not call.failed
    )
    return any(
        span.source.scope_name == conventions.SCOPE and "gen_ai.tool.name" in span.attributes
        for span in spans
        if span
    )
