"""From what the user gave as `--db` to a store."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from handspan_collector.errors import HandspanError, NotFoundError
from handspan_collector.store.client import Server, ServerGoneError
from handspan_collector.store.connection import Connection
from handspan_collector.store.holding import Hold, Holder
from handspan_collector.store.interface import Store

_CLICKHOUSE = ("clickhouse", "clickhouses", "chdb")
_STOPPING_SECONDS = 5.0  # how long a server that no longer answers may take to let go


def connect(db: str | Path, *, create: bool = False) -> Store:
    """The store at a path or URL. A missing file is a `NotFoundError`, unless `create`.

    For a file, each call goes to the server that owns it just then. With none, the call holds the
    file itself, and waits its turn if another process does.
    """
    scheme = _scheme(db)
    if scheme in _CLICKHOUSE:
        return _open_clickhouse(str(db))
    if scheme:
        return Connection(Server(_server_url(str(db)), os.environ.get("HANDSPAN_TOKEN")).call)
    path = _path(db, create)
    connection = Connection(partial(_call_on_file, path, create))
    if not path.exists() or (create and not path.stat().st_size):
        connection.scoring()  # makes the file, or raises
    return connection


class _Announce(Protocol):
    def __call__(
        self, url: str, token: str | None = None, certificate: str | None = None
    ) -> None: ...


@dataclass(frozen=True)
class Owner:
    store: Store
    # Tell `connect` where the query API listens, with its token and its certificate's path.
    announce: _Announce


@contextmanager
def own(db: str | Path) -> Iterator[Owner]:
    """Hold the store, creating it if need be, for a server. Do not fork meanwhile."""
    scheme = _scheme(db)
    if scheme in _CLICKHOUSE:
        with closing(_open_clickhouse(str(db))) as store:
            yield Owner(store, lambda url, token=None, certificate=None: None)
        return
    if scheme:
        raise HandspanError("A server cannot keep its store in another server: give --db a file")
    path = _path(db, create=True)
    hold = Hold(path)
    for _ in hold.attempts():
        if hold.take():
            break
        if (holder := hold.holder()) and holder.url and _answers(holder):
            raise HandspanError(f"The store {path} is already served by {holder}")
    try:
        with closing(_open_duckdb(path)) as store:
            yield Owner(store, hold.announce)
    finally:
        hold.release()


def _call_on_file(path: Path, create: bool, operation: str, arguments: Mapping[str, Any]) -> Any:
    if not create and not path.exists():
        raise NotFoundError(
            f"There is no store at {path}. `handspan serve` or `handspan import` makes one; "
            "--db names another"
        )
    hold = Hold(path)
    silent_since = None
    for _ in hold.attempts():
        if hold.take():
            break
        if (holder := hold.holder()) and holder.url:
            try:
                return _server_of(holder).call(operation, arguments)
            except ServerGoneError:
                silent_since = silent_since or time.monotonic()
                if time.monotonic() - silent_since > _STOPPING_SECONDS:
                    raise
    try:
        with closing(_open_duckdb(path)) as store:
            return getattr(store, operation)(**arguments)
    finally:
        hold.release()


def _answers(holder: Holder) -> bool:
    """A server that is stopping, or is dead, does not."""
    try:
        _server_of(holder).call("scoring", {})
    except ServerGoneError:
        return False
    return True


def _server_of(holder: Holder) -> Server:
    return Server(str(holder.url), holder.token, holder.certificate)


def _open_duckdb(path: Path) -> Store:
    from handspan_collector.store.duckdb.store import DuckDBStore

    return DuckDBStore(path)


def _open_clickhouse(url: str) -> Store:
    open_store: Callable[[str], Store]
    open_store = import_module("handspan_collector.store.clickhouse").open_store
    return open_store(url)


def _scheme(db: str | Path) -> str | None:
    scheme, separator, _ = str(db).partition("://")
    if not separator:
        return None
    if scheme not in ("http", "https", *_CLICKHOUSE):
        raise HandspanError(
            f"A store cannot be at {scheme}://. Give a path, or an http(s), clickhouse or chdb URL"
        )
    return scheme


def _server_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0 and parts.username is None
    except ValueError:
        valid = False
    if not valid:
        raise HandspanError(
            "A server's URL looks like http://127.0.0.1:4318; its token goes in HANDSPAN_TOKEN"
        )
    return url.rstrip("/")


def _path(db: str | Path, create: bool) -> Path:
    path = Path(db).expanduser().resolve()  # so that every name of a file leads to one lock
    if path.is_dir():
        raise HandspanError(f"{db} is a folder; name a file, such as {Path(db) / 'traces.duckdb'}")
    if create:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise HandspanError(f"Cannot make the folder {path.parent}: {error.strerror}") from None
    return path
