"""What a model answered and what that cost, from a provider's response as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from handspan._messages.genai import Json, to_message, to_parts, visible_text

_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "completed": "stop",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_calls": "tool_call",
    "tool_use": "tool_call",
    "function_call": "tool_call",
    "refusal": "content_filter",
    "failed": "error",
}


@dataclass
class Reply:
    """Cached tokens are part of the input, whichever way the provider counts them."""

    parts: list[Json] = field(default_factory=list)
    finish_reason: str | None = None
    id: str | None = None
    model: str | None = None
    provider: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def text(self) -> str:
        return visible_text(self.parts)


def is_response(data: Any) -> bool:
    """Whether this is a provider's whole response, and not a text, a message or a report."""
    return isinstance(data, dict) and (
        data.get("object") in ("chat.completion", "response")
        or ("choices" in data and "usage" in data)
        or (data.get("type") == "message" and "stop_reason" in data)
    )


def read_reply(data: Any) -> Reply:
    """Takes a response of OpenAI's (chat or Responses) or Anthropic's, a message, or text."""
    if not isinstance(data, dict):
        return Reply(to_parts(data))
    provider: str | None = "openai"
    if isinstance(data.get("choices"), list):
        choice = data["choices"][0] if data["choices"] else {}
        parts = to_message({**(choice.get("message") or {}), "role": "assistant"})["parts"]
        finish = choice.get("finish_reason")
    elif isinstance(data.get("output"), list):
        parts = [part for item in data["output"] for part in to_message(item)["parts"]]
        finish = (data.get("incomplete_details") or {}).get("reason") or data.get("status")
    else:
        provider = "anthropic" if "stop_reason" in data else None
        is_message = data.keys() & {"content", "tool_calls", "parts"}
        parts = to_message({**data, "role": "assistant"})["parts"] if is_message else to_parts(data)
        finish = data.get("stop_reason") or data.get("finish_reason")
    finish = _FINISH_REASONS.get(str(finish), finish)
    if finish == "stop" and any(part.get("type") == "tool_call" for part in parts):
        finish = "tool_call"
    reply = Reply(parts, finish, data.get("id"), data.get("model"), provider)
    if isinstance(usage := data.get("usage") or data.get("usage_metadata"), dict):
        _read_usage(reply, usage)
    return reply


def _read_usage(reply: Reply, usage: Json) -> None:
    inputs = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    outputs = usage.get("completion_tokens_details") or usage.get("output_tokens_details") or {}
    read = _count(usage, "cache_read_input_tokens")
    reply.input_tokens = _count(usage, "prompt_tokens", "input_tokens")
    reply.output_tokens = _count(usage, "completion_tokens", "output_tokens")
    reply.cached_tokens = _count(inputs, "cached_tokens") if read is None else read
    reply.cache_write_tokens = _count(usage, "cache_creation_input_tokens")
    reply.reasoning_tokens = _count(outputs, "reasoning_tokens")
    if reply.input_tokens is not None and "prompt_tokens" not in usage:
        reply.input_tokens += (read or 0) + (reply.cache_write_tokens or 0)  # Anthropic's way
    if isinstance(cost := usage.get("cost"), int | float):
        reply.cost_usd = float(cost)


def _count(source: Json, key: str, other_key: str = "") -> int | None:
    count = source.get(key, source.get(other_key))
    return count if isinstance(count, int) else None
