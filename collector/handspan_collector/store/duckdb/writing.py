"""Writing spans and log records."""

from __future__ import annotations

import time
from collections.abc import Iterable
from operator import attrgetter

import pyarrow as pa

from handspan_collector.model.raw import Batch, LogRecord
from handspan_collector.store.arrow import from_tuples
from handspan_collector.store.changes import Change, changes_of
from handspan_collector.store.duckdb.database import Database
from handspan_collector.store.duckdb.recent import RecentTraces
from handspan_collector.store.duckdb.statements import Cursor, append, rows, with_given
from handspan_collector.store.interface import Written
from handspan_collector.store.packing import SCHEMAS, Stored, pack_new

_CHANGES = pa.schema(
    {
        "trace_id": pa.string(),
        "shard_hash": pa.uint64(),
        "end_ns": pa.uint64(),
        "has_root": pa.bool_(),
        "has_logs": pa.bool_(),
        "has_conflicts": pa.bool_(),
        "size_bytes": pa.int64(),
    }
)
_row = attrgetter(*_CHANGES.names)
# A statement costs more than the rows, and most of that is planning: the simplest one is cheapest.
_UPDATE = """UPDATE store.traces SET
    last_batch = {number}, revision = {number}, changed_ns = {now},
    shard_hash = if(has_root, shard_hash, {0}), end_ns = greatest(end_ns, {1}),
    has_root = has_root OR {2}, has_logs = has_logs OR {3}, has_conflicts = has_conflicts OR {4},
    size_bytes = size_bytes + {5}"""


def write(database: Database, recent: RecentTraces, batch: Batch) -> Written:
    trace_ids = {span.trace_id for span in batch.spans}
    trace_ids.update(log.trace_id for log in batch.logs)
    trace_ids.update(trace_id for trace_id, _ in batch.conflicts)
    if not trace_ids:
        return Written()
    with database.sole_writer():
        try:
            with database.writing() as cursor:
                number = database.next_number(cursor)
                stored = recent.recall(cursor, trace_ids - {""}, number)
                if "" in trace_ids:
                    stored[""] = _stored_without_trace(cursor, batch.logs)
                addition = pack_new(batch, stored)
                for name, new in zip(SCHEMAS, addition.packed, strict=True):
                    if new.num_rows:
                        numbers = pa.repeat(pa.scalar(number, pa.int64()), new.num_rows)
                        append(cursor, name, new.append_column("batch", numbers))
                changes = changes_of(addition)
                _insert_traces(cursor, [c for c in changes if not stored[c.trace_id].size], number)
                if known := [c for c in changes if stored[c.trace_id].size]:
                    earliest = recent.earliest_batch([change.trace_id for change in known])
                    _update_traces(cursor, known, number, earliest)
            recent.learn(addition.by_trace)
        except BaseException:
            recent.forget()  # a commit that raised may still have reached the disk
            raise
    return Written(len(addition.spans), len(addition.logs))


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


def _insert_traces(cursor: Cursor, changes: list[Change], number: int) -> None:
    if changes:
        now = time.time_ns()
        traces = cursor.appender("store.main.traces")
        traces.append_rows(
            [(*_row(c), number, number, number, now, 0, False, None) for c in changes]
        )
        traces.flush()


def _update_traces(cursor: Cursor, changes: list[Change], number: int, earliest: int) -> None:
    clock, where = {"number": number, "now": time.time_ns()}, f"WHERE first_batch >= {earliest}"
    if len(changes) == 1:
        trace_id, *values = _row(changes[0])
        rows(cursor, f"{_UPDATE.format(*values, **clock)} {where} AND trace_id = $id", id=trace_id)
        return
    id_column, *columns = names = [f"new_{name}" for name in _CHANGES.names]
    with_given(
        cursor,
        from_tuples(list(map(_row, changes)), _CHANGES).rename_columns(names),
        f"{_UPDATE.format(*columns, **clock)} FROM given {where} AND trace_id = {id_column}",
    )
