"""Removing traces from every table."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime

from handspan_collector.store.duckdb.scoring import remove_sessions, sessions_of
from handspan_collector.store.duckdb.statements import IN_IDS, Cursor, ids, rows
from handspan_collector.store.epoch import nanoseconds
from handspan_collector.store.packing import SCHEMAS

_BY_TRACE = (*SCHEMAS, "join_keys", "former_ids", "traces")

_EXPIRED = """
WITH pinned AS (
    SELECT target FROM store.reviews WHERE kind = 'pin'
    GROUP BY target HAVING arg_max(value, (created_at, rowid)) = 'pinned')
SELECT unnest(list(trace_id)) FROM store.traces
    LEFT JOIN pinned ON target = trace_id
    LEFT JOIN (
        SELECT trace_id AS session_trace_id, epoch(started_at) + seconds AS ended
        FROM store.sessions) USING (session_trace_id)
GROUP BY coalesce(session_trace_id, trace_id)
HAVING count(target) = 0 AND max(end_ns) < $ns AND coalesce(max(ended), 0) < $ns / 1e9
"""


def delete(cursor: Cursor, trace_ids: Collection[str], *, keep_verdicts: bool = False) -> int:
    sessions = sessions_of(cursor, trace_ids)
    if first_traces := {first for first in sessions.values() if first is not None}:
        remove_sessions(cursor, first_traces, but=sessions)
    listed = ids(trace_ids)
    for name in _BY_TRACE:
        rows(cursor, f"DELETE FROM store.{name} WHERE trace_id {IN_IDS}", ids=listed)
    rows(
        cursor,
        f"""DELETE FROM store.reviews WHERE (trace_id {IN_IDS} OR target {IN_IDS})
        AND kind {"IN ('note', 'pin')" if keep_verdicts else "IS NOT NULL"}""",
        ids=listed,
    )
    return len(sessions)


def older_than(cursor: Cursor, before: datetime) -> list[str]:
    return [trace_id for (trace_id,) in rows(cursor, _EXPIRED, ns=nanoseconds(before))]


def expire(cursor: Cursor, before: datetime) -> int:
    rows(
        cursor,
        """DELETE FROM store.logs
        WHERE trace_id = '' AND if(time_ns > 0, time_ns, observed_ns) < $ns""",
        ns=nanoseconds(before),
    )
    expired = older_than(cursor, before)
    return delete(cursor, expired, keep_verdicts=True) if expired else 0
