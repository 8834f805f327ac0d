"""Removing traces from every table: whole days by dropping their partitions, the rest by row."""

from __future__ import annotations

import time
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from handspan_collector.store.clickhouse import traces
from handspan_collector.store.clickhouse.engine import MAINTENANCE_SECONDS, Engine
from handspan_collector.store.clickhouse.saving import saved_with
from handspan_collector.store.clickhouse.schema import TABLES
from handspan_collector.store.clickhouse.views import LIVE_SESSIONS, TRACE_STATES
from handspan_collector.store.epoch import nanoseconds
from handspan_collector.store.packing import SCHEMAS

_RECORDS = tuple(f"stored_{name}" for name in SCHEMAS)
_IDS_AT_ONCE = 100_000

_EXPIRED = f"""
SELECT arrayJoin(groupArray(trace_id))
FROM ({TRACE_STATES}) AS state
GLOBAL LEFT JOIN (
    SELECT trace_id AS first, arrayJoin(trace_ids) AS member,
        toUnixTimestamp64Micro(started_at) / 1e6 + seconds AS ended
    {LIVE_SESSIONS}
) AS scored ON member = state.trace_id
GROUP BY if(first = '', trace_id, first)
HAVING max(end_ns) < %(ns)s AND max(ended) < %(ns)s / 1e9 AND NOT max(has(%(pinned)s, trace_id))"""
_PINNED = """
SELECT target FROM stored_reviews FINAL WHERE kind = 'pin'
GROUP BY target HAVING argMax(value, (created_at, arrival)) = 'pinned'"""


def delete(engine: Engine, trace_ids: Collection[str], *, keep_verdicts: bool = False) -> int:
    """The trace's state goes last, so that a deletion that was cut short can be run again."""
    ids = list(trace_ids)
    if not ids:
        return 0
    existing = traces.saves_of(engine, ids)
    sessions = saved_with(engine, ids)
    kinds = "IN ('note', 'pin')" if keep_verdicts else "!= ''"
    firsts = list({*ids, *(session.trace_id for session in sessions)})
    _delete(engine, "stored_sessions", "trace_id IN %(ids)s", firsts)
    _delete(
        engine,
        "stored_reviews",
        f"(trace_id IN %(ids)s OR target IN %(ids)s) AND kind {kinds}",
        ids,
    )
    left = traces.saves_of(engine, {t for s in sessions for t in s.trace_ids}.difference(ids))
    traces.mark(
        engine, (traces.Mark(trace_id, changes=1) for trace_id in left), MAINTENANCE_SECONDS
    )
    for table in (*_RECORDS, "stored_join_keys", "stored_traces"):
        _delete(engine, table, "trace_id IN %(ids)s", ids)
    return len(existing)


def older_than(engine: Engine, before: datetime) -> list[str]:
    ns = nanoseconds(before)
    pinned = [target for (target,) in engine.rows(_PINNED)]
    found = engine.rows(_EXPIRED, MAINTENANCE_SECONDS, ns=ns, pinned=["", *pinned])
    return [trace_id for (trace_id,) in found]


def expire(engine: Engine, before: datetime) -> int:
    expired, ns = older_than(engine, before), nanoseconds(before)
    old_loose_logs = f"trace_id = '' AND if(time_ns > 0, time_ns, observed_ns) < {ns}"
    _delete(engine, "stored_logs", old_loose_logs, [])
    _drop_days(engine, set(expired), before)
    chunks = (expired[at : at + _IDS_AT_ONCE] for at in range(0, len(expired), _IDS_AT_ONCE))
    return sum(delete(engine, chunk, keep_verdicts=True) for chunk in chunks)


def compact(engine: Engine) -> None:
    """Rewrite the parts that hold deleted rows. ClickHouse removes the old parts soon after."""
    for table in TABLES:
        engine.run(f"ALTER TABLE {engine.local(table)} APPLY DELETED MASK")


def _drop_days(engine: Engine, expired: set[str], before: datetime) -> None:
    """Drop each past day of arrival that holds nothing but expired traces."""
    # Yesterday may still be today for a collector whose clock is behind.
    yesterday = datetime.fromtimestamp(time.time(), UTC) - timedelta(days=1)
    last = f"{min(before.astimezone(UTC), yesterday):%Y%m%d}"
    for table in _RECORDS if expired else ():
        days = engine.rows(
            f"""SELECT _partition_id, groupUniqArray(trace_id) FROM {table}
            WHERE _partition_id < %(last)s GROUP BY _partition_id""",
            MAINTENANCE_SECONDS,
            last=last,
        )
        for day, trace_ids in days:
            if expired.issuperset(trace_ids):
                engine.run(f"ALTER TABLE {engine.local(table)} DROP PARTITION ID %(day)s", day=day)


def _delete(engine: Engine, table: str, condition: str, ids: list[str]) -> None:
    # A deletion rewrites a column of every part, so ask first whether there is anything to do.
    values = {"ids": ids} if ids else {}
    if engine.rows(
        f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", MAINTENANCE_SECONDS, **values
    ):
        engine.run(f"DELETE FROM {engine.local(table)} WHERE {condition}", **values)
