"""Where spans and scores are kept. `connect` is for everyone; `own` is for the server."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store
    from handspan_collector.store.opening import connect, own

__all__ = ["Store", "connect", "own"]


def __getattr__(name: str) -> object:
    # Commands that only read files import the interface, and must not pay for HTTP and locks.
    if name not in __all__:
        raise AttributeError(name)
    from handspan_collector.store import opening

    return getattr(opening, name)
