"""The spans of one session: an agent for each thread, with its model calls and tool calls."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from handspan_collector.model.raw import (
    STATUS_ERROR,
    TRANSCRIPT_SCOPE,
    JsonArray,
    Source,
    Span,
    Value,
)
from handspan_collector.transcripts import messages
from handspan_collector.transcripts.links import ToolUse, in_order_of_descent, starters, tool_uses
from handspan_collector.transcripts.threads import MAIN, Thread, Turn, text_at, text_of

_SOURCE = Source({"service.name": "claude-code"}, TRANSCRIPT_SCOPE)
# Claude Code writes API errors and some notices as replies of this model, which no call made.
_SYNTHETIC_MODEL = "<synthetic>"


def session_spans(session_id: str, threads: Mapping[str, Thread]) -> Iterator[Span]:
    return _Builder(session_id, threads).spans()


class _Builder:
    def __init__(self, session_id: str, threads: Mapping[str, Thread]) -> None:
        self._session_id = session_id
        self._trace_id = xxh3_128_hexdigest(f"claude-code/{session_id}".encode(errors="replace"))
        self._threads = in_order_of_descent(threads)
        self._uses = tool_uses(threads)
        self._starters = starters(threads, self._uses)
        self._counted: set[str] = set()

    def spans(self) -> Iterator[Span]:
        for thread in self._threads:
            yield self._agent(thread)
            yield from self._model_calls(thread)
        started = {use.id for use in self._starters.values()}
        for use in self._uses.values():
            if use.answered or use.id in started:
                yield self._tool(use)

    def _agent(self, thread: Thread) -> Span:
        starter = self._starters.get(thread.agent_id)
        start, end = thread.turns[0].time_ns, max(turn.end_ns for turn in thread.turns)
        name, parent = "main", None
        if thread.agent_id != MAIN:
            declared = text_at(thread.meta, "agentType")
            name = declared or (starter and starter.argument("subagent_type")) or "subagent"
            parent = f"tool/{starter.id}" if starter else f"agent/{MAIN}"
        if starter:  # a fork's first turns are its parent's, from before it began
            start = max(start, starter.asked.end_ns)
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": name,
            "gen_ai.conversation.id": self._session_id,
        }
        key = f"agent/{thread.agent_id}"
        return self._span(key, parent, f"invoke_agent {name}", start, end, attributes)

    def _model_calls(self, thread: Thread) -> Iterator[Span]:
        history: list[str] = []
        length_after: dict[str, int] = {}
        previous_end = thread.turns[0].time_ns
        for turn in thread.turns:
            if turn.kind == "compaction":
                history, length_after = [], {}
                continue
            if turn.follows and turn.follows.id in length_after:
                del history[length_after[turn.follows.id] :]
            message = messages.message_json(turn)
            if turn.kind == "assistant" and self._is_new_call(turn):
                yield self._model_call(
                    thread, turn, min(previous_end, turn.time_ns), history, message
                )
            if not turn.record.get("isApiErrorMessage"):
                history.append(message)
            length_after[turn.id] = len(history)
            previous_end = turn.end_ns

    def _is_new_call(self, turn: Turn) -> bool:
        synthetic = turn.record["message"].get("model") == _SYNTHETIC_MODEL
        if turn.id in self._counted or (synthetic and not turn.record.get("isApiErrorMessage")):
            return False
        self._counted.add(turn.id)
        return True

    def _model_call(
        self, thread: Thread, turn: Turn, start: int, history: list[str], reply: str
    ) -> Span:
        failed = bool(turn.record.get("isApiErrorMessage"))
        model = None if failed else text_at(turn.record["message"], "model")
        attributes: dict[str, Value] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "anthropic",
            "gen_ai.request.model": model,
            "gen_ai.response.id": turn.id,
            "gen_ai.input.messages": JsonArray(tuple(history)) if history else None,
            # Transcripts hold no system prompt and no tool definitions.
            "handspan.window.partial": True,
            **messages.usage_attributes(turn),
        }
        if not failed:
            attributes["gen_ai.output.messages"] = JsonArray((reply,))
            attributes["gen_ai.response.finish_reasons"] = [messages.finish_reason(turn)]
        return self._span(
            f"call/{turn.id}",
            f"agent/{thread.agent_id}",
            f"chat {model or ''}".strip(),
            start,
            turn.end_ns,
            attributes,
            error=text_of(turn.blocks) if failed else None,
        )

    def _tool(self, use: ToolUse) -> Span:
        name = text_at(use.request, "name") or "tool"
        result = None if use.result is None else text_of(use.result.get("content"))
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": use.id,
            "gen_ai.tool.call.arguments": messages.to_json(use.request.get("input") or {}),
            "gen_ai.tool.call.result": result,
        }
        end = (use.answered or use.asked).end_ns
        return self._span(
            f"tool/{use.id}",
            f"agent/{use.agent_id}",
            f"execute_tool {name}",
            min(use.asked.end_ns, end),
            end,
            attributes,
            error=result if use.result and use.result.get("is_error") else None,
        )

    def _span(
        self,
        key: str,
        parent_key: str | None,
        name: str,
        start_ns: int,
        end_ns: int,
        attributes: Mapping[str, Value],
        error: str | None = None,
    ) -> Span:
        return Span(
            trace_id=self._trace_id,
            span_id=self._span_id(key),
            parent_id=None if parent_key is None else self._span_id(parent_key),
            name=name,
            start_ns=start_ns,
            end_ns=max(start_ns, end_ns),
            attributes={key: value for key, value in attributes.items() if value is not None},
            source=_SOURCE,
            kind=1,
            status_code=0 if error is None else STATUS_ERROR,
            status_message=(error or "")[:500],
        )

    def _span_id(self, key: str) -> str:
        return xxh3_64_hexdigest(f"{self._trace_id}/{key}".encode(errors="replace"))
