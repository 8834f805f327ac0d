"""JSON in previews and comparisons, without the punctuation that hides what it says."""

from __future__ import annotations

import json
from collections.abc import Iterator

_MAX_JSON = 20_000


def readable(text: str, separator: str = "\n") -> str:
    """Each value of a JSON object or list after its key. Other text comes back as it is."""
    if not text.startswith(("{", "[")) or len(text) > _MAX_JSON:
        return text
    try:
        return separator.join(_lines("", json.loads(text))) or text
    except (ValueError, RecursionError):
        return text


def _lines(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _lines(name, item)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(key, item)
    else:
        written = value if isinstance(value, str) else json.dumps(value)
        yield f"{key}: {written}" if key else written
