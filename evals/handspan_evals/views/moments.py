"""A run as the moments that two runs of one task can be compared by."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from handspan_collector.model.session import AgentRun, RunStatus, Session, ToolCall

# Numbers, identifiers and paths, and capitalised words that do not open a sentence.
_SPECIFIC = re.compile(r"\d+(?:[.,]\d+)*|\b\w+(?:[_/.]\w+)+|(?<=[a-z,] )[A-Z]\w+")
_WORD = re.compile(r"\w+")
# What differs between any two runs: timestamps, UUIDs and long hexadecimal ids.
_INCIDENTAL = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b[0-9a-f]{16,}\b"
)
_NEGATIONS = frozenset({"no", "not", "never", "none", "t", "cannot", "without", "failed"})
_SHARED_WORDS = 0.75


@dataclass(frozen=True, slots=True, kw_only=True)
class Moment:
    kind: str  # model, system prompt, tools, brief, task, call, handoff, answer, received, status
    name: str  # a call's tool, else the kind
    text: str | None  # a call's result; None if it was not recorded
    span_id: str
    time_ns: int
    arguments: str = ""
    failed: bool = False

    @property
    def is_written_by_a_model(self) -> bool:
        return self.kind in ("brief", "handoff", "answer", "received")


def moments_of(session: Session, run: AgentRun) -> list[Moment]:
    """A delegation is left to the child's own moments."""
    delegation = session.delegation_by_child.get(run.id)
    first = next((call for call in run.model_calls if not call.is_aside), None)

    def moment(kind: str, text: str | None, time_ns: int, span_id: str = run.id) -> Moment:
        return Moment(kind=kind, name=kind, text=text, span_id=span_id, time_ns=time_ns)

    moments = [moment("brief" if delegation else "task", run.task, run.start_ns)]
    if first:
        system = "\n".join(m.text for m in first.window or () if m.role == "system")
        tools = ", ".join(sorted(tool.name for tool in first.tools))
        for kind, text in (("model", first.model), ("system prompt", system), ("tools", tools)):
            moments.append(moment(kind, text or None, run.start_ns, first.span_id))
    moments += [_call(c) for c in run.tool_calls if not c.child_ids and not c.is_final_answer]
    if run.status in (RunStatus.FAILED, RunStatus.CUT_OFF):
        moments.append(moment("status", f"{run.status}: {run.status_reason or ''}", run.end_ns))
    moments.append(moment("handoff" if delegation else "answer", run.output, run.end_ns))
    if delegation and delegation.received not in (None, delegation.produced):
        moments.append(moment("received", delegation.received, run.end_ns))
    return moments


def says_the_same(a: Moment, b: Moment) -> bool:
    """Whether two unequal moments differ only by chance: in wording, or in ids and timestamps."""
    if a.text is None or b.text is None or a.failed != b.failed:
        return False
    texts = [_INCIDENTAL.sub("", f"{each.arguments} {each.text}") for each in (a, b)]
    if texts[0] == texts[1]:
        return True
    if not a.is_written_by_a_model or len({frozenset(_SPECIFIC.findall(t)) for t in texts}) > 1:
        return False
    first, second = (set(_WORD.findall(text.lower())) for text in texts)
    shared = len(first & second) / max(len(first), len(second), 1)
    return shared >= _SHARED_WORDS and not (first ^ second) & _NEGATIONS


def _call(call: ToolCall) -> Moment:
    return Moment(
        kind="call",
        name=call.name,
        text=call.result or call.error,
        span_id=call.span_id,
        time_ns=call.end_ns,
        arguments=_canonical(call.arguments or ""),
        failed=call.failed,
    )


def _canonical(arguments: str) -> str:
    try:
        value = json.loads(arguments)
        return "" if value == {} else json.dumps(value, sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
