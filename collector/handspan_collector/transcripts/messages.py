"""A transcript's turns and usage in the form of the GenAI conventions."""

from __future__ import annotations

import json
from typing import Any

from handspan_collector.model.raw import Value
from handspan_collector.otlp.json_fields import encodable
from handspan_collector.transcripts.threads import Json, Turn, text_at, text_of

_FINISH_REASONS = {"tool_use": "tool_call", "max_tokens": "length", "refusal": "content_filter"}


def to_json(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def message_json(turn: Turn) -> str:
    parts = [part for block in turn.blocks for part in _parts(block)]
    only_results = bool(parts) and all(part["type"] == "tool_call_response" for part in parts)
    return to_json({"role": "tool" if only_results else turn.kind, "parts": parts})


def finish_reason(turn: Turn) -> str:
    reason = text_at(turn.record["message"], "stop_reason") or ""
    asks = any(block.get("type") == "tool_use" for block in turn.blocks)
    return _FINISH_REASONS.get(reason, "tool_call" if asks else "stop")


def usage_attributes(turn: Turn) -> dict[str, Value]:
    """Anthropic's input count leaves the cache out; the conventions' includes it."""
    usage = turn.record["message"].get("usage")
    fields = usage.items() if isinstance(usage, dict) else ()
    counts = {key: n for key, n in fields if type(n) is int and 0 <= n < 2**48}
    read, written = counts.get("cache_read_input_tokens"), counts.get("cache_creation_input_tokens")
    inputs = [n for n in (counts.get("input_tokens"), read, written) if n is not None]
    return {
        "gen_ai.usage.input_tokens": sum(inputs) if inputs else None,
        "gen_ai.usage.output_tokens": counts.get("output_tokens"),
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_write.input_tokens": written,
    }


def _parts(block: Json) -> list[Json]:
    match block.get("type"):
        case "text":
            return [{"type": "text", "content": text_at(block, "text") or ""}]
        case "thinking":
            return [{"type": "reasoning", "content": text_at(block, "thinking") or ""}]
        case "tool_use":
            names = {"id": text_at(block, "id"), "name": text_at(block, "name") or "tool"}
            return [{"type": "tool_call", **names, "arguments": block.get("input")}]
        case "tool_result":
            answer = {
                "id": text_at(block, "tool_use_id"),
                "response": text_of(block.get("content")),
            }
            failed = {"is_error": True} if block.get("is_error") else {}
            return [{"type": "tool_call_response", **answer, **failed}]
        case "image" | "document" as modality:
            source = block.get("source")
            data = {"mime_type": text_at(source, "media_type"), "content": text_at(source, "data")}
            return [{"type": "blob", "modality": modality, **data}]
    return []
