"""The attributes of model and tool spans. Functions among them are called later."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from handspan import conventions as names
from handspan._messages.genai import to_parts, to_tool_definition
from handspan._messages.plain import as_text, plain, to_json
from handspan._messages.replies import Reply
from handspan._messages.window import Entry, snapshot

CONVERSATION_ID = "gen_ai.conversation.id"


class Request(NamedTuple):
    """All that a model was given."""

    messages: Sequence[Entry] = ()
    system: Sequence[Entry] = ()  # one entry, where it is not among the messages
    tools: Sequence[Entry] = ()

    def followed_by(self, messages: object, system: object, tools: object) -> Request:
        return Request(
            snapshot(messages, self.messages),
            snapshot([system], self.system) if system else (),
            snapshot(tools, self.tools) if tools else (),
        )

    @property
    def tokens(self) -> int:
        return sum([entry.tokens for entries in self for entry in entries])


def request_attributes(model: str, request: Request) -> dict[str, Any]:
    messages, system, tools = request
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": model,
        "gen_ai.input.messages": lambda: f"[{','.join([entry.json for entry in messages])}]",
    }
    if system:
        attributes["gen_ai.system_instructions"] = lambda: to_json(to_parts(plain(system[0].data)))
    if tools:
        attributes["gen_ai.tool.definitions"] = lambda: to_json(
            [to_tool_definition(plain(tool.data)) for tool in tools]
        )
    return attributes


def reply_attributes(reply: Reply) -> dict[str, Any]:
    finish = reply.finish_reason
    message = {"role": "assistant", "parts": reply.parts, "finish_reason": finish}
    return {
        "gen_ai.provider.name": reply.provider,
        "gen_ai.response.id": reply.id,
        "gen_ai.response.model": reply.model,
        "gen_ai.response.finish_reasons": [finish] if finish else None,
        "gen_ai.usage.input_tokens": reply.input_tokens,
        "gen_ai.usage.output_tokens": reply.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": reply.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": reply.reasoning_tokens,
        names.COST_USD: reply.cost_usd,
        "gen_ai.output.messages": lambda: to_json([message]),
    }


def tool_attributes(name: str, call_id: str | None, arguments: Any) -> dict[str, Any]:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": None if arguments is None else lambda: as_text(arguments),
    }
