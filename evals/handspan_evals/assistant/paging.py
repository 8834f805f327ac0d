"""Replies that fit a model's window, whatever the trace holds."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

MAX_ITEMS = 100
REPLY_CHARS = 24_000
TEXT_CHARS = 1_000
_NESTED_ITEMS = 20


def page(
    items: Sequence[T], offset: int, limit: int, describe: Callable[[T], Any]
) -> dict[str, Any]:
    """As many items as the limit and the size allow. `next_offset` is None on the last page."""
    shown: list[Any] = []
    room = REPLY_CHARS
    for item in items[offset : offset + limit]:
        described = clipped(describe(item))
        size = len(json.dumps(described, ensure_ascii=False))
        if size > REPLY_CHARS:
            described = clipped(json.dumps(described, ensure_ascii=False))
        room -= size
        if shown and room < 0:
            break
        shown.append(described)
    end = offset + len(shown)
    return {"items": shown, "next_offset": end if end < len(items) else None}


def clipped(value: Any) -> Any:
    """JSON data in which each long text and list is cut, and says by how much."""
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, dict):
        return {clipped(key): clipped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        more = len(value) - _NESTED_ITEMS
        return [*map(clipped, value[:_NESTED_ITEMS]), *([f"… {more:,} more"] if more > 0 else [])]
    text = str(value)
    more = len(text) - TEXT_CHARS
    return f"{text[:TEXT_CHARS]}… [{more:,} more characters]" if more > 0 else text
