"""OpenAI (chat and Responses) and Anthropic messages, as plain data, in the GenAI shape."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from handspan._messages.plain import as_text, to_json

Json = dict[str, Any]

_PLAIN = ("system", "user", "assistant")
_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "function": "tool"}


def text_messages(role: str, text: str, **more: str) -> str:
    """The value of `gen_ai.input.messages` or `gen_ai.output.messages` for one text."""
    return to_json([{"role": role, "parts": [{"type": "text", "content": text}], **more}])


def to_message(source: Any) -> Json:
    if not isinstance(source, dict):
        return {"role": "user", "parts": to_parts(source)}
    if type(source.get("content")) is str and len(source) == 2 and source.get("role") in _PLAIN:
        return {"role": source["role"], "parts": to_parts(source["content"])}
    if isinstance(source.get("parts"), list) and "role" in source:
        return {**source, "parts": to_parts(source["parts"])}
    role = str(source.get("role") or source.get("type") or "user")
    role = _ROLES.get(role, role)
    if role == "tool":
        parts = [_tool_response(source.get("tool_call_id"), source.get("content"))]
    elif role in _PLAIN:
        reasoning = source.get("reasoning_content")
        parts = [{"type": "reasoning", "content": reasoning}] if reasoning else []
        parts += to_parts(source.get("content") or source.get("refusal"))
        parts += [
            _tool_call(call) for call in source.get("tool_calls") or () if isinstance(call, dict)
        ]
    elif "role" in source:
        parts = to_parts(source.get("content"))
    else:  # the Responses API lists calls and their outputs beside the messages
        role, parts = "assistant", [_to_part(source)]
    if parts and all(part["type"] == "tool_call_response" for part in parts):
        role = "tool"
    message = {"role": role, "parts": parts}
    if source.get("name") and "role" in source:
        message["name"] = source["name"]
    return message


def to_parts(content: Any) -> list[Json]:
    if content is None or isinstance(content, str):
        return [{"type": "text", "content": content}] if content else []
    return [_to_part(block) for block in (content if isinstance(content, list) else [content])]


def to_tool_definition(tool: Any) -> Json:
    if not isinstance(tool, dict):
        return {"type": "function", "name": str(tool)}
    source = tool["function"] if isinstance(tool.get("function"), dict) else tool
    renamed = {"parameters" if key == "input_schema" else key: v for key, v in source.items()}
    return {"type": "function", **renamed}


def visible_text(parts: list[Json]) -> str:
    return "".join(as_text(part.get("content")) for part in parts if part.get("type") == "text")


def _to_part(block: Any) -> Json:
    if not isinstance(block, dict) or not isinstance(block.get("type"), str):
        return {"type": "text", "content": as_text(block)}
    match block["type"]:
        case "text" | "input_text" | "output_text" | "summary_text" | "refusal":
            text = block.get("text") or block.get("refusal") or block.get("content") or ""
            return {"type": "text", "content": text}
        case "thinking":
            return {"type": "reasoning", "content": block.get("thinking") or ""}
        case "reasoning":
            summary = visible_text(to_parts(block.get("summary") or block.get("content")))
            return {"type": "reasoning", "content": summary}
        case "tool_use" | "function_call":
            return _tool_call(block)
        case "tool_result":
            part = _tool_response(block.get("tool_use_id"), block.get("content"))
            return {**part, "is_error": True} if block.get("is_error") else part
        case "function_call_output":
            return _tool_response(block.get("call_id"), block.get("output"))
        case "image_url" | "input_image" | "image" | "document":
            return _media(block)
    return block


def _tool_call(call: Json) -> Json:
    function = call.get("function") or call.get("custom") or call
    arguments: Any = next(
        (function[key] for key in ("arguments", "input", "args") if key in function), {}
    )
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # broken JSON is worth seeing as it is
            arguments = json.loads(arguments, parse_constant=str)
    call_id = call.get("call_id") or call.get("id")
    return {
        "type": "tool_call",
        "id": call_id,
        "name": function.get("name"),
        "arguments": arguments,
    }


def _tool_response(call_id: Any, content: Any) -> Json:
    if isinstance(content, list):
        parts = to_parts(content)
        only_text = all(part["type"] == "text" for part in parts)
        content = "\n".join(as_text(part["content"]) for part in parts) if only_text else parts
    return {"type": "tool_call_response", "id": call_id, "response": content}


def _media(block: Json) -> Json:
    modality = "document" if block["type"] == "document" else "image"
    source = block.get("source") or block.get("image_url") or {}
    source = source if isinstance(source, dict) else {"url": source}
    url = str(source.get("url") or "")
    mime_type, data = source.get("media_type"), source.get("data")
    if url.startswith("data:"):
        header, _, data = url.partition(",")
        mime_type = header.removeprefix("data:").partition(";")[0]
    if data:
        return {"type": "blob", "modality": modality, "mime_type": mime_type, "content": data}
    return {"type": "uri", "modality": modality, "uri": url} if url else block
