"""What a dialect is, and what it says about a span."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from handspan.policy import Policy
from handspan_collector.dialects.content import Content
from handspan_collector.model.messages import Message, ToolDefinition
from handspan_collector.model.raw import Event, Span
from handspan_collector.model.session import DelegationKind, RunStatus, SpanRole


@dataclass(eq=False, slots=True)
class Reading:
    """What one span means. Each dialect that matches the span fills in or corrects some of it."""

    span: Span
    events: Sequence[Event] = ()  # the span's own, then its log records
    role: SpanRole = SpanRole.PLUMBING
    name: str | None = None  # of the agent or the tool
    agent_name: str | None = None  # of the agent that made this call, where the span says so
    input: str | None = None  # an agent's task, or a tool's arguments
    output: str | None = None  # an agent's answer, or a tool's result
    brief: str | None = None  # as the parent wrote it, on the agent or on the tool that ran it
    failed: bool = False
    error: str | None = None
    is_damaged: bool = False  # it holds content that does not parse

    # Agents
    output_is_exact: bool = False  # it is the handoff, whatever the last model reply said
    owes_result: bool = False  # its parent's model is meant to see its output
    kind: DelegationKind | None = None
    status: RunStatus | None = None
    status_reason: str | None = None
    output_is_capped: bool = False
    received: str | None = None  # its output, as its parent's code took it
    reported_status: str | None = None
    context_summary: str | None = None
    policy: Policy | None = None
    package_fields: frozenset[str] | None = None

    # Tools
    call_id: str | None = None
    is_final_answer: bool = False
    transfers_to: str | None = None  # the agent that it passes control to
    runs_agent: str | None = None  # the agent that works under it with no span of its own

    # Model calls. Usage on an agent is its total, and counts only where its calls have none.
    model: str | None = None
    provider: str | None = None
    response_id: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    window: tuple[Message, ...] | None = None
    window_is_partial: bool = False  # the sender never has all of it, such as the system prompt
    window_is_cut: bool = False  # any message may be missing
    tools: tuple[ToolDefinition, ...] = ()
    reply: Message | None = None
    finish_reason: str | None = None

    # Set by assembly: the tree before `Dialect.arrange`, and the owner after it.
    dialects: tuple[Dialect, ...] = ()
    parent: Reading | None = field(default=None, repr=False)
    children: list[Reading] = field(default_factory=list, repr=False)
    owner: Reading | None = field(default=None, repr=False)  # the nearest agent above
    tool: Reading | None = field(default=None, repr=False)  # the nearest tool above, below `owner`
    is_inferred: bool = False  # no span of its own arrived

    def below(self, *, through: SpanRole = SpanRole.PLUMBING) -> Iterator[Reading]:
        """The nearest agents, tools and model calls under this span, and under any `through`."""
        stack = self.children[::-1]
        while stack:
            reading = stack.pop()
            if reading.role is not SpanRole.PLUMBING:
                yield reading
            if reading.role is SpanRole.PLUMBING or reading.role is through:
                stack += reading.children[::-1]

    def above(self) -> Reading | None:
        """The nearest agent, tool or model call over this span."""
        reading = self.parent
        while reading is not None and reading.role is SpanRole.PLUMBING:
            reading = reading.parent
        return reading


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """A way of recording agents. Several may read one span: conventions first, then frameworks."""

    name: str
    version: str = "1"  # change it, and stored sessions are assembled again
    matches: Callable[[Span], bool]
    read: Callable[[Reading, Content], None] | None = None
    # For what one span cannot tell: gets the session's matching spans, parents first.
    arrange: Callable[[Sequence[Reading], Content], None] | None = None
    session_keys: tuple[str, ...] = ()  # attributes that hold a session id
    advice: Mapping[str, str] = field(default_factory=dict)  # gap code → the setting that mends it
