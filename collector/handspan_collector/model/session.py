"""A session as assembled from its spans. `None` always means unknown, never zero or empty."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from handspan.policy import ContextMode, Policy
from handspan_collector.model.messages import Message, ToolDefinition
from handspan_collector.model.raw import Attributes, Span
from handspan_collector.model.rows import AgentRunRow


@dataclass(frozen=True, slots=True)
class Usage:
    """Cached tokens are part of the input, and reasoning tokens of the output."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None


def total_tokens(counted: Usage | AgentRunRow) -> int | None:
    """Input plus output; unknown if either is."""
    if counted.input_tokens is None or counted.output_tokens is None:
        return None
    return counted.input_tokens + counted.output_tokens


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelCall:
    """One request to a model, however many spans recorded it."""

    span_id: str
    start_ns: int
    end_ns: int
    model: str | None = None
    usage: Usage = Usage()
    window: tuple[Message, ...] | None = None  # the system prompt first
    window_is_partial: bool = False  # the trace lost or never held some of it
    tools: tuple[ToolDefinition, ...] = ()
    reply: Message | None = None
    finish_reason: str | None = None  # stop, length, tool_call, content_filter or error
    error: str | None = None
    window_limit: int | None = None  # the model's own
    token_scale: float = 1.0  # reported input ÷ the window's estimated tokens
    is_aside: bool = False  # made by a tool of the run, so no turn of the run's conversation


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """One call of a tool. A delegation made through a tool is one too."""

    span_id: str  # of the model call that asked for it, where it has no span of its own
    start_ns: int
    end_ns: int
    name: str
    call_id: str | None = None
    arguments: str | None = None
    result: str | None = None  # out of any envelope; for a failure, what the model was told
    failed: bool = False  # marked so by the span or the message, not guessed from the text
    error: str | None = None
    child_ids: tuple[str, ...] = ()  # the runs that it started or passed control to
    is_final_answer: bool = False  # it carries the agent's own answer, so it is no evidence
    is_pending: bool = False  # the model asked for it, and nothing shows that it ran


class RunStatus(StrEnum):
    """How a run really ended, whatever its parent was told."""

    COMPLETED = "completed"
    FAILED = "failed"
    CUT_OFF = "cut-off"  # by a limit, a timeout or a crash, or with a tool call pending
    TRANSFERRED = "transferred"
    RUNNING = "running"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentRun:
    """One invocation of an agent. Its calls and usage are its own, without its subagents'."""

    id: str  # of the span that stands for it: its own, even if that never arrived, or its tool's
    trace_id: str
    name: str
    path: str  # names from the root down, such as `lead/researcher`
    parent_id: str | None
    depth: int
    start_ns: int
    end_ns: int
    status: RunStatus = RunStatus.UNKNOWN
    status_reason: str | None = None
    task: str | None = None  # the user's task for a root, else the brief
    output: str | None = None  # the answer for a root, else the handoff as produced
    model_calls: tuple[ModelCall, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()
    policy: Policy = field(default_factory=Policy)  # as declared on its span
    package_fields: frozenset[str] | None = None  # the fields set, where it had a task package

    @property
    def peak_window_tokens(self) -> int | None:
        sizes = (call.usage.input_tokens for call in self.model_calls)
        return max((size for size in sizes if size is not None), default=None)


class DelegationKind(StrEnum):
    CALL = "call"
    BACKGROUND = "background"
    TRANSFER = "transfer"  # control does not return
    STATE = "state"  # a graph node, whose state update is its handoff


class Delivery(StrEnum):
    """Whether any of the handoff reached a later window of the parent."""

    DELIVERED = "delivered"
    UNDELIVERED = "undelivered"
    UNKNOWN = "unknown"  # the parent's windows were not recorded, or none was due


@dataclass(frozen=True, slots=True, kw_only=True)
class Delegation:
    """Joins a parent run to a child run."""

    child_id: str
    parent_id: str
    kind: DelegationKind = DelegationKind.CALL
    span_id: str | None = None  # the tool span that started the child
    brief: str | None = None  # as the parent wrote it
    context: ContextMode | None = None  # as observed in the child's first window
    produced: str | None = None  # out of any envelope
    produced_span_id: str | None = None
    received: str | None = None  # as the parent got it; if undelivered, what came in its place
    received_span_id: str | None = None
    delivery: Delivery = Delivery.UNKNOWN
    reported_status: str | None = None  # what the parent was told, such as `completed`
    is_capped: bool = False  # the handoff was cut at a token limit as it was made


@dataclass(frozen=True, slots=True, kw_only=True)
class LifecycleEvent:
    """A `delegation.*` record, or another event that the shim wrote about a run."""

    name: str
    time_ns: int
    span_id: str
    run_id: str | None
    attributes: Attributes


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportedScore:
    """A score that arrived in the trace, as a `gen_ai.evaluation.result` event or the like."""

    name: str
    span_id: str
    run_id: str | None
    value: float | None = None
    label: str | None = None
    explanation: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Gap:
    """A fault of the trace, not of the agents."""

    code: str
    message: str
    help: str
    span_ids: tuple[str, ...] = ()
    run_ids: tuple[str, ...] = ()


class SpanRole(StrEnum):
    AGENT = "agent"
    MODEL = "model"
    TOOL = "tool"
    PLUMBING = "plumbing"  # all else, and a second record of a call


@dataclass(frozen=True, slots=True)
class PlacedSpan:
    """A raw span with its place in the session's tree, after any repair."""

    span: Span
    role: SpanRole
    parent_id: str | None
    run_id: str | None
    depth: int


@dataclass(frozen=True, kw_only=True)
class Session:
    """One conversation: one trace, or several that a session id or a link joins."""

    id: str
    trace_ids: tuple[str, ...]  # the earliest root's first; that one identifies the stored session
    project: str = "default"
    service: str | None = None
    environment: str | None = None
    version: str | None = None
    case: str | None = None  # as declared; it pairs runs of one task
    frameworks: tuple[str, ...] = ()  # the dialects that read it
    start_ns: int
    end_ns: int
    settled: bool = True  # no more spans are expected
    task: str | None = None
    answer: str | None = None
    spans: tuple[PlacedSpan, ...] = ()  # depth first, siblings by start time
    runs: tuple[AgentRun, ...] = ()  # parents before children, siblings by start time
    delegations: tuple[Delegation, ...] = ()
    loose_calls: tuple[ModelCall, ...] = ()  # made outside any agent
    usage: Usage = Usage()  # of every model call, once
    events: tuple[LifecycleEvent, ...] = ()
    imported_scores: tuple[ImportedScore, ...] = ()
    gaps: tuple[Gap, ...] = ()

    @cached_property
    def run_by_id(self) -> Mapping[str, AgentRun]:
        return {run.id: run for run in self.runs}

    @cached_property
    def delegation_by_child(self) -> Mapping[str, Delegation]:
        return {delegation.child_id: delegation for delegation in self.delegations}

    @cached_property
    def children_by_parent(self) -> Mapping[str, tuple[AgentRun, ...]]:
        """Every run's id is a key."""
        children: dict[str, list[AgentRun]] = {run.id: [] for run in self.runs}
        for run in self.runs:
            if run.parent_id is not None:
                children[run.parent_id].append(run)
        return {parent: tuple(runs) for parent, runs in children.items()}
