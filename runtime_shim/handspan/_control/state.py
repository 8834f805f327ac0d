"""An agent's own state. Nothing is overwritten: each write is a new version."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from handspan._messages.plain import plain


class State(Mapping[str, Any]):
    """Reads give the latest version. Siblings each have their own, and `join` compares them."""

    def __init__(self, on_write: Callable[[str, int, Any], None]) -> None:
        self._versions: dict[str, list[Any]] = {}
        self._on_write = on_write

    def __setitem__(self, key: str, value: Any) -> None:
        self._on_write(str(key), len(self.history(key)) + 1, plain(value))
        self._versions.setdefault(key, []).append(value)

    def __getitem__(self, key: str) -> Any:
        return self._versions[key][-1]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._versions))

    def __len__(self) -> int:
        return len(self._versions)

    def __repr__(self) -> str:
        return f"State({dict(self)!r})"

    def history(self, key: str) -> tuple[Any, ...]:
        """Every value written under `key`, the first first."""
        return tuple(self._versions.get(key, ()))
