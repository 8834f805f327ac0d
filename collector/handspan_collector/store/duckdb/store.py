"""The store's interface on a DuckDB file that this process holds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

import pyarrow as pa

from handspan_collector.model.raw import Batch
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import Selection, Summary, TableName
from handspan_collector.store.arrow import to_arrow
from handspan_collector.store.duckdb import (
    copying,
    deletion,
    derived,
    schema,
    scoring,
    user_sql,
    writing,
)
from handspan_collector.store.duckdb.database import Database
from handspan_collector.store.duckdb.recent import RecentTraces
from handspan_collector.store.duckdb.statements import IN_IDS, append, ids, rows, table
from handspan_collector.store.duckdb.views import create_views
from handspan_collector.store.duckdb.whereabouts import Whereabouts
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


class DuckDBStore:
    """See `Store` for what each method does."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self._recent = RecentTraces()

    def write(self, batch: Batch) -> Written:
        return writing.write(self._database, self._recent, batch)

    def read(self, trace_ids: Collection[str]) -> Batch:
        return unpack(self.read_packed(trace_ids))

    def read_packed(self, trace_ids: Collection[str]) -> Packed:
        with self._database.reading() as cursor:
            return Whereabouts(cursor, trace_ids).packed()

    def trace_ids(self) -> list[str]:
        with self._database.reading() as cursor:
            traces = rows(cursor, "SELECT trace_id FROM store.traces ORDER BY first_batch, 1")
            traces += rows(cursor, "SELECT trace_id FROM store.logs WHERE trace_id = '' LIMIT 1")
        return [trace_id for (trace_id,) in traces]

    def count_rejected(self, reason: str, count: int) -> None:
        with self._database.writing() as cursor:
            rows(
                cursor,
                """MERGE INTO store.rejected AS old USING (SELECT $reason AS reason) USING (reason)
                WHEN MATCHED THEN UPDATE SET count = old.count + $count
                WHEN NOT MATCHED THEN INSERT VALUES ($reason, $count)""",
                reason=reason,
                count=count,
            )

    def pending(self, limit: int, stale_before_ns: int, shard: Shard) -> list[PendingTrace]:
        with self._database.cursor() as cursor:
            return scoring.pending(cursor, limit, stale_before_ns, shard)

    def link(self, keys: Mapping[str, Collection[int]]) -> set[str]:
        with self._database.writing() as cursor:
            return scoring.link(cursor, keys)

    def save(self, summaries: Sequence[Summary], progress: Sequence[Progress]) -> None:
        with self._database.writing() as cursor:
            scoring.save(cursor, summaries, progress)

    def scoring(self) -> Scoring | None:
        with self._database.cursor() as cursor:
            found = rows(cursor, "SELECT version, settings FROM store.scoring")
        return Scoring(version=found[0][0], settings=found[0][1]) if found else None

    def set_scoring(self, scoring: Scoring, *, force: bool = False) -> None:
        with self._database.writing() as cursor:
            old = rows(cursor, "DELETE FROM store.scoring RETURNING version")
            cursor.execute(
                "INSERT INTO store.scoring VALUES (?, ?)", [scoring.version, scoring.settings]
            )
            if force or old != [(scoring.version,)]:
                # A new revision also outdates what a worker is scoring just now.
                number = self._database.next_number(cursor)
                rows(cursor, "UPDATE store.traces SET revision = $number", number=number)

    def resolve(self, id: str, project: str | None = None) -> tuple[str, ...]:
        with self._database.reading() as cursor:
            return derived.resolve(cursor, id, project)

    def table(
        self,
        name: TableName,
        selection: Selection,
        *,
        columns: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        with self._database.cursor() as cursor:
            return derived.select(cursor, name, selection, columns, limit)

    def choices(self) -> dict[str, list[str]]:
        with self._database.reading() as cursor:
            return derived.choices(cursor)

    def sql(self, query: str, *, max_rows: int = 10_000, seconds: float = 30) -> pa.Table:
        with self._database.cursor(prepare=create_views) as cursor:
            return user_sql.run(cursor, query, max_rows, seconds)

    def add_reviews(self, entries: Sequence[ReviewEntry]) -> None:
        distinct: dict[str, ReviewEntry] = {}
        for entry in entries:
            distinct.setdefault(entry.id, entry)
        with self._database.writing() as cursor:
            for (stored,) in rows(
                cursor, f"SELECT id FROM store.reviews WHERE id {IN_IDS}", ids=ids(distinct)
            ):
                del distinct[stored]
            append(cursor, "reviews", to_arrow("reviews", list(distinct.values())))

    def reviews(self) -> list[ReviewEntry]:
        with self._database.cursor() as cursor:
            found = table(cursor, "SELECT * FROM store.reviews ORDER BY created_at, rowid")
        return [ReviewEntry(**entry) for entry in found.to_pylist()]

    def delete(self, trace_ids: Collection[str]) -> int:
        with self._database.copying, self._database.writing() as cursor:
            self._recent.forget()
            return deletion.delete(cursor, trace_ids)

    def older_than(self, before: datetime) -> list[str]:
        with self._database.reading() as cursor:
            return deletion.older_than(cursor, before)

    def expire(self, before: datetime) -> int:
        with self._database.copying, self._database.writing() as cursor:
            self._recent.forget()
            return deletion.expire(cursor, before)

    def compact(self) -> None:
        copying.compact(self._database)

    def backup(self, path: str) -> None:
        copying.backup(self._database, Path(path).absolute())

    def is_served(self) -> bool:
        return False

    def status(self) -> StoreStatus:
        with self._database.reading() as cursor:
            ((spans, logs, sessions, pending),) = rows(
                cursor,
                """SELECT (SELECT count(*) FROM store.spans), (SELECT count(*) FROM store.logs),
                    (SELECT count(*) FROM store.sessions),
                    (SELECT count(*) FROM store.traces WHERE scored_revision <> revision)""",
            )
            rejected = dict(rows(cursor, "SELECT reason, count FROM store.rejected ORDER BY 1"))
        return StoreStatus(
            engine="duckdb",
            format=schema.current_format(),
            spans=spans,
            logs=logs,
            sessions=sessions,
            pending=pending,
            size_bytes=self._database.size_bytes(),
            rejected=rejected,
        )

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
