"""The store that this process draws from."""

from __future__ import annotations

from functools import cache

from handspan_collector.store import connect
from handspan_collector.store.interface import Store
from handspan_dashboard.replay.cache import ReplayCache

_addresses: dict[str, str] = {}


def configure(db: str, otlp_url: str) -> None:
    _addresses.update(db=db, otlp=otlp_url)
    store.cache_clear()


def otlp_url() -> str:
    return _addresses["otlp"]


@cache
def store() -> Store:
    return connect(_addresses["db"])


replays = ReplayCache(store)
