"""Each trace's place in the queue of scoring."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import pyarrow as pa

from handspan_collector.store.arrow import from_tuples
from handspan_collector.store.changes import readable_at_once
from handspan_collector.store.clickhouse.engine import Engine
from handspan_collector.store.clickhouse.views import TRACE_STATES
from handspan_collector.store.interface import PendingTrace, Scoring, Shard

_NEVER = 2**64 - 1
_NUMBER = pa.uint64()
_PROGRESS = pa.struct([("1", _NUMBER), ("2", _NUMBER), ("3", pa.uint8())])
_KEYS = pa.schema({"key": _NUMBER, "trace_id": pa.string()})
_SCORING = pa.schema(
    {"epoch": _NUMBER, "set_ns": _NUMBER, "version": pa.string(), "settings": pa.string()}
)


class Mark(NamedTuple):
    """A row of `stored_traces`. Each default leaves the trace's state as it is."""

    trace_id: str
    changes: int = 0
    size_bytes: int = 0
    records: int = 0  # how many the writer knew of
    first_ns: int = _NEVER
    changed_ns: int = 0
    end_ns: int = 0
    has_root: int = 0
    own_hash: int = 0
    root_hash: int = 0
    progress: tuple[int, int, int] = (0, 0, 0)  # the count of saves, the revision, settled


_MARKS = pa.schema(zip(Mark._fields, [pa.string(), *[_NUMBER] * 9, _PROGRESS], strict=True))


def mark(engine: Engine, marks: Iterable[Mark], seconds: float) -> None:
    engine.insert("stored_traces", from_tuples(list(marks), _MARKS), seconds)


def saves_of(engine: Engine, trace_ids: Collection[str]) -> dict[str, int]:
    """For each of these traces that is stored, how often its progress has been saved."""
    query = f"SELECT trace_id, saves FROM ({TRACE_STATES} AND trace_id IN %(ids)s)"
    return dict(engine.rows(query, ids=list(trace_ids))) if trace_ids else {}


def pending(engine: Engine, limit: int, stale_before_ns: int, shard: Shard) -> list[PendingTrace]:
    due = engine.rows(
        f"""SELECT trace_id, revision, changed_ns, has_root, size_bytes FROM ({TRACE_STATES})
        WHERE (scored_revision != revision OR NOT settled AND (has_root OR changed_ns < %(stale)s))
            AND modulo(shard_hash, %(count)s) = %(share)s
        ORDER BY changed_ns, trace_id LIMIT %(limit)s""",
        stale=stale_before_ns,
        count=shard.count,
        share=shard.number - 1,
        limit=limit,
    )
    return readable_at_once(due)


def link(engine: Engine, keys: Mapping[str, Collection[int]]) -> set[str]:
    """It writes before it reads, so of two workers with related traces, one sees them both."""
    present = saves_of(engine, keys)
    pairs = [(key, trace_id) for trace_id in present for key in set(keys[trace_id])]
    engine.insert("stored_join_keys", from_tuples(pairs, _KEYS))
    wanted = list({key for own in keys.values() for key in own})
    query = "SELECT DISTINCT trace_id FROM stored_join_keys WHERE key IN %(keys)s"
    return {trace_id for (trace_id,) in engine.rows(query, keys=wanted)} if wanted else set()


def scoring(engine: Engine) -> Scoring | None:
    newest = _newest_scoring(engine)
    return Scoring(version=newest[2], settings=newest[3]) if newest else None


def set_scoring(engine: Engine, new: Scoring, force: bool) -> None:
    epoch, set_ns, version, settings = _newest_scoring(engine) or (0, 0, None, None)
    if force or (version, settings) != (new.version, new.settings):
        epoch += force or version != new.version
        row = (epoch, max(time.time_ns(), set_ns + 1), new.version, new.settings)
        engine.insert("stored_scoring", from_tuples([row], _SCORING))


def _newest_scoring(engine: Engine) -> tuple[int, int, str, str] | None:
    query = "SELECT * FROM stored_scoring ORDER BY epoch DESC, set_ns DESC LIMIT 1"
    return next(iter(engine.rows(query, engine.address.timeout)), None)
