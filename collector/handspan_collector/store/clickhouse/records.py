"""Writing and reading spans and log records."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from handspan_collector.model.raw import Batch
from handspan_collector.store.arrow import from_tuples
from handspan_collector.store.changes import changes_of
from handspan_collector.store.clickhouse import traces
from handspan_collector.store.clickhouse.engine import Engine
from handspan_collector.store.interface import Written
from handspan_collector.store.packing import SCHEMAS, Addition, Packed, Stored, pack_new

_KNOWN = """
    SELECT 'span' AS what, trace_id, span_id, argMin(digest, arrival) AS number
        FROM stored_spans WHERE trace_id IN %(ids)s GROUP BY trace_id, span_id
    UNION ALL SELECT 'log', trace_id, '', digest FROM stored_logs WHERE trace_id IN %(ids)s
    UNION ALL SELECT 'text', trace_id, '', hash FROM stored_texts WHERE trace_id IN %(ids)s
    UNION ALL SELECT 'conflict', trace_id, span_id, 0
        FROM stored_conflicts WHERE trace_id IN %(ids)s
    UNION ALL SELECT 'marked', trace_id, '', max(records)
        FROM stored_traces WHERE trace_id IN %(ids)s GROUP BY trace_id"""
_KNOWN_WITHOUT_TRACE = """
    SELECT digest FROM stored_logs WHERE trace_id = '' AND digest IN %(digests)s"""


def write(engine: Engine, batch: Batch) -> Written:
    """Texts go in before the records that point to them, and the marks for scoring go in last.

    Two collectors that get one batch at the same moment both write it; readers keep one copy.
    """
    seconds = engine.address.timeout
    stored, marked = _already_stored(engine, batch)
    addition = pack_new(batch, stored)
    now = time.time_ns()
    for name in ("texts", "spans", "logs", "conflicts"):
        engine.insert(f"stored_{name}", with_arrival(getattr(addition.packed, name), now), seconds)
    traces.mark(engine, _marks(batch, stored, marked, addition, now), seconds)
    return Written(len(addition.spans), len(addition.logs))


def read_packed(engine: Engine, trace_ids: Collection[str]) -> Packed:
    def select(name: str, schema: pa.Schema) -> pa.Table:
        if not trace_ids:
            return from_tuples([], schema)
        columns = ", ".join(schema.names)
        query = f"SELECT {columns} FROM stored_{name} WHERE trace_id IN %(ids)s ORDER BY arrival"
        return engine.table(query, ids=list(trace_ids)).cast(schema)

    # The reverse of the order of writing, so that no record is read without its texts.
    tables = {name: select(name, SCHEMAS[name]) for name in ("conflicts", "logs", "spans", "texts")}
    return Packed(**tables)


def with_arrival(table: pa.Table, now: int) -> pa.Table:
    """A nanosecond apart, which keeps the rows' order."""
    arrival = np.arange(table.num_rows, dtype=np.uint64) + np.uint64(now)
    return table.append_column("arrival", pa.array(arrival))


def _already_stored(engine: Engine, batch: Batch) -> tuple[dict[str, Stored], dict[str, int]]:
    """What each trace holds, and how many records its marks account for."""
    ids = {record.trace_id for records in (batch.spans, batch.logs) for record in records}
    ids.update(trace_id for trace_id, _ in batch.conflicts)
    stored: dict[str, Stored] = defaultdict(Stored)
    marked: dict[str, int] = {}
    seconds = engine.address.timeout
    known = engine.rows(_KNOWN, seconds, ids=list(ids - {""})) if ids - {""} else []
    for what, trace_id, span_id, number in known:
        match what:
            case "span":
                stored[trace_id].spans[span_id] = number
            case "log":
                stored[trace_id].logs.add(number)
            case "text":
                stored[trace_id].texts.add(number)
            case "conflict":
                stored[trace_id].conflicts.add(span_id)
            case _:
                marked[trace_id] = number
    if "" in ids:
        loose = Batch(logs=[log for log in batch.logs if not log.trace_id])
        digests = pack_new(loose, {}).packed.logs["digest"].to_pylist()
        found = engine.rows(_KNOWN_WITHOUT_TRACE, seconds, digests=digests or [0])
        stored[""].logs.update(digest for (digest,) in found)
    return dict(stored), marked


def _marks(
    batch: Batch,
    stored: Mapping[str, Stored],
    marked: Mapping[str, int],
    addition: Addition,
    now: int,
) -> Iterator[traces.Mark]:
    # A collector that died between its records and its marks gave no 200, so the batch comes
    # again: nothing in it is new, yet its traces must still be marked.
    unmarked = {id for id, old in stored.items() if id and _size(old) > marked.get(id, 0)}
    if unmarked:
        addition = addition._replace(
            spans=[*addition.spans, *(span for span in batch.spans if span.trace_id in unmarked)],
            logs=[*addition.logs, *(log for log in batch.logs if log.trace_id in unmarked)],
            by_trace={**{id: Stored() for id in unmarked}, **addition.by_trace},
            sizes={**dict.fromkeys(unmarked, 0), **addition.sizes},
        )
    for change in changes_of(addition):
        id = change.trace_id
        yield traces.Mark(
            id,
            changes=1,
            size_bytes=change.size_bytes,
            records=_size(stored.get(id, Stored())) + _size(addition.by_trace[id]),
            first_ns=now,
            changed_ns=time.time_ns(),
            end_ns=change.end_ns,
            has_root=int(change.has_root),
            own_hash=xxh3_64_intdigest(id.encode()),
            root_hash=change.shard_hash if change.has_root else 0,
        )


def _size(stored: Stored) -> int:
    return len(stored.spans) + len(stored.logs) + len(stored.conflicts)
