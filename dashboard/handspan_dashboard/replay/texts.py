"""Long texts travel once, by reference, and only their start until more is asked for."""

from __future__ import annotations

from typing import Any

from xxhash import xxh3_64_hexdigest

Json = dict[str, Any]

_INLINE = 120
_HEAD = 1500


class Texts:
    """The texts that one piece of a replay refers to. Ids hash the content, so they last."""

    def __init__(self) -> None:
        self.by_id: dict[str, str] = {}

    def ref(self, text: str | None) -> str | Json | None:
        if text is None or len(text) <= _INLINE:
            return text
        id = xxh3_64_hexdigest(text.encode("utf-8", "surrogatepass"))
        self.by_id[id] = text
        return {"id": id, "length": browser_length(text)}

    def heads(self) -> dict[str, str]:
        return {id: text[:_HEAD] for id, text in self.by_id.items()}


def browser_length(text: str) -> int:
    """JavaScript counts UTF-16 units, where Python counts code points."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def present(**fields: object) -> Json:
    """An object without its empty fields. Zero is a value, and stays."""
    return {
        name: value
        for name, value in fields.items()
        if value is not None and value is not False and value not in ("", (), [])
    }
