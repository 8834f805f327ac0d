"""Where a store can be, and which engine opens it there. Engines load only when opened."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from handspan_collector.errors import HandspanError
from handspan_collector.store.interface import Store


@dataclass(frozen=True)
class HandspanServer:
    url: str


@dataclass(frozen=True)
class ClickHouseServer:
    url: str = field(repr=False)  # it may hold a password

    def open(self) -> Store:
        from handspan_collector.store.clickhouse import open_server

        return open_server(self.url)


@dataclass(frozen=True)
class Local:
    """A DuckDB file or a chdb folder. One process at a time can have it open."""

    path: Path  # resolved, so that every name for it leads to one lock
    is_chdb: bool = False

    @property
    def held_path(self) -> Path:
        """What the lock and the address file are named after."""
        return self.path / "handspan" if self.is_chdb else self.path

    def exists(self) -> bool:
        try:
            if self.is_chdb:
                return any(self.path.iterdir())
            return self.path.stat().st_size > 0
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise HandspanError(f"Cannot open the store {self.path}: {error.strerror}") from None

    def make_folder(self) -> None:
        folder = self.held_path.parent
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise HandspanError(f"Cannot make the folder {folder}: {error.strerror}") from None

    def open(self) -> Store:
        if self.is_chdb:
            from handspan_collector.store.clickhouse import open_embedded

            return open_embedded(self.path)
        from handspan_collector.store.duckdb.store import DuckDBStore

        return DuckDBStore(self.path)


def place_of(db: str | Path) -> HandspanServer | ClickHouseServer | Local:
    scheme, separator, rest = str(db).partition("://")
    if not separator:
        path = Path(db).expanduser().resolve()
        if os.path.isdir(path):  # noqa: PTH112 (this one does not raise where we may not look)
            raise HandspanError(f"{db} is a folder; name a file, such as {path / 'traces.duckdb'}")
        return Local(path)
    if scheme == "chdb" and rest:
        return Local(Path(rest).expanduser().resolve(), is_chdb=True)
    if scheme in ("clickhouse", "clickhouses"):
        return ClickHouseServer(str(db))
    if scheme in ("http", "https"):
        return HandspanServer(_checked(str(db)))
    raise HandspanError(
        f"A store cannot be at {scheme}://. Give a file, http(s)://HOST:PORT, "
        "clickhouse://HOST/DATABASE or chdb://FOLDER"
    )


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0 and parts.username is None
    except ValueError:
        valid = False
    if not valid or not url.isascii() or not url.isprintable() or " " in url:
        raise HandspanError(
            "A server's URL looks like http://127.0.0.1:4318; its token goes in HANDSPAN_TOKEN"
        )
    return url.rstrip("/")
