"""Replacing what was derived from sessions, while other workers may be doing the same."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from handspan_collector.model.rows import ROW_TYPES, Summary
from handspan_collector.store.arrow import from_tuples, rows_of, schema_of, to_arrow
from handspan_collector.store.clickhouse import traces
from handspan_collector.store.clickhouse.engine import READ_SECONDS, Engine
from handspan_collector.store.clickhouse.views import own_columns
from handspan_collector.store.interface import Progress

_TOMBSTONES = pa.schema(
    [
        *schema_of("sessions", ["started_at", "trace_id", "trace_ids", "session_id"]),
        ("former_ids", pa.list_(pa.string())),
        ("precedence", pa.uint64()),
        ("removed", pa.uint8()),
    ]
)


class Saved(NamedTuple):
    """A session's row, without what was derived. The first two fields are its key."""

    started_at: datetime
    trace_id: str
    trace_ids: list[str]
    session_id: str
    former_ids: list[str]
    precedence: int  # the count of saves in the high 32 bits, so no clock is trusted; then spans
    removed: int

    @property
    def spans(self) -> int:
        return self.precedence & 0xFFFFFFFF


def saved_with(engine: Engine, trace_ids: Collection[str]) -> list[Saved]:
    """The sessions that hold any of these traces, and the tombstones of those that did."""
    query = f"""SELECT {", ".join(Saved._fields)} FROM stored_sessions FINAL
        WHERE hasAny(trace_ids, %(ids)s)"""
    return [Saved(*row) for row in engine.rows(query, ids=list(trace_ids))] if trace_ids else []


def save(engine: Engine, summaries: Sequence[Summary], progress: Sequence[Progress]) -> None:
    given = {trace_id for summary in summaries for trace_id in summary.session.trace_ids}
    saves = traces.saves_of(engine, given | {done.trace_id for done in progress})
    whole = {s.session.trace_id: s for s in summaries if saves.keys() >= set(s.session.trace_ids)}
    kept = list(whole.values())
    covered = {trace_id for summary in kept for trace_id in summary.session.trace_ids}

    before = saved_with(engine, given)
    replaced = [old for old in before if not old.removed]
    # Workers that save at the same moment get one generation, and the fuller session wins.
    generation = (max((old.precedence >> 32 for old in before), default=0) + 1) << 32
    keys = {(summary.session.started_at, summary.session.trace_id) for summary in kept}
    engine.insert("stored_sessions", _rows(kept, replaced, generation))
    gone = [
        old._replace(precedence=generation, removed=1) for old in replaced if old[:2] not in keys
    ]
    engine.insert("stored_sessions", from_tuples(gone, _TOMBSTONES))

    done = [p for p in progress if p.trace_id in covered or p.trace_id in saves.keys() - given]
    again = {trace_id for old in replaced for trace_id in old.trace_ids} - covered
    again |= _overwritten(kept, replaced) - {p.trace_id for p in done}
    again |= _in_two_sessions(engine, covered)
    marks = [
        traces.Mark(p.trace_id, progress=(saves[p.trace_id] + 1, p.revision, int(p.settled)))
        for p in done
    ]
    marks += [traces.Mark(trace_id, changes=1) for trace_id in traces.saves_of(engine, again)]
    traces.mark(engine, marks, READ_SECONDS)


def _overwritten(kept: Sequence[Summary], replaced: Sequence[Saved]) -> set[str]:
    """Traces of sessions that shrank: another worker had read more of them than we did."""
    spans = {summary.session.trace_id: summary.session.spans for summary in kept}
    shrunk = (old for old in replaced if spans.get(old.trace_id, old.spans) < old.spans)
    return {trace_id for old in shrunk for trace_id in old.trace_ids}


def _in_two_sessions(engine: Engine, trace_ids: Collection[str]) -> set[str]:
    """Another worker saved them just now, as part of a session with another first trace."""
    live = (row for row in saved_with(engine, trace_ids) if not row.removed)
    counts = Counter(trace_id for row in live for trace_id in row.trace_ids)
    return {trace_id for trace_id, count in counts.items() if count > 1}


def _rows(kept: Sequence[Summary], replaced: Sequence[Saved], generation: int) -> pa.Table:
    table = to_arrow("sessions", rows_of("sessions", kept))
    if not kept:
        return table
    for name in ROW_TYPES:
        if name != "sessions":
            flat = to_arrow(name, rows_of(name, kept)).select(own_columns(name))
            items = pa.StructArray.from_arrays(
                [column.combine_chunks() for column in flat.columns], flat.column_names
            )
            offsets = list(accumulate((len(getattr(s, name)) for s in kept), initial=0))
            table = table.append_column(f"its_{name}", pa.ListArray.from_arrays(offsets, items))
    ids_of: dict[str, set[str]] = defaultdict(set)
    for old in replaced:
        for trace_id in old.trace_ids:
            ids_of[trace_id].update([old.session_id, *old.former_ids])
    sessions = [summary.session for summary in kept]
    former = [
        sorted({i for t in s.trace_ids for i in ids_of[t]} - {s.session_id}) for s in sessions
    ]
    precedence = [generation | min(max(s.spans, 0), 0xFFFFFFFF) for s in sessions]
    table = table.append_column("former_ids", pa.array(former, pa.list_(pa.string())))
    return table.append_column("precedence", pa.array(precedence, pa.uint64()))
