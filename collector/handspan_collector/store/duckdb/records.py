"""Writing and reading spans and log records."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa

from handspan_collector.model.raw import Batch, LogRecord
from handspan_collector.store.arrow import from_tuples
from handspan_collector.store.changes import Change, changes_of
from handspan_collector.store.duckdb.database import Database
from handspan_collector.store.duckdb.statements import (
    IN_IDS,
    Cursor,
    append,
    ids,
    rows,
    table,
    with_given,
)
from handspan_collector.store.interface import Written
from handspan_collector.store.packing import SCHEMAS, Packed, Stored, pack_new

_REMEMBERED = 200_000  # ids and hashes, at about 100 bytes each
_CHANGES = pa.schema(
    {
        "trace_id": pa.string(),
        "has_root": pa.bool_(),
        "shard_hash": pa.uint64(),
        "end_ns": pa.uint64(),
    }
)


class Writer:
    """Remembers what recent traces hold, so that most batches need no look at stored records."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: OrderedDict[str, Stored] = OrderedDict()
        self._size = 0

    def write(self, batch: Batch) -> Written:
        trace_ids = {span.trace_id for span in batch.spans}
        trace_ids.update(log.trace_id for log in batch.logs)
        trace_ids.update(trace_id for trace_id, _ in batch.conflicts)
        if not trace_ids:
            return Written()
        with self._database.sole_writer():
            try:
                return self._write(batch, trace_ids)
            except BaseException:
                self.forget()  # a commit that raised may still have reached the disk
                raise

    def forget(self) -> None:
        """The caller is the sole writer."""
        self._recent.clear()
        self._size = 0

    def _write(self, batch: Batch, trace_ids: set[str]) -> Written:
        with self._database.writing() as cursor:
            stored = self._recall(cursor, trace_ids - {""})
            if "" in trace_ids:
                stored[""] = _stored_without_trace(cursor, batch.logs)
            addition = pack_new(batch, stored)
            number = self._database.next_number(cursor)
            for name, new in zip(SCHEMAS, addition.packed, strict=True):
                if new.num_rows:
                    numbers = pa.repeat(pa.scalar(number, pa.int64()), new.num_rows)
                    append(cursor, name, new.append_column("batch", numbers))
            _record_changes(cursor, changes_of(addition), number)
        for trace_id, new in addition.by_trace.items():
            if trace_id in self._recent:
                self._recent[trace_id].add(new)
                self._size += _size(new)
        while self._size + 10 * len(self._recent) > _REMEMBERED and len(self._recent) > 1:
            self._size -= _size(self._recent.popitem(last=False)[1])
        return Written(len(addition.spans), len(addition.logs))

    def _recall(self, cursor: Cursor, trace_ids: set[str]) -> dict[str, Stored]:
        if unknown := [trace_id for trace_id in trace_ids if trace_id not in self._recent]:
            loaded = _load_stored(cursor, unknown)
            self._recent.update(loaded)
            self._size += sum(map(_size, loaded.values()))
        for trace_id in trace_ids:
            self._recent.move_to_end(trace_id)
        return {trace_id: self._recent[trace_id] for trace_id in trace_ids}


def read_packed(cursor: Cursor, trace_ids: Collection[str]) -> Packed:
    where = Whereabouts(cursor, trace_ids)
    return Packed(*(where.select(name, schema) for name, schema in SCHEMAS.items()))


class Whereabouts:
    """The batches that hold some traces, and so the only part of each table worth reading."""

    def __init__(self, cursor: Cursor, trace_ids: Collection[str]) -> None:
        self._cursor = cursor
        self._match, self._ids = (
            ("= $ids", next(iter(trace_ids))) if len(trace_ids) == 1 else (IN_IDS, ids(trace_ids))
        )
        ((self._first, self._last),) = rows(
            cursor,
            f"SELECT min(first_batch), max(last_batch) FROM store.traces WHERE trace_id {self._match}",
            ids=self._ids,
        )
        if "" in trace_ids:
            self._first, self._last = 0, 2**63 - 1
        self.found = self._first is not None

    def select(self, name: str, schema: pa.Schema) -> pa.Table:
        if not self.found:
            return from_tuples([], schema)
        order = "ORDER BY rowid" if name != "texts" and self._match == IN_IDS else ""
        return table(
            self._cursor,
            f"""SELECT {", ".join(schema.names)} FROM store.{name}
            WHERE batch BETWEEN {self._first} AND {self._last} AND trace_id {self._match} {order}""",
            ids=self._ids,
        )

    def rows(self, name: str, columns: str) -> list[tuple[Any, ...]]:
        return rows(
            self._cursor,
            f"""SELECT trace_id, {columns} FROM store.{name}
            WHERE batch BETWEEN {self._first} AND {self._last} AND trace_id {self._match}""",
            ids=self._ids,
        )


def _load_stored(cursor: Cursor, trace_ids: list[str]) -> dict[str, Stored]:
    stored = {trace_id: Stored() for trace_id in trace_ids}
    where = Whereabouts(cursor, trace_ids)
    if where.found:
        for trace_id, span_id, digest in where.rows("spans", "span_id, digest"):
            stored[trace_id].spans[span_id] = digest
        for trace_id, digest in where.rows("logs", "digest"):
            stored[trace_id].logs.add(digest)
        for trace_id, digest in where.rows("texts", "hash"):
            stored[trace_id].texts.add(digest)
        for trace_id, span_id in where.rows("conflicts", "span_id"):
            stored[trace_id].conflicts.add(span_id)
    return stored


def _stored_without_trace(cursor: Cursor, logs: Iterable[LogRecord]) -> Stored:
    """These never end, so only those of the same times are looked at."""
    times = [log.time_ns or log.observed_ns for log in logs if not log.trace_id] or [0]
    digests = rows(
        cursor,
        """SELECT digest FROM store.logs WHERE trace_id = '' AND (time_ns BETWEEN $first AND $last
        OR time_ns = 0 AND observed_ns BETWEEN $first AND $last)""",
        first=min(times),
        last=max(times),
    )
    return Stored(logs={digest for (digest,) in digests})


def _record_changes(cursor: Cursor, changes: list[Change], number: int) -> None:
    if not changes:
        return
    given = [(c.trace_id, c.has_root, c.shard_hash, c.end_ns) for c in changes]
    with_given(
        cursor,
        from_tuples(given, _CHANGES),
        """MERGE INTO store.traces AS old USING given AS new ON old.trace_id = new.trace_id
        WHEN MATCHED THEN UPDATE SET last_batch = $number, revision = $number, changed_ns = $now,
            has_root = old.has_root OR new.has_root, end_ns = greatest(old.end_ns, new.end_ns),
            shard_hash = if(old.has_root, old.shard_hash, new.shard_hash)
        WHEN NOT MATCHED THEN INSERT VALUES (new.trace_id, $number, $number, $number, $now,
            new.has_root, new.shard_hash, new.end_ns, 0, false, NULL)""",
        number=number,
        now=time.time_ns(),
    )


def _size(stored: Stored) -> int:
    return len(stored.spans) + len(stored.logs) + len(stored.texts)
