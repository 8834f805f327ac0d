"""The queue of traces to score, and saving what scoring found."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from handspan_collector.model.rows import ROW_TYPES, Summary
from handspan_collector.store.arrow import from_tuples, rows_of, to_arrow
from handspan_collector.store.changes import readable_at_once
from handspan_collector.store.duckdb.statements import (
    IN_IDS,
    Cursor,
    append,
    ids,
    rows,
    with_given,
)
from handspan_collector.store.interface import PendingTrace, Progress, Shard

_KEYS = pa.schema({"trace_id": pa.string(), "key": pa.uint64()})
_MARKS = pa.schema(
    {
        "trace_id": pa.string(),
        "session_trace_id": pa.string(),
        "revision": pa.int64(),
        "settled": pa.bool_(),
    }
)


def pending(cursor: Cursor, limit: int, stale_before_ns: int, shard: Shard) -> list[PendingTrace]:
    due = rows(
        cursor,
        """SELECT trace_id, revision, changed_ns, has_root, size_bytes FROM store.traces
        WHERE (scored_revision <> revision OR NOT settled AND (has_root OR changed_ns < $stale))
            AND shard_hash % $count::UBIGINT = $share
        ORDER BY changed_ns, trace_id LIMIT $limit""",
        stale=stale_before_ns,
        count=shard.count,
        share=shard.number - 1,
        limit=limit,
    )
    return readable_at_once(due)


def link(cursor: Cursor, keys: Mapping[str, Collection[int]]) -> set[str]:
    pairs = [(trace_id, key) for trace_id, own in keys.items() for key in set(own)]
    if not pairs:
        return set()
    recorded = with_given(
        cursor,
        from_tuples(pairs, _KEYS),
        "SELECT trace_id, key FROM store.join_keys WHERE key IN (SELECT key FROM given)",
    )
    new = set(pairs).difference(recorded)
    if new:
        present = sessions_of(cursor, {trace_id for trace_id, _ in new})
        kept = [pair for pair in pairs if pair in new and pair[0] in present]
        append(cursor, "join_keys", from_tuples(kept, _KEYS))
        recorded += kept
    return {trace_id for trace_id, _ in recorded}


def save(cursor: Cursor, summaries: Sequence[Summary], progress: Sequence[Progress]) -> None:
    given = {trace_id for summary in summaries for trace_id in summary.session.trace_ids}
    before = sessions_of(cursor, given)
    whole = {
        summary.session.trace_id: summary
        for summary in summaries
        if all(trace_id in before for trace_id in summary.session.trace_ids)
    }
    kept = list(whole.values())
    after = {trace_id: first for first in whole for trace_id in whole[first].session.trace_ids}

    if replaced := {first for first in before.values() if first is not None}:
        rows(
            cursor,
            f"""INSERT INTO store.former_ids
            SELECT session_id, trace_id FROM store.sessions WHERE trace_id {IN_IDS}
                AND NOT list_contains($same, session_id || ' ' || trace_id)
            EXCEPT SELECT session_id, trace_id FROM store.former_ids WHERE trace_id {IN_IDS}""",
            ids=ids(replaced),
            same=[f"{s.session.session_id} {s.session.trace_id}" for s in kept] or [""],
        )
        remove_sessions(cursor, replaced, but=after)
    for name in ROW_TYPES:
        append(cursor, name, to_arrow(name, rows_of(name, kept)))

    marks: dict[str, tuple[object, ...]] = {
        trace_id: (trace_id, first, None, None) for trace_id, first in after.items()
    }
    for done in progress:
        if done.trace_id in after or done.trace_id not in given:
            first = after.get(done.trace_id)
            marks[done.trace_id] = (done.trace_id, first, done.revision, done.settled)
    if marks:
        with_given(
            cursor,
            from_tuples(list(marks.values()), _MARKS),
            """UPDATE store.traces AS old SET
                session_trace_id = coalesce(new.session_trace_id, old.session_trace_id),
                scored_revision = coalesce(new.revision, old.scored_revision),
                settled = coalesce(new.settled, old.settled)
            FROM given AS new WHERE old.trace_id = new.trace_id""",
        )


def remove_sessions(cursor: Cursor, first_traces: Collection[str], but: Collection[str]) -> None:
    """Remove the derived rows. Their traces become pending, `but` those that the caller sees to."""
    members = rows(
        cursor,
        f"DELETE FROM store.sessions WHERE trace_id {IN_IDS} RETURNING trace_ids",
        ids=ids(first_traces),
    )
    for name in ROW_TYPES.keys() - {"sessions"}:
        rows(cursor, f"DELETE FROM store.{name} WHERE trace_id {IN_IDS}", ids=ids(first_traces))
    if left := [trace_id for (own,) in members for trace_id in own if trace_id not in but]:
        rows(
            cursor,
            f"""UPDATE store.traces SET session_trace_id = NULL, scored_revision = 0
            WHERE trace_id {IN_IDS}""",
            ids=ids(left),
        )


def sessions_of(cursor: Cursor, trace_ids: Collection[str]) -> dict[str, str | None]:
    """For each trace that is stored, the first trace of its session, if it has been scored."""
    statement = f"SELECT trace_id, session_trace_id FROM store.traces WHERE trace_id {IN_IDS}"
    return dict(rows(cursor, statement, ids=ids(trace_ids)))
