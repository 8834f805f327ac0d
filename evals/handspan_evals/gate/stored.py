"""Read the rows of stored sessions back, for the gate."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import Any

from handspan_collector.model.rows import ROW_TYPES, Selection, SessionRow, Summary, TableName
from handspan_collector.store.interface import Shard, Store

_PARTS: tuple[TableName, ...] = ("agent_runs", "scores", "findings", "gaps")
_MOST_PENDING = 100_000


def wait_for_scoring(store: Store, seconds: float = 60) -> bool:
    """Wait until a server has scored the traces that are pending now; later ones do not count."""

    # Not by revision: a server that starts, or gets new settings, raises every trace's.
    def pending() -> set[tuple[str, int]]:
        return {(t.trace_id, t.changed_ns) for t in store.pending(_MOST_PENDING, 0, Shard())}

    deadline, awaited = time.monotonic() + seconds, pending()
    while awaited and time.monotonic() < deadline:
        time.sleep(0.2)
        awaited &= pending()
    return not awaited


def read_summaries(store: Store, selection: Selection) -> list[Summary]:
    sessions = store.table("sessions", selection).to_pylist()
    parts: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for name in _PARTS:
        rows = store.table(name, selection).to_pylist()
        # A store promises no order.
        rows.sort(key=lambda row: (row.get("position", 0), row.get("agent_id", "")))
        for row in rows:
            parts[row["trace_id"]][name].append(ROW_TYPES[name](**row))
    return [Summary(session=_session(row), **parts[row["trace_id"]]) for row in sessions]


def _session(row: dict[str, Any]) -> SessionRow:
    lists: dict[str, Any] = {k: tuple(value) for k, value in row.items() if isinstance(value, list)}
    return SessionRow(**(row | lists))
