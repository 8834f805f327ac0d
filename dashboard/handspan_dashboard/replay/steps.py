"""The steps of a replay: every span in tree order, and each run's handoff after its last."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from handspan_collector.display import plain
from handspan_collector.model.raw import STATUS_ERROR
from handspan_collector.model.session import (
    AgentRun,
    DelegationKind,
    ModelCall,
    PlacedSpan,
    RunStatus,
    Session,
    SpanRole,
    ToolCall,
)
from handspan_dashboard.wording import readable

_NOTE = 60
_SHORT_JSON = 2000


@dataclass(slots=True)
class Step:
    id: str  # the span's, where it has one of its own
    kind: str  # agent, model, tool, plumbing, handoff, transfer or answer
    label: str
    start_ns: int
    end_ns: int
    span_id: str
    run_id: str | None
    note: str = ""
    failed: bool = False
    call: ModelCall | None = None
    call_index: int | None = None
    parent: int = -1  # a position
    children: list[Step] = field(default_factory=list)


def ending_id(run_id: str) -> str:
    return f"{run_id}.handoff"


class Steps:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._roots: list[Step] = []
        self._run_steps: dict[str, Step] = {}
        self._tool_steps: dict[int, Step] = {}
        self._calls = {
            call.span_id: (index, call)
            for calls in (session.loose_calls, *(run.model_calls for run in session.runs))
            for index, call in enumerate(calls)
        }
        self._tools: dict[str, list[ToolCall]] = defaultdict(list)
        for run in session.runs:
            for tool in run.tool_calls:
                self._tools[tool.span_id].append(tool)
        self._grow_tree()
        self.all: list[Step] = []
        self.position: dict[str, int] = {}
        self._flatten()

    def of_run(self, run_id: str) -> str:
        return self._run_steps[run_id].id

    def of_tool(self, tool: ToolCall) -> str:
        step = self._tool_steps.get(id(tool))
        return step.id if step else tool.span_id

    def get(self, step_id: str | None) -> Step | None:
        return self.all[self.position[step_id]] if step_id in self.position else None

    def _grow_tree(self) -> None:
        by_span: dict[str | None, Step] = {}
        runs = self._session.run_by_id
        for placed in self._session.spans:
            parent = by_span.get(placed.parent_id)
            span_id = placed.span.span_id
            if placed.role is SpanRole.AGENT and span_id in runs:
                by_span[span_id] = self._run_step(runs[span_id], parent, span_id)
                continue
            run = runs.get(placed.run_id or "")
            if run and (parent is None or parent.run_id != run.id):
                # The run has no span of its own: it never arrived, or a tool's stands for it.
                parent = self._run_step(run, parent, _stand_in(placed, by_span))
            by_span[span_id] = self._span_steps(placed, parent)
        for run in self._session.runs:
            holder = by_span.get(run.id)
            step = self._run_step(run, holder, f"{run.id}.agent" if holder else run.id)
            if run.status is not RunStatus.RUNNING:
                step.children.append(self._ending(run))

    def _run_step(self, run: AgentRun, parent: Step | None, step_id: str) -> Step:
        if run.id not in self._run_steps:
            name = plain(run.name, 80)
            step = Step(step_id, "agent", name, run.start_ns, run.end_ns, run.id, run.id)
            step.failed = run.status in (RunStatus.FAILED, RunStatus.CUT_OFF)
            self._run_steps[run.id] = step
            self._attach(step, parent or self._run_steps.get(run.parent_id or ""))
        return self._run_steps[run.id]

    def _span_steps(self, placed: PlacedSpan, parent: Step | None) -> Step:
        span = placed.span
        span_id, start, end = span.span_id, span.start_ns, span.end_ns
        tools = list(self._tools.get(span_id, ()))
        if span_id in self._calls:
            index, call = self._calls[span_id]
            step = Step(span_id, "model", f"call {index + 1}", start, end, span_id, placed.run_id)
            step.note, step.failed = _gist(call), call.error is not None
            step.call, step.call_index = call, index
        elif tools:
            step = self._tool_step(tools.pop(0), span_id, placed)
        else:
            name = plain(span.name, 80)
            step = Step(span_id, "plumbing", name, start, end, span_id, placed.run_id)
            step.failed = span.status_code == STATUS_ERROR
        self._attach(step, parent)
        for number, tool in enumerate(tools, 1):
            # A call with no span of its own follows the span that asked for it.
            self._attach(self._tool_step(tool, f"{span_id}.tool{number}", placed), parent)
        return step

    def _tool_step(self, tool: ToolCall, step_id: str, placed: PlacedSpan) -> Step:
        name = plain(tool.name, 80)
        step = Step(step_id, "tool", name, tool.start_ns, tool.end_ns, tool.span_id, placed.run_id)
        outcome = "" if tool.child_ids else tool.error or tool.result or ""
        step.note = "asked for, not run" if tool.is_pending else _preview(outcome)
        step.failed = tool.failed
        self._tool_steps[id(tool)] = step
        return step

    def _attach(self, step: Step, parent: Step | None) -> None:
        (parent.children if parent else self._roots).append(step)

    def _flatten(self) -> None:
        waiting = [(step, -1) for step in reversed(self._roots)]
        while waiting:
            step, parent = waiting.pop()
            step.parent, position = parent, len(self.all)
            if step.id in self.position:  # two traces of a session may use one span id
                step.id = f"{step.id}.{position}"
            self.position[step.id] = position
            self.all.append(step)
            children = sorted(step.children, key=_is_ending)
            waiting += [(child, position) for child in reversed(children)]

    def _ending(self, run: AgentRun) -> Step:
        delegation = self._session.delegation_by_child.get(run.id)
        kind = "handoff" if delegation else "answer"
        if run.status is RunStatus.TRANSFERRED:
            kind = "transfer"
        elif delegation and delegation.kind is DelegationKind.TRANSFER:
            kind = "answer"
        span_id = (delegation and delegation.produced_span_id) or run.id
        note = _preview(run.output or "")
        if run.status is RunStatus.CUT_OFF:  # its last reply must not pass for its result
            note = f"cut off after “{note}”" if note else "cut off"
        return Step(ending_id(run.id), kind, kind, run.end_ns, run.end_ns, span_id, run.id, note)


def _gist(call: ModelCall) -> str:
    if call.error or call.reply is None:
        return plain(call.error or call.model or "", _NOTE)
    if call.reply.requests:
        names = dict.fromkeys(request.name for request in call.reply.requests)
        return plain(f"→ {', '.join(names)}", _NOTE)
    return _preview(call.reply.text)


def _preview(text: str) -> str:
    return plain(
        readable(text, ", ") if text[:1] in "{[" and len(text) < _SHORT_JSON else text[: 4 * _NOTE],
        _NOTE,
    )


def _stand_in(placed: PlacedSpan, by_span: dict[str | None, Step]) -> str:
    """The step id for a run that has no span of its own."""
    return f"{placed.run_id}.agent" if placed.run_id in by_span else str(placed.run_id)


def _is_ending(step: Step) -> bool:
    return step.kind in ("handoff", "transfer", "answer")
