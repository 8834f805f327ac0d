"""Puts a streamed response back together, as far as it got."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from handspan._messages.genai import Json
from handspan._messages.plain import plain


def assemble(chunks: Sequence[object]) -> Any:
    """The response, as plain data, that the provider would have sent unstreamed."""
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(map(str, chunks))
    events = [event for event in map(_unwrap, chunks) if isinstance(event, dict)]
    if any("choices" in event for event in events):
        return _chat_completion([event for event in events if "choices" in event])
    if any(event.get("type") == "message_start" for event in events):
        return _anthropic_message(events)
    return _response(events)


def _unwrap(chunk: object) -> Any:
    """The clients' stream helpers add events that each repeat the whole reply so far."""
    if hasattr(chunk, "snapshot"):
        return plain(getattr(chunk, "chunk", None))
    return plain(chunk)


def _chat_completion(chunks: list[Json]) -> Json:
    whole: Json = {}
    texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning_content": []}
    calls: dict[Any, Json] = {}
    finish = None
    for chunk in chunks:
        whole |= {key: chunk[key] for key in ("id", "model", "usage") if chunk.get(key)}
        for choice in chunk["choices"] or ():
            if choice.get("index"):
                continue
            finish = choice.get("finish_reason") or finish
            delta = choice.get("delta") or {}
            for key, pieces in texts.items():
                pieces.append(delta.get(key) or "")
            for piece in delta.get("tool_calls") or ():
                call = calls.setdefault(piece.get("index"), {"name": "", "arguments": ""})
                call["id"] = piece.get("id") or call.get("id")
                for key in ("name", "arguments"):
                    call[key] += (piece.get("function") or {}).get(key) or ""
    message: Json = {key: "".join(pieces) for key, pieces in texts.items()}
    message["tool_calls"] = list(calls.values())
    return {**whole, "choices": [{"message": message, "finish_reason": finish}]}


def _anthropic_message(events: list[Json]) -> Json:
    message: Json = {}
    blocks: dict[Any, Json] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message = {"stop_reason": None, **event["message"]}
                # Its output count is a placeholder until `message_delta` gives the real one.
                message["usage"] = {**(message.get("usage") or {}), "output_tokens": None}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta" if (block := blocks.get(event["index"])) is not None:
                for key in ("text", "thinking", "partial_json"):
                    if piece := event["delta"].get(key):
                        block[key] = (block.get(key) or "") + piece
            case "message_delta":
                message["stop_reason"] = event["delta"].get("stop_reason")
                counts = (event.get("usage") or {}).items()
                message["usage"] |= {key: count for key, count in counts if count is not None}
    for block in blocks.values():
        if "partial_json" in block:
            block["input"] = block.pop("partial_json")
    return {**message, "content": list(blocks.values())}


def _response(events: list[Json]) -> Any:
    """OpenAI's Responses API ends its stream with the whole response."""
    last: Json = next((e["response"] for e in reversed(events) if e.get("response")), {})
    if last.get("output"):
        return last
    deltas = (e["delta"] for e in events if e.get("type") == "response.output_text.delta")
    return {**last, "output": [{"role": "assistant", "content": "".join(deltas)}], "status": None}
