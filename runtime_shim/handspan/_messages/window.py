"""A window as it was when a model call began.

The caller pays only for a copy of the messages that are new since its last call. They are
converted and encoded later, on another thread, and once each.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from handspan._messages.genai import Json, to_message
from handspan._messages.plain import as_text, plain, to_json
from handspan.secrets import redact
from handspan.tokens import estimate_tokens

_MESSAGE_TOKENS = 4  # the role and the separators
_ATTACHMENT_TOKENS = 1000  # providers charge by pixels or pages, not by base64 text


class Entry:
    """One message of a window."""

    __slots__ = ("_json", "_tokens", "data")

    def __init__(self, data: Any) -> None:
        self.data = data
        self._json: str | None = None
        self._tokens: int | None = None

    @property
    def message(self) -> Json:
        try:
            return to_message(self.data)
        except (AttributeError, TypeError, KeyError):  # no shape that we know: keep it as text
            return to_message(as_text(self.data))

    @property
    def json(self) -> str:
        if self._json is None:
            self._json = to_json(self.message)
        return self._json

    @property
    def tokens(self) -> int:
        if self._tokens is None:
            self._tokens = _MESSAGE_TOKENS + parts_tokens(self.message["parts"])
        return self._tokens

    def outline(self) -> Json:
        message = self.message
        preview = redact(as_text(message["parts"])[:2000])[:200]  # a cut secret has no known shape
        return {"role": message["role"], "tokens": self.tokens, "preview": preview}

    def part_ids(self, kind: str) -> list[Any]:
        """The ids of its tool calls, or of its tool results."""
        parts = (part for part in self.message["parts"] if isinstance(part, dict))
        return [part.get("id") for part in parts if part.get("type") == kind]


def snapshot(messages: object, previous: Sequence[Entry] = ()) -> list[Entry]:
    """Reuses each entry of `previous` whose message is still the same, in the same place."""
    if isinstance(messages, str) or not isinstance(messages, Sequence):
        messages = [messages]
    entries = []
    for message, entry in zip(messages, previous, strict=False):
        try:
            unchanged = type(message) is dict and message == entry.data
        except Exception:  # it holds something like an array, which has no plain equality
            unchanged = False
        if not unchanged and (data := plain(message)) != entry.data:
            entry = Entry(data)
        entries.append(entry)
    return entries + [Entry(plain(message)) for message in list(messages)[len(entries) :]]


def parts_tokens(parts: Sequence[Any]) -> int:
    return sum(map(_part_tokens, parts))


def _part_tokens(part: Any) -> int:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("blob", "uri", "file"):
        return _ATTACHMENT_TOKENS
    if kind in ("text", "reasoning"):
        part = part.get("content")
    elif kind == "tool_call_response":
        part = part.get("response")
        if isinstance(part, list):
            return parts_tokens(part)
    return estimate_tokens(as_text(part))
