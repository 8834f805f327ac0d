"""What the structural rules all ask of a session: its spans, its trees, and the shim's refusals."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from handspan import conventions
from handspan_collector.display import plain
from handspan_collector.model.raw import Span, Value
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import (
    AgentRun,
    Delegation,
    DelegationKind,
    LifecycleEvent,
    Session,
    ToolCall,
)
from handspan_evals.rules.context import Context

# What harnesses call their delegation tool. Applications' own names show in the session itself.
_DELEGATION_TOOLS = frozenset(
    ("delegate", "delegate_task", "delegate_work_to_coworker", "spawn_agent", "spawn_subagent")
)


def attribute(context: Context, span_id: str, key: str) -> Value:
    span = span_of(context, span_id)
    return span.attributes.get(key) if span else None


def span_of(context: Context, span_id: str) -> Span | None:
    return context.shared(_spans).get(span_id)


def _spans(context: Context) -> Mapping[str, Span]:
    return {placed.span.span_id: placed.span for placed in context.session.spans}


def starting_calls(context: Context) -> Mapping[str, ToolCall]:
    """By run id, the tool call that started it."""
    calls = (call for run in context.session.runs for call in run.tool_calls)
    return {child_id: call for call in calls for child_id in call.child_ids}


def delegation_tools(context: Context) -> frozenset[str]:
    return _DELEGATION_TOOLS | {call.name for call in context.shared(starting_calls).values()}


def is_work(context: Context, call: ToolCall) -> bool:
    """False for a delegation, whether or not it started, and for the agent's own answer."""
    if call.child_ids or call.is_final_answer or call.name in context.shared(delegation_tools):
        return False
    return attribute(context, call.span_id, conventions.DELEGATION_ID) is None


def was_blocked(context: Context, call: ToolCall) -> bool:
    """The agent asked, but the tool's body never ran."""
    return call.is_pending or attribute(context, call.span_id, conventions.REFUSED) is not None


def events_named(context: Context, name: str) -> Iterator[tuple[AgentRun, LifecycleEvent]]:
    runs = context.session.run_by_id
    for event in context.session.events:
        if event.name == name and event.run_id and event.run_id in runs:
            yield runs[event.run_id], event


@dataclass(frozen=True)
class Refusal:
    """The shim's objection to something that `run` did or asked for."""

    run: AgentRun
    subject: str
    reason: str
    span_id: str
    went_ahead: bool  # an act that was only recorded; not one that was stopped, or a mere request

    def finding(self, context: Context, subject: str) -> Finding:
        return context.finding(
            self.run,
            plain(self.reason, 240),
            evidence=[Evidence(self.span_id, self.subject or self.reason, "refusal")],
            subject=subject,
            severity=None if self.went_ahead else Severity.WARNING,
        )


def refusals(context: Context, kind: str) -> Iterator[Refusal]:
    """The shim sees what a trace cannot: real paths, and content that was not recorded."""
    for name in (conventions.REFUSAL, conventions.REJECTED):
        for run, event in events_named(context, name):
            said = event.attributes
            if said.get(conventions.KIND) == kind:
                subject = str(said.get(conventions.SUBJECT) or "")
                reason = str(said.get(conventions.REASON) or f"{run.name} was refused {subject}")
                went_ahead = name == conventions.REFUSAL and said.get(conventions.ENFORCED) is False
                yield Refusal(run, subject, reason, event.span_id, went_ahead)


def lost_data(context: Context, *span_ids: str | None) -> bool:
    """Whether the trace cut or dropped content of one of these spans."""
    return not context.shared(_damaged_spans).isdisjoint(span_ids)


def _damaged_spans(context: Context) -> frozenset[str]:
    session = context.session
    # A gap lists only its first spans, but all of its runs.
    cut = {id for gap in session.gaps if gap.code == "unreadable-content" for id in gap.run_ids}
    return frozenset(
        placed.span.span_id
        for placed in session.spans
        if placed.run_id in cut or placed.span.dropped_attributes or placed.span.dropped_events
    )


def lost_spans(context: Context) -> bool:
    """Whether whole spans are known to be missing, so that an absence proves nothing."""
    session = context.session
    if shim_dropped_records(session):
        return True
    # One absent parent in a trace with no root is only the caller's span, sent elsewhere.
    tops = {(p.span.trace_id, p.span.parent_id) for p in session.spans if p.parent_id is None}
    return len(tops) > len({trace_id for trace_id, _ in tops})


def shim_dropped_records(session: Session) -> bool:
    return any(event.name == conventions.DROPPED for event in session.events)


def is_transfer(session: Session, run: AgentRun) -> bool:
    delegation = session.delegation_by_child.get(run.id)
    return delegation is not None and delegation.kind is DelegationKind.TRANSFER


def subtree(session: Session, run: AgentRun) -> list[AgentRun]:
    runs = [run]
    for member in runs:
        runs += session.children_by_parent[member.id]
    return runs


def quote_call(call: ToolCall) -> Evidence:
    return Evidence(call.span_id, call.arguments or call.name, call.name)


def quote_handoff(run: AgentRun, delegation: Delegation, text: str | None = None) -> Evidence:
    quote = text or delegation.produced or "(nothing)"
    return Evidence(delegation.produced_span_id or run.id, quote, "handoff")


def listing(items: Sequence[str], most: int = 4) -> str:
    """As in `a, b and c`, or `a, b, c, d and 2 more`."""
    shown = [plain(item, 80) for item in items[:most]]
    last = f"{len(items) - most} more" if len(items) > most else shown.pop()
    return f"{', '.join(shown)} and {last}" if shown else last


def json_object(text: object) -> dict[str, Any]:
    """The object that the text holds, else an empty one."""
    try:
        value = json.loads(str(text))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
