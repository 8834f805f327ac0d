"""The store's interface on ClickHouse."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Self

import pyarrow as pa

from handspan_collector.errors import StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import Selection, Summary, TableName
from handspan_collector.store.arrow import schema_of, to_arrow
from handspan_collector.store.clickhouse import (
    backup,
    deletion,
    derived,
    records,
    saving,
    schema,
    traces,
    user_sql,
)
from handspan_collector.store.clickhouse.address import Address
from handspan_collector.store.clickhouse.engine import Engine
from handspan_collector.store.clickhouse.views import LIVE_SESSIONS, TRACE_STATES
from handspan_collector.store.interface import (
    PendingTrace,
    Progress,
    Scoring,
    Shard,
    StoreStatus,
    Written,
)
from handspan_collector.store.packing import Packed
from handspan_collector.store.unpacking import unpack

# Counting with FINAL would read every key; a batch that two collectors wrote at the same moment
# is rare, so the figure is exact for small stores, and may be high until a merge for large ones.
_EXACT_UP_TO = 10_000_000


class ClickHouseStore:
    """It keeps no state of its own. See `Store` for what each method does."""

    def __init__(self, address: Address) -> None:
        self._engine = Engine(address, schema.migrate)
        if address.is_embedded:
            try:
                self._engine.ensure_prepared()
            except BaseException:
                self.close()
                raise

    def is_served(self) -> bool:
        return not self._engine.address.is_embedded

    def write(self, batch: Batch) -> Written:
        return records.write(self._engine, batch)

    def read(self, trace_ids: Collection[str]) -> Batch:
        return unpack(self.read_packed(trace_ids))

    def read_packed(self, trace_ids: Collection[str]) -> Packed:
        return records.read_packed(self._engine, trace_ids)

    def trace_ids(self) -> list[str]:
        loose = self._engine.rows("SELECT trace_id FROM stored_logs WHERE trace_id = '' LIMIT 1")
        query = f"SELECT trace_id FROM ({TRACE_STATES}) ORDER BY first_ns, trace_id"
        return [trace_id for (trace_id,) in (*self._engine.rows(query), *loose)]

    def count_rejected(self, reason: str, count: int) -> None:
        # The time keeps a replica from taking two equal counts for one insert sent twice.
        row = pa.table({"reason": [reason], "count": [count], "counted_ns": [time.time_ns()]})
        self._engine.insert("stored_rejected", row, self._engine.address.timeout)

    def pending(self, limit: int, stale_before_ns: int, shard: Shard) -> list[PendingTrace]:
        return traces.pending(self._engine, limit, stale_before_ns, shard)

    def link(self, keys: Mapping[str, Collection[int]]) -> set[str]:
        return traces.link(self._engine, keys)

    def save(self, summaries: Sequence[Summary], progress: Sequence[Progress]) -> None:
        saving.save(self._engine, summaries, progress)

    def scoring(self) -> Scoring | None:
        return traces.scoring(self._engine)

    def set_scoring(self, scoring: Scoring, *, force: bool = False) -> None:
        traces.set_scoring(self._engine, scoring, force)

    def resolve(self, id: str, project: str | None = None) -> tuple[str, ...]:
        return derived.resolve(self._engine, id, project)

    def table(
        self,
        name: TableName,
        selection: Selection,
        *,
        columns: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        return derived.select(self._engine, name, selection, columns, limit)

    def choices(self) -> dict[str, list[str]]:
        return derived.choices(self._engine)

    def sql(self, query: str, *, max_rows: int = 10_000, seconds: float = 30) -> pa.Table:
        return user_sql.run(self._engine, query, max_rows, seconds)

    def add_reviews(self, entries: Sequence[ReviewEntry]) -> None:
        rows = records.with_arrival(to_arrow("reviews", entries), time.time_ns())
        self._engine.insert("stored_reviews", rows)

    def reviews(self) -> list[ReviewEntry]:
        columns = ", ".join(schema_of("reviews").names)
        query = f"SELECT {columns} FROM stored_reviews FINAL ORDER BY created_at, arrival"
        return [ReviewEntry(**entry) for entry in self._engine.table(query).to_pylist()]

    def delete(self, trace_ids: Collection[str]) -> int:
        return deletion.delete(self._engine, trace_ids)

    def older_than(self, before: datetime) -> list[str]:
        return deletion.older_than(self._engine, before)

    def expire(self, before: datetime) -> int:
        return deletion.expire(self._engine, before)

    def compact(self) -> None:
        deletion.compact(self._engine)

    def backup(self, path: str) -> None:
        backup.copy_to_file(self, path)

    def status(self) -> StoreStatus:
        ((sessions, pending),) = self._engine.rows(
            f"""SELECT (SELECT count() {LIVE_SESSIONS}),
                (SELECT count() FROM ({TRACE_STATES}) WHERE scored_revision != revision)"""
        )
        rejected = "SELECT reason, sum(count) FROM stored_rejected GROUP BY reason ORDER BY reason"
        return StoreStatus(
            engine="chdb" if self._engine.address.is_embedded else "clickhouse",
            format=len(schema.MIGRATIONS),
            spans=self._count("stored_spans"),
            logs=self._count("stored_logs"),
            sessions=sessions,
            pending=pending,
            size_bytes=self._size_bytes(),
            rejected=dict(self._engine.rows(rejected)),
        )

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _count(self, table: str) -> int:
        ((count,),) = self._engine.rows(f"SELECT count() FROM {table}")
        if count <= _EXACT_UP_TO:
            ((count,),) = self._engine.rows(f"SELECT count() FROM {table} FINAL")
        return int(count)

    def _size_bytes(self) -> int | None:
        cluster = self._engine.address.cluster
        parts = f"cluster('{cluster}', system.parts)" if cluster else "system.parts"
        query = f"SELECT sum(bytes_on_disk) FROM {parts} WHERE active AND database = %(database)s"
        with suppress(StoreUnavailableError):  # the user may not read the system tables
            return int(self._engine.rows(query, database=self._engine.address.database)[0][0])
        return None
