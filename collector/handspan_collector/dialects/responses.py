"""What a provider's own response says about a call: its id, its usage and why it ended."""

from __future__ import annotations

import re
from typing import Any

from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.values import count, dig, first, label, parsed, text
from handspan_collector.model.raw import Span

_FINISH_REASONS = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "complete", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "length"),
    **dict.fromkeys(("tool_call", "tool_calls", "tool_use", "function_call"), "tool_call"),
    **dict.fromkeys(("content_filter", "safety", "refusal", "recitation"), "content_filter"),
    "model_context_window_exceeded": "length",
    "error": "error",
}
_ID_KEYS = ("gen_ai.response.id", "ai.response.id", "llm.response.id")
_ID_PREFIXES = ('"chatcmpl-', "'chatcmpl-", '"resp_', '"msg_', '"gen-')
_ID = re.compile(r"[\w-]{5,80}")


def finish_reason(value: Any) -> str | None:
    if isinstance(found := parsed(value), list):
        found = found[0] if found else None
    if not isinstance(found, str):
        return None
    return _FINISH_REASONS.get(found.lower().replace("-", "_").rpartition(".")[2])


def response_id(span: Span) -> str | None:
    """It pairs two records of one call. OpenInference has it only inside the raw output."""
    attributes = span.attributes
    if attributes.get("openinference.span.kind") == "LLM":
        output = text(attributes.get("output.value")) or ""
        for prefix in _ID_PREFIXES:
            if (at := output.find(prefix)) >= 0 and (found := _ID.match(output, at + 1)):
                return found[0]
    return label(first(attributes, _ID_KEYS))


def read_usage(reading: Reading, usage: Any) -> None:
    """Fill in usage from a response of OpenAI's, Anthropic's or Gemini's, or from LangChain's."""
    if not isinstance(usage, dict) or reading.input_tokens is not None:
        return

    def find(*paths: str) -> int | None:
        counts = (count(dig(usage, *path.split("."))) for path in paths)
        return next((number for number in counts if number is not None), None)

    reading.input_tokens = find("input_tokens", "prompt_tokens", "prompt_token_count")
    reading.output_tokens = find("output_tokens", "completion_tokens", "candidates_token_count")
    reading.cache_write_tokens = find(
        "cache_creation_input_tokens", "input_token_details.cache_creation"
    )
    reading.cache_read_tokens = find(
        "cache_read_input_tokens",
        "cached_content_token_count",
        "input_token_details.cache_read",
        "input_tokens_details.cached_tokens",
        "prompt_tokens_details.cached_tokens",
    )
    if "cache_read_input_tokens" in usage:
        add_cache_to_input(reading)


def add_cache_to_input(reading: Reading) -> None:
    """Anthropic's own input count leaves out what was read from the cache or written to it."""
    if reading.input_tokens is not None:
        reading.input_tokens += (reading.cache_read_tokens or 0) + (reading.cache_write_tokens or 0)
