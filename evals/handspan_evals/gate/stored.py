"""Read the rows of stored sessions back, for the gate."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from handspan_collector.model.rows import ROW_TYPES, Selection, SessionRow, Summary, TableName
from handspan_collector.store.interface import Store

_PARTS: tuple[TableName, ...] = ("agent_runs", "scores", "findings", "gaps")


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
