"""From what the user gave as `--db` to a store."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from handspan_collector.errors import HandspanError
from handspan_collector.store.client import Server, ServerGoneError
from handspan_collector.store.connection import Connection
from handspan_collector.store.holding import Hold, Holder
from handspan_collector.store.interface import Store
from handspan_collector.store.places import ClickHouseServer, HandspanServer, place_of
from handspan_collector.store.routing import LocalRoute, server_of


def connect(db: str | Path, *, create: bool = False) -> Store:
    """The store at a path or URL. A missing file is a `NotFoundError`, unless `create`.

    For a file, each call goes to the server that owns it just then. With none, the call holds the
    file itself, and waits its turn if another process does. In a `with` block, calls made back to
    back share a turn, which is much faster.
    """
    place = place_of(db)
    if isinstance(place, ClickHouseServer):
        return place.open()
    if isinstance(place, HandspanServer):
        return Connection(Server(place.url, os.environ.get("HANDSPAN_TOKEN")))
    connection = Connection(LocalRoute(place, create))
    if not place.exists():
        connection.scoring()  # makes the store, or raises
    return connection


def dashboard_of(db: str | Path) -> str | None:
    """The dashboard's address, if a server on this machine holds the file and runs one."""
    place = place_of(db)
    if isinstance(place, ClickHouseServer | HandspanServer):
        return None
    holder = Hold(place.held_path).holder()
    return holder.dashboard if holder else None


class _Announce(Protocol):
    def __call__(
        self,
        url: str,
        token: str | None = None,
        certificate: str | None = None,
        dashboard: str | None = None,
    ) -> None: ...


@dataclass(frozen=True)
class Owner:
    store: Store
    # Tell `connect` where the query API listens, with its token and its certificate's path.
    announce: _Announce


@contextmanager
def own(db: str | Path) -> Iterator[Owner]:
    """Hold the store, creating it if need be, for a server. Do not fork meanwhile."""
    place = place_of(db)
    if isinstance(place, HandspanServer):
        raise HandspanError("A server cannot keep its store in another server: give --db a file")
    if isinstance(place, ClickHouseServer):
        with closing(place.open()) as store:
            yield Owner(store, lambda url, token=None, certificate=None, dashboard=None: None)
        return
    place.make_folder()
    hold = Hold(place.held_path)
    for _ in hold.attempts():
        if hold.take():
            break
        if (holder := hold.holder()) and holder.url and _answers(holder):
            raise HandspanError(f"The store {place.path} is already served by {holder}")
    try:
        with closing(place.open()) as store:
            yield Owner(store, hold.announce)
    finally:
        hold.release()


def _answers(holder: Holder) -> bool:
    """A server that is stopping does not."""
    try:
        return bool(server_of(holder).call("is_served", {}))
    except ServerGoneError:
        return False
