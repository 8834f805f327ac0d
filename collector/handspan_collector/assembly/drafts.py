"""A run while it is being worked out, before it is frozen into the model."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field

from handspan_collector.assembly.tree import Tree
from handspan_collector.dialects.base import Reading
from handspan_collector.model.messages import Message, ToolRequest
from handspan_collector.model.session import DelegationKind, RunStatus, SpanRole


@dataclass(eq=False, slots=True)
class Arrival:
    """A message, at the model call that first held it."""

    turn: int
    call: Reading
    message: Message
    handoff_of: Run | None = None
    answers: Use | None = None


@dataclass(eq=False, slots=True)
class Use:
    """One call of a tool: the model's request, the tool's span and the message that answered."""

    name: str
    turn: int  # of the model call that asked for it, or that came before it; -1 if none did
    request: ToolRequest | None = None
    reading: Reading | None = None
    answer: Arrival | None = None
    children: list[Run] = field(default_factory=list)
    is_transfer: bool = False
    is_final_answer: bool = False

    @property
    def arguments(self) -> str | None:
        if self.request is not None and self.request.arguments:
            return self.request.arguments
        return self.reading.input if self.reading else None

    @property
    def call_id(self) -> str | None:
        asked = self.request.call_id if self.request else None
        return asked or (self.reading.call_id if self.reading else None)

    @property
    def failed(self) -> bool:
        told = self.answer is not None and self.answer.message.is_error
        return told or (self.reading is not None and self.reading.failed)

    @property
    def result(self) -> str | None:
        recorded = self.reading.output if self.reading else None
        if self.answer is not None and (recorded is None or self.failed):
            return self.answer.message.text
        return recorded


@dataclass(frozen=True, slots=True)
class Losses:
    """What a run's own spans say of model calls that are not among them."""

    last_turn: int | None  # a call was lost after this turn; the latest such
    reused_ids: frozenset[str]
    last_work_ns: int  # when its last call, tool or child ended
    quickest_call_ns: int

    def may_follow(self, turn: int) -> bool:
        return self.last_turn is not None and self.last_turn >= turn

    def is_answered_by_id(self, use: Use) -> bool:
        """Then its answer is its own, whatever else is missing."""
        told = use.answer.message.call_id if use.answer else None
        return told is not None and told == use.call_id and told not in self.reused_ids


@dataclass(eq=False, slots=True)
class Run:
    reading: Reading
    name: str
    parent: Run | None = field(default=None, repr=False)
    kind: DelegationKind = DelegationKind.CALL
    started_by: Use | None = field(default=None, repr=False)
    follows: Run | None = field(default=None, repr=False)  # the run that passed it control
    resumes: Run | None = field(default=None, repr=False)  # its agent's run before it gave that up
    children: list[Run] = field(default_factory=list, repr=False)
    calls: list[Reading] = field(default_factory=list, repr=False)
    turns: list[Reading] = field(default_factory=list, repr=False)  # the calls that no tool made
    tools: list[Reading] = field(default_factory=list, repr=False)
    uses: list[Use] = field(default_factory=list, repr=False)
    arrivals: list[Arrival] = field(default_factory=list, repr=False)
    losses: Losses | None = field(default=None, repr=False)  # worked out when first needed
    task: str | None = None
    prompt: Message | None = None  # the message of its first window that holds the task
    output: str | None = None
    output_span_id: str | None = None
    status: RunStatus = RunStatus.UNKNOWN
    status_reason: str | None = None
    path: str = ""
    depth: int = 0

    @property
    def id(self) -> str:
        return self.reading.span.span_id

    @property
    def start_ns(self) -> int:
        return self.reading.span.start_ns

    @property
    def end_ns(self) -> int:
        return max(self.start_ns, self.reading.span.end_ns)

    def turn_at(self, time_ns: int) -> int:
        return bisect_right(self.turns, time_ns, key=lambda call: call.span.start_ns) - 1

    @property
    def is_workflow(self) -> bool:
        """Its code, and no model, decides which children run."""
        if self.turns or self.uses or not self.children:
            return False
        return not self.children[0].reading.owes_result

    @property
    def first_window(self) -> tuple[Message, ...] | None:
        return self.turns[0].window if self.turns else None

    @property
    def last_reply(self) -> Message | None:
        return self.turns[-1].reply if self.turns else None


def draft_runs(tree: Tree) -> tuple[list[Run], list[Reading]]:
    """The runs, parents first, and the model calls that are outside all of them."""
    runs: dict[Reading, Run] = {}
    loose: list[Reading] = []
    for reading in tree.order:
        owner = runs[reading.owner] if reading.owner else None
        if reading.role is SpanRole.AGENT:
            name = reading.name or reading.span.name or "agent"
            runs[reading] = Run(reading, name, owner, reading.kind or DelegationKind.CALL)
        elif reading.role is SpanRole.MODEL:
            (owner.calls if owner else loose).append(reading)
        elif reading.role is SpanRole.TOOL and owner:
            owner.tools.append(reading)
    for run in runs.values():
        run.calls.sort(key=lambda call: call.span.start_ns)
        run.tools.sort(key=lambda tool: tool.span.start_ns)
        run.turns = [call for call in run.calls if call.tool is None]
    return list(runs.values()), loose


def arrange_runs(runs: list[Run]) -> list[Run]:
    """Once every parent is known: parents before children, siblings by start time."""
    roots: list[Run] = []
    for run in sorted(runs, key=lambda run: (run.start_ns, run.id)):
        (run.parent.children if run.parent else roots).append(run)
    ordered = []
    stack = roots[::-1]
    while stack:
        run = stack.pop()
        ordered.append(run)
        run.depth = run.parent.depth + 1 if run.parent else 0
        run.path = f"{run.parent.path}/{run.name}" if run.parent else run.name
        stack += run.children[::-1]
    return ordered


def is_within(run: Run | None, ancestor: Run) -> bool:
    while run is not None and run is not ancestor:
        run = run.parent
    return run is ancestor
