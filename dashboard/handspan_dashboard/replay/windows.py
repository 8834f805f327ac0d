"""A run's windows for the browser: each message once, and each window as ranges of them."""

from __future__ import annotations

from collections.abc import Iterable

from handspan_collector.model.messages import Message, ToolDefinition
from handspan_collector.model.session import AgentRun, Session
from handspan_dashboard.replay.texts import Json, Texts, present
from handspan_evals.views.text_diff import differences
from handspan_evals.views.window_changes import WindowChange
from handspan_evals.views.windows import Window, window_at


class Windows:
    def __init__(self, session: Session, run: AgentRun | None, texts: Texts) -> None:
        self._texts = texts
        self._messages: list[Json] = []
        self._numbers: dict[tuple[int, str], int] = {}
        self._tools: dict[ToolDefinition, int] = {}
        count = len(run.model_calls if run else session.loose_calls)
        self._calls = [self._call(window_at(session, run, index)) for index in range(count)]

    def payload(self) -> Json:
        tools = [
            {"name": tool.name, "text": self._texts.ref(tool.text), "tokens": tool.tokens}
            for tool in self._tools
        ]
        return {"messages": self._messages, "tools": tools, "calls": self._calls}

    def _call(self, window: Window) -> Json:
        call, usage = window.call, window.call.usage
        tools = (self._tools.setdefault(tool, len(self._tools)) for tool in call.tools)
        return present(
            step=call.span_id,
            model=call.model,
            recorded=call.window is not None,
            aside=call.is_aside,
            partial=call.window_is_partial,
            tokens=window.tokens,
            reported=usage.input_tokens is not None,
            output=usage.output_tokens,
            cached=window.cached_share,
            limit=call.window_limit,
            scale=call.token_scale,
            finish=call.finish_reason,
            error=call.error,
            makeUp=dict(window.make_up),
            window=_ranges(map(self._number, window.messages)),
            tools=_ranges(tools),
            reply=call.reply and self._number(call.reply),
            against=window.against,
            baseline=window.baseline and window.baseline.span_id,
            change=window.change and self._change(window.change, window.messages),
        )

    def _change(self, change: WindowChange, window: tuple[Message, ...]) -> Json:
        compacted = change.compacted and {
            "replaced": _ranges(map(self._number, change.compacted.replaced)),
            "by": self._number(window[change.compacted.position]),
        }
        return present(
            kept=change.kept,
            added=_ranges(self._number(window[position]) for position in change.added),
            removed=_ranges(map(self._number, change.removed)),
            rewritten=[self._rewrite(r.before, window[r.position]) for r in change.rewritten],
            compacted=compacted,
            toolsAdded=change.tools_added,
            toolsRemoved=change.tools_removed,
            toolsRewritten=change.tools_rewritten,
        )

    def _rewrite(self, before: Message, after: Message) -> Json:
        pieces = differences(_wording(before), _wording(after))
        return {
            "before": self._number(before),
            "after": self._number(after),
            "pieces": [(kind, self._texts.ref(text)) for kind, text in pieces],
        }

    def _number(self, message: Message) -> int:
        identity = message.key, message.origin
        if (number := self._numbers.get(identity)) is None:
            number = self._numbers[identity] = len(self._messages)
            self._messages.append(self._message(message))
        return number

    def _message(self, message: Message) -> Json:
        ref = self._texts.ref
        return present(
            role=message.role,
            origin=message.origin.value,
            tokens=message.tokens,
            text=ref(message.text),
            reasoning=ref(message.reasoning),
            requests=[{"name": r.name, "arguments": ref(r.arguments)} for r in message.requests],
            attachments=[
                {"type": a.media_type, "bytes": a.size_bytes} for a in message.attachments
            ],
            tool=message.tool_name,
            failed=message.is_error,
            source=message.source_span_id,
        )


def _wording(message: Message) -> str:
    requests = (f"{request.name} {request.arguments}" for request in message.requests)
    return "\n".join(filter(None, (message.reasoning, message.text, *requests)))


def _ranges(numbers: Iterable[int]) -> list[list[int]]:
    """Runs of consecutive numbers, each as [first, last + 1]."""
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number:
            ranges[-1][1] += 1
        else:
            ranges.append([number, number + 1])
    return ranges
