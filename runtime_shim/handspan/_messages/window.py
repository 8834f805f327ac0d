"""A window as it was when a model call began.

The caller pays only for a copy of the messages that are new since its last call. They are
converted and encoded later, on another thread, and once each.
"""

from __future__ import annotations

import marshal
from collections import deque
from collections.abc import Sequence
from typing import Any

from handspan._messages.genai import Json, to_message
from handspan._messages.plain import as_text, plain, to_json
from handspan.secrets import redact
from handspan.tokens import estimate_tokens

_MESSAGE_TOKENS = 4  # the role and the separators
_CALL_TOKENS = 14  # the frame of a tool call, with its id
_ATTACHMENT_TOKENS = 1000  # providers charge by pixels or pages, not by base64 text


class Entry:
    """One message of a window. `data` is a copy, made of built-in types."""

    _json: str | None = None
    _tokens: int | None = None

    def __init__(self, data: Any) -> None:
        self.data = data

    @property
    def message(self) -> Json:
        data = plain(self.data)
        try:
            return to_message(data)
        except (AttributeError, TypeError, KeyError):  # no shape that we know: keep it as text
            return to_message(as_text(data))

    @property
    def json(self) -> str:
        if self._json is None:
            self._json = to_json(self.message)
        return self._json

    @property
    def tokens(self) -> int:
        if self._tokens is None:
            count = (
                _message_tokens
                if type(self.data) is dict and "role" in self.data
                else content_tokens
            )
            self._tokens = _MESSAGE_TOKENS + count(self.data)
        return self._tokens

    def outline(self) -> Json:
        message = self.message
        preview = redact(as_text(message["parts"])[:2000])[:200]  # a cut secret has no known shape
        return {"role": message["role"], "tokens": self.tokens, "preview": preview}

    def part_ids(self, kind: str) -> list[str]:
        """The ids of its tool calls, or of its tool results."""
        return [str(part.get("id")) for part in self.message["parts"] if part["type"] == kind]


def snapshot(messages: object, previous: Sequence[Entry] = ()) -> list[Entry]:
    """Reuses the entries of `previous` for as long as the messages are the same."""
    if isinstance(messages, tuple | deque):
        messages = list(messages)
    elif not isinstance(messages, list):
        messages = [messages]
    same = 0
    for message, entry in zip(messages, previous, strict=False):
        try:
            if message != entry.data and plain(message) != entry.data:
                break
        except Exception:  # it holds something like an array, which has no plain equality
            break
        same += 1
    return [*previous[:same], *map(Entry, _copied(messages[same:]))]


def _copied(messages: list[Any]) -> list[Any]:
    try:
        # Several times faster than a copy in Python, and it refuses all but built-in types.
        copies: list[Any] = marshal.loads(marshal.dumps(messages))
    except ValueError:
        copies = [plain(message) for message in messages]
    return copies


def content_tokens(data: Any, depth: int = 0) -> int:
    """Of a message, a block or a list of them, in any provider's shape, without converting it."""
    if type(data) is str:
        return estimate_tokens(data)
    if not data or depth > 8:
        return 0
    if type(data) is list:
        return sum([content_tokens(item, depth + 1) for item in data])
    if type(data) is not dict:
        return estimate_tokens(as_text(plain(data)))
    if "role" in data:
        return _message_tokens(data, depth)
    call = data.get("function", data)
    if type(call) is dict and ("arguments" in call or "input" in call):
        return _CALL_TOKENS + content_tokens(call.get("arguments") or call.get("input"), depth + 1)
    if data.get("type") in ("image", "image_url", "input_image", "document", "file", "blob", "uri"):
        return _ATTACHMENT_TOKENS
    for key in ("text", "content", "thinking", "output", "response") if "type" in data else ():
        if key in data:
            return content_tokens(data[key], depth + 1)
    return estimate_tokens(as_text(plain(data)))


def _message_tokens(message: Json, depth: int = 0) -> int:
    content = message.get("content") or message.get("parts")
    # This runs for each new message on the caller's thread, so the usual shapes go straight.
    tokens = (
        estimate_tokens(content) if type(content) is str else content_tokens(content, depth + 1)
    )
    calls = message.get("tool_calls")
    for call in calls if type(calls) is list else ():
        try:
            tokens += _CALL_TOKENS + estimate_tokens(call["function"]["arguments"])
        except (TypeError, KeyError, AttributeError):
            tokens += content_tokens(call, depth + 1)
    return tokens
