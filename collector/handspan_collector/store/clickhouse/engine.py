"""Statements on ClickHouse, and what its failures mean for the caller."""

from __future__ import annotations

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver.binding import finalize_query
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError
from urllib3.exceptions import HTTPError

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError, StoreUnavailableError
from handspan_collector.store.arrow import to_tuples
from handspan_collector.store.clickhouse.address import Address

READ_SECONDS = 120.0
MAINTENANCE_SECONDS = 3600.0

_SETTINGS = {
    "async_insert": 0,  # an insert returns once its rows are stored
    "max_query_size": 2**28,  # lists of ids are written into the statement
    "output_format_arrow_string_as_string": 1,
    "output_format_arrow_compression_method": "none",
    "mutations_sync": 2,
    "max_partitions_per_insert_block": 0,  # an import may span years
}
_CLUSTER_SETTINGS = {
    "distributed_foreground_insert": 1,
    "insert_quorum": "auto",
    # Everyone uses the first live replica of a shard, and so reads what the others wrote.
    "load_balancing": "first_or_random",
    "prefer_localhost_replica": 0,
}
_NOISE = re.compile(r"^.*DB::Exception: | \(version .*", re.DOTALL)

# The driver logs failures with their tracebacks; we raise them as one line instead.
logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)


class Engine:
    """It connects on first use, so that a collector can start before its server does."""

    def __init__(self, address: Address, prepare: Callable[[Engine], None]) -> None:
        self.address = address
        self._prepare: Callable[[Engine], None] | None = prepare
        self._preparing = threading.RLock()
        self._preparer: int | None = None
        self._idle: dict[float, list[Client]] = defaultdict(list)
        self._settings = _SETTINGS | (_CLUSTER_SETTINGS if address.cluster else {})

    def local(self, table: str) -> str:
        """The table that holds the rows, with the clause that reaches it on every server."""
        cluster = self.address.cluster
        return f"{table}_local ON CLUSTER `{cluster}`" if cluster else table

    def table(self, query: str, seconds: float = READ_SECONDS, /, **values: Any) -> pa.Table:
        with self._client(seconds) as client:
            return client.query_arrow(bind(query, values))

    def rows(self, query: str, seconds: float = READ_SECONDS, /, **values: Any) -> list[Any]:
        return to_tuples(self.table(query, seconds, **values))

    def insert(self, name: str, table: pa.Table, seconds: float = READ_SECONDS) -> None:
        if table.num_rows:
            with self._client(seconds) as client:
                client.insert_arrow(name, table)

    def run(self, statement: str, /, **values: Any) -> None:
        with self._client(MAINTENANCE_SECONDS) as client:
            client.command(bind(statement, values))

    def ensure_prepared(self) -> None:
        if self._prepare is None or self._preparer == threading.get_ident():
            return
        if not self._preparing.acquire(timeout=self.address.timeout):
            raise self._unavailable("it is slow to answer")
        try:
            if self._prepare is not None:
                self._preparer = threading.get_ident()
                self._create_database()
                self._prepare(self)
                self._prepare = None
        finally:
            self._preparer = None
            self._preparing.release()

    @contextmanager
    def private_client(self, seconds: float, settings: Mapping[str, Any]) -> Iterator[Client]:
        """A connection that nothing else uses afterwards, since its settings may bind it."""
        self.ensure_prepared()
        with self.explaining():
            client = self._connect(seconds, self.address.database, settings)
            try:
                yield client
            finally:
                client.close()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Our own statements are sound, so whatever fails is the server's state, and may pass."""
        try:
            yield
        except (ClickHouseError, HTTPError, OSError) as error:
            raise self._unavailable(self.cause(error)) from None

    def cause(self, error: Exception) -> str:
        return plain(_NOISE.sub("", self.address.without_password(str(error))), 400)

    def close(self) -> None:
        for clients in self._idle.values():
            while clients:
                clients.pop().close()

    def _unavailable(self, cause: str) -> HandspanError:
        return StoreUnavailableError(f"ClickHouse at {self.address.label} cannot be used: {cause}")

    @contextmanager
    def _client(self, seconds: float) -> Iterator[Client]:
        self.ensure_prepared()
        with self.explaining():
            try:
                client = self._idle[seconds].pop()
            except IndexError:
                client = self._connect(seconds, self.address.database)
            try:
                yield client
            finally:
                self._idle[seconds].append(client)

    def _create_database(self) -> None:
        name, cluster = self.address.database, self.address.cluster
        with self.explaining():
            client = self._connect(self.address.timeout, None)
            try:
                # Asking first lets a user who may only read open the store.
                if not client.command(f"EXISTS DATABASE `{name}`"):
                    everywhere = f" ON CLUSTER `{cluster}`" if cluster else ""
                    client.command(f"CREATE DATABASE IF NOT EXISTS `{name}`{everywhere}")
            finally:
                client.close()

    def _connect(
        self, seconds: float, database: str | None, settings: Mapping[str, Any] | None = None
    ) -> Client:
        arguments = dict(self.address.arguments)
        if not self.address.is_embedded:
            arguments |= {
                "connect_timeout": min(seconds, self.address.timeout),
                "send_receive_timeout": seconds,
                "query_retries": 0,
                "autogenerate_session_id": False,
                "client_name": "handspan",
            }
        if database:
            arguments["database"] = database
        return clickhouse_connect.get_client(
            **arguments, settings={**self._settings, **(settings or {})}
        )


def bind(statement: str, values: Mapping[str, Any]) -> str:
    """Write the values, quoted by the driver, in place of each `%(name)s`."""
    return finalize_query(statement, dict(values))
