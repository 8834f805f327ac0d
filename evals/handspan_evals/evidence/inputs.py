"""What a run was given: everything that can support a claim, and nothing that it said itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from handspan_collector.model.messages import Message, Origin
from handspan_collector.model.session import AgentRun, Session, ToolCall
from handspan_evals.evidence.bulk import gist, odd_lines
from handspan_evals.evidence.results import Citation
from handspan_evals.evidence.text import Range, excerpt, find_token, find_word, readable, words

# Tools that only record the model's own thoughts, and often echo them.
_NOTEPADS = frozenset({"think", "thought", "thinking", "scratchpad", "reflect", "todo", "todos"})
_ECHO_LENGTH = 60


class Kind(StrEnum):
    RESULT = "result"  # of a tool or a child
    INSTRUCTION = "instruction"  # the brief, the prompts and inherited turns
    ARGUMENTS = "arguments"  # show what the run did, but not that a value is true


@dataclass(frozen=True, eq=False)
class Source:
    kind: Kind
    span_id: str
    label: str
    raw: str
    times: int = 1  # that a call gave this very result

    @cached_property
    def text(self) -> str:
        return readable(self.raw)

    @cached_property
    def folded(self) -> str:
        return self.text.lower()

    @cached_property
    def odd_lines(self) -> list[Range]:
        return odd_lines(self.text)

    @cached_property
    def gist(self) -> str:
        return gist(self.text, self.odd_lines)

    def cite(self, start: int, end: int, reach: int = 70) -> Citation:
        return Citation(self.span_id, self.label, excerpt(self.text, start, end, reach))


@dataclass(frozen=True, eq=False)
class Inputs:
    sources: Sequence[Source]  # results first
    doubt: str | None = None  # why something may be missing here that the run did see

    @cached_property
    def evidence(self) -> list[Source]:
        return [source for source in self.sources if source.kind is not Kind.ARGUMENTS]

    def of(self, kind: Kind) -> list[Source]:
        return self._by_kind[kind]

    @cached_property
    def _by_kind(self) -> dict[Kind, list[Source]]:
        return {kind: [source for source in self.sources if source.kind is kind] for kind in Kind}

    def find(self, token: str) -> Citation | None:
        for source in self.sources:
            if (at := find_token(source.folded, token)) >= 0:
                return source.cite(at, at + len(token))
        return None

    def has_word(self, stem: str) -> bool:
        return find_word(self._folded, stem) >= 0

    @cached_property
    def _folded(self) -> str:
        return "\n".join(source.folded for source in self.sources)


def is_notepad(call: ToolCall) -> bool:
    return not _NOTEPADS.isdisjoint(words(call.name))


def inputs_of(session: Session, run: AgentRun, handoff: str) -> Inputs:
    """A run's tool results, its children's handoffs, its brief and the rest of its windows."""
    opening = handoff.strip()[:_ECHO_LENGTH]
    own = [call for call in run.tool_calls if _is_own_words(call, opening)]
    calls = [call for call in run.tool_calls if not any(call is other for other in own)]
    sources = [*_results(session, run, calls), *_instructions(session, run, own)]
    for call in calls:
        if not call.child_ids:
            text = f"{call.name} {call.arguments or ''}"
            sources.append(Source(Kind.ARGUMENTS, call.span_id, call.name, text))
    distinct: dict[str, Source] = {}
    for source in sorted(sources, key=lambda source: source.kind is not Kind.RESULT):
        if source.raw:
            distinct.setdefault(source.raw, source)
    return Inputs(list(distinct.values()), _doubt(run, calls))


def _is_own_words(call: ToolCall, opening: str) -> bool:
    """An answer can also leave through a code tool, as in `final_answer("...")`."""
    if call.is_final_answer or is_notepad(call):
        return True
    arguments = call.arguments or ""
    return "final_answer" in arguments and bool(opening) and opening in readable(arguments)


def _results(session: Session, run: AgentRun, calls: list[ToolCall]) -> Iterator[Source]:
    times = Counter(call.result for call in calls)
    for call in calls:
        children = [session.run_by_id[id].name for id in call.child_ids if id in session.run_by_id]
        # The model is mostly shown the error's own message, whose figures must not count twice.
        is_shown = (call.error or "").split(": ", 1)[-1] in (call.result or "")
        for text in (call.result, None if is_shown and call.result else call.error):
            label = ", ".join(children) or call.name
            yield Source(Kind.RESULT, call.span_id, label, text or "", times[text] or 1)
    for child in session.children_by_parent[run.id]:
        if (delegation := session.delegation_by_child.get(child.id)) is not None:
            text = delegation.produced if delegation.received is None else delegation.received
            yield Source(
                Kind.RESULT, delegation.produced_span_id or child.id, child.name, text or ""
            )


def _instructions(session: Session, run: AgentRun, own: list[ToolCall]) -> Iterator[Source]:
    delegation = session.delegation_by_child.get(run.id)
    for text in (run.task, delegation.brief if delegation else None):
        yield Source(Kind.INSTRUCTION, run.id, "brief" if delegation else "task", text or "")
    echoes = {call.result for call in own}
    spoken = {call.reply.key for call in run.model_calls if call.reply is not None}
    for span_id, message in distinct_messages(run):
        if message.origin is Origin.OWN_TURN or message.text in echoes:
            continue
        if message.role == "assistant" and message.key in spoken:
            continue
        is_result = message.role == "tool" or message.origin in (Origin.TOOL_RESULT, Origin.HANDOFF)
        label = message.tool_name or message.origin.value.replace("-", " ")
        text = "\n".join([message.text, *(request.arguments for request in message.requests)])
        kind = Kind.RESULT if is_result else Kind.INSTRUCTION
        yield Source(kind, message.source_span_id or span_id, label, text)
    if run.model_calls and (definitions := run.model_calls[-1].tools):
        text = "\n".join(definition.text for definition in definitions)
        yield Source(Kind.ARGUMENTS, run.model_calls[-1].span_id, "tool definitions", text)


def distinct_messages(run: AgentRun) -> Iterator[tuple[str, Message]]:
    """Each message of a run's windows once, with the first model call that held it."""
    seen: set[int] = set()
    for call in run.model_calls:
        for message in call.window or ():
            if message.key not in seen:
                seen.add(message.key)
                yield call.span_id, message


def _doubt(run: AgentRun, calls: list[ToolCall]) -> str | None:
    windows = [call for call in run.model_calls if call.window is not None]
    if any(message.attachments for _, message in distinct_messages(run)):
        return "the run saw an image or a file"
    whole = any(not call.window_is_partial for call in windows)
    if (
        windows
        and whole
        and run.model_calls[-1] is windows[-1]
        and not windows[-1].window_is_partial
    ):
        return None
    if any(call.result is None and not call.failed and not call.child_ids for call in calls):
        return "a tool result was not recorded"
    if run.task is None and not whole:
        return "the run's brief was not recorded"
    if not calls and not whole:
        return "the run's windows were not recorded"
    return None
