"""Read one message in the form of any provider or framework.

The GenAI conventions, OpenAI's chat and Responses APIs, Anthropic, Gemini, Bedrock, LangChain and
the Vercel AI SDK differ in names more than in shape, so one reader serves them all.
"""

from __future__ import annotations

import re
from typing import Any

from xxhash import xxh3_64_intdigest

from handspan.tokens import estimate_tokens
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.values import count, dig, label, parsed, text, to_json
from handspan_collector.model.messages import Attachment, Message, Origin, Role, ToolRequest

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessagechunk", "model", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "tool-response", "ipython"), "tool"),
}
_USUAL_ORIGIN = {
    "system": Origin.SYSTEM,
    "user": Origin.USER,
    "assistant": Origin.OWN_TURN,
    "tool": Origin.TOOL_RESULT,
}
_REQUESTS = {"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call"}
_HOSTED_REQUESTS = {"server_tool_call", "server_tool_use", "mcp_tool_use"}
_RESULTS = {
    *("server_tool_call_response", "web_search_tool_result", "web_fetch_tool_result"),
    *("code_execution_tool_result", "bash_code_execution_tool_result", "mcp_tool_result"),
    *("tool_call_response", "tool-result", "tool_result", "function_result"),
    *("function_call_output", "custom_tool_call_output"),
}
_REASONING = {"reasoning", "thinking", "redacted_thinking"}
_MEDIA = {
    *("blob", "uri", "file", "image", "image_url", "input_image", "input_file", "input_audio"),
    *("audio", "video", "document", "binary", "image-url", "inline_data", "file_data"),
}
# Gemini and Bedrock name a part by its only key, and give it no type.
_KEYED = {
    **dict.fromkeys(("function_call", "functionCall", "toolUse"), "tool_call"),
    **dict.fromkeys(("function_response", "functionResponse", "toolResult"), "tool_result"),
    **dict.fromkeys(("inline_data", "inlineData", "file_data", "fileData"), "blob"),
    **{kind: kind for kind in ("image", "document", "video")},
    "reasoningContent": "reasoning",
}
_RESULT_KEYS = ("response", "result", "output", "content", "server_tool_call_response")
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_DATA_URI = re.compile(r"data:([\w.+-]+/[\w.+-]+);base64,([A-Za-z0-9+/=]{64,})")
_MESSAGE_OVERHEAD_TOKENS = 4
_ATTACHMENT_TOKENS = 800  # providers charge by pixels, which a trace does not tell


class HiddenContentError(Exception):
    """The instrumentor recorded a message's shape, and left out or masked its text."""


def make_message(
    role: Role,
    words: str,
    *,
    requests: tuple[ToolRequest, ...] = (),
    call_id: str | None = None,
    tool_name: str | None = None,
    is_error: bool = False,
    reasoning: str = "",
    attachments: tuple[Attachment, ...] = (),
) -> Message:
    if ";base64," in words:
        attachments += tuple(_attachment(found[0]) for found in _DATA_URI.finditer(words))
        words = _DATA_URI.sub(r"[\1]", words)
    asked = "".join([f"{r.name} {r.arguments}" for r in requests])
    ids = "".join([r.call_id or "" for r in requests]) if requests else call_id
    identity = f"{role}\0{words}\0{asked}\0{ids}\0{attachments}"
    key = xxh3_64_intdigest(identity.encode(errors="surrogatepass"))
    tokens = estimate_tokens(words + asked) + len(attachments) * _ATTACHMENT_TOKENS
    return Message(
        role,
        words,
        key,
        tokens + _MESSAGE_OVERHEAD_TOKENS,
        _USUAL_ORIGIN[role],
        requests,
        call_id,
        tool_name,
        is_error,
        reasoning,
        attachments,
    )


def read_message(item: Any) -> tuple[Message, ...]:
    """The messages in an entry of a list: one for each tool result, and one for the rest."""
    entry = _as_entry(item)
    role = _role(entry.get("role") or entry.get("type")) or "user"
    content = _pick(entry, "parts", "content", "contents", "blocks")
    parts = content if isinstance(content, list) else [] if content is None else [content]
    if role == "tool" and not any(_classify(part)[0] in _RESULTS for part in parts):
        return (_result({**entry, "id": None, "response": content}),)

    texts: list[str] = []
    thoughts: list[str] = []
    requests: list[ToolRequest] = []
    hosted: list[ToolRequest] = []
    attachments: list[Attachment] = []
    messages: list[Message] = []
    for kind, part in map(_classify, parts):
        if kind in _RESULTS:
            messages.append(_result(part))
        elif kind in _REQUESTS:
            requests.append(read_request(part))
        elif kind in _HOSTED_REQUESTS:
            hosted.append(read_request(part))
        elif kind in _REASONING:
            thoughts.append(_part_text(part))
        elif kind in _MEDIA:
            attachments.append(_attachment(part, kind))
        else:
            texts.append(_part_text(part))
    if isinstance(calls := parsed(entry.get("tool_calls")), list) and calls:
        requests = [read_request(call) for call in calls if isinstance(call, dict)]
    if hosted or (messages and requests and role == "assistant"):
        answered = {message.call_id for message in messages} - {None}
        hosted += [request for request in requests if request.call_id in answered]
        requests = [request for request in requests if request.call_id not in answered]
        messages = _with_requests(messages, hosted)
    words = "\n".join(filter(None, texts))
    if not (words or requests or thoughts or attachments) and (messages or not entry):
        return tuple(messages)
    rest = make_message(
        "user" if role == "tool" else role,
        words,
        requests=tuple(requests),
        reasoning="\n".join(thoughts),
        attachments=tuple(attachments),
    )
    return (*messages, rest)


def _with_requests(results: list[Message], hosted: list[ToolRequest]) -> list[Message]:
    """A tool that the provider ran within one reply is one message: its result and request."""
    left, joined = list(results), []
    for request in hosted:
        result = next((m for m in left if m.call_id == request.call_id), None)
        if result is not None:
            left.remove(result)
        message = make_message(
            "tool",
            result.text if result else "",
            requests=(request,),
            call_id=request.call_id or request.name,
            tool_name=request.name,
            is_error=bool(result and result.is_error),
        )
        joined.append(message)
    return joined + left


def read_request(call: dict[str, Any]) -> ToolRequest:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = parsed(_pick(function, "arguments", "args", "input", "server_tool_call"))
    name = label(_pick(function, "name", "toolName", "tool_name")) or "unknown"
    return ToolRequest(name, text(arguments) or "", label(_pick(call, *_ID_KEYS)))


def is_message(item: Any) -> bool:
    """Whether parsed JSON of unknown meaning is a message."""
    if not isinstance(item, dict | list):
        return False
    entry = _as_entry(item)
    return _role(entry.get("role") or entry.get("type")) is not None


def _as_entry(item: Any) -> dict[str, Any]:
    if isinstance(item, list) and len(item) == 2 and _role(item[0]):
        return {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return {"content": item}
    if "role" in item:
        return item
    if isinstance(inner := item.get("kwargs" if "lc" in item else "data"), dict):
        return {"type": item.get("type"), **inner}  # LangChain's two serialised forms
    if isinstance(inner := item.get("message"), dict):
        return inner
    kind = _classify(item)[0]
    if kind in _REQUESTS or kind in _REASONING:  # items of the Responses API
        return {"role": "assistant", "parts": [item]}
    return {"role": "tool", "parts": [item]} if kind in _RESULTS else item


def _role(name: Any) -> Role | None:
    return _ROLES.get(name.lower().rpartition(".")[2]) if isinstance(name, str) else None


def _classify(part: Any) -> tuple[str, dict[str, Any]]:
    if not isinstance(part, dict):
        return "text", {"text": part}
    if isinstance(kind := part.get("type"), str):
        return kind, part
    for key, value in part.items():
        if key in _KEYED and isinstance(value, dict):
            return _KEYED[key], value
    return ("reasoning" if part.get("thought") else "text"), part


def _part_text(part: dict[str, Any]) -> str:
    found = _pick(part, "content", "text", "thinking", "refusal", "summary", "reasoningText")
    if isinstance(found, str):
        return _unmasked(found)
    if part.keys() == {"type"} and part["type"] == "text":
        raise HiddenContentError
    if found is None:
        return "" if part.get("type") in ("text", *_REASONING) else to_json(part)
    return (result_text(found) or "") if found else ""


def _result(part: dict[str, Any]) -> Message:
    if part.get("type") == "tool_call_response" and part.keys().isdisjoint(_RESULT_KEYS):
        raise HiddenContentError
    value = _pick(part, *_RESULT_KEYS)
    attachments = []
    if isinstance(value, list):
        blocks = [_classify(block) for block in value]
        attachments = [_attachment(block, kind) for kind, block in blocks if kind in _MEDIA]
        if attachments:
            value = [block for kind, block in blocks if kind not in _MEDIA] or ""
    marked = part.get("is_error") or part.get("isError") or part.get("status") == "error"
    return make_message(
        "tool",
        _unmasked(value) if isinstance(value, str) else result_text(value) or "",
        call_id=label(_pick(part, *_ID_KEYS)),
        tool_name=label(_pick(part, "name", "toolName", "tool_name")),
        is_error=bool(marked) or dig(value, "type") in ("error-text", "error-json"),
        attachments=tuple(attachments),
    )


def _attachment(part: Any, kind: str = "file") -> Attachment:
    media_type = None
    for _ in range(4):  # providers nest the data at most this deep
        if not isinstance(part, dict):
            break
        media_type = media_type or _pick(part, "mime_type", "mimeType", "media_type", "mediaType")
        kind = label(part.get("modality")) or kind
        part = _pick(part, "content", "data", "source", "bytes", "url", "uri", "file_data", kind)
    size = None
    if isinstance(part, str):
        if found := _DATA_URI.match(part):
            media_type, part = found[1], found[2]
        size = None if "://" in part[:12] else len(part.rstrip("=")) * 3 // 4
    elif isinstance(part, bytes):
        size = len(part)
    fallback = kind.removeprefix("input_").removesuffix("_url")
    return Attachment(label(media_type) or fallback, count(size))


def _unmasked(words: str) -> str:
    if text(words) is None:
        raise HiddenContentError
    return words


def _pick(entry: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := entry.get(key)) is not None:
            return value
    return None
