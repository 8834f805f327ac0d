"""A cache whose hits cost one dictionary look-up, and no Python call."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K", str, bytes)
V = TypeVar("V")


class Memo(dict[K, V]):
    """Remembers a function's results, and starts afresh when the arguments fill its budget."""

    __slots__ = ("_compute", "_room")
    BUDGET = 8 * 2**20
    ENTRY_OVERHEAD = 200

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute: Callable[[K], V] = compute
        self._room = self.BUDGET

    def __missing__(self, key: K) -> V:
        self._room -= (size := len(key) + self.ENTRY_OVERHEAD)
        if self._room < 0:
            self.clear()
            self._room = self.BUDGET - size
        value = self[key] = self._compute(key)
        return value
