"""Reading the records of some traces, from the only part of each table that can hold them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pyarrow as pa

from handspan_collector.store.arrow import from_tuples
from handspan_collector.store.duckdb.statements import IN_IDS, Cursor, ids, rows, table
from handspan_collector.store.packing import SCHEMAS, Packed, Stored
from handspan_collector.store.storable import storable


class Whereabouts:
    """The range of batches that these traces arrived in."""

    def __init__(self, cursor: Cursor, trace_ids: Collection[str]) -> None:
        self._cursor = cursor
        self._trace_ids = trace_ids
        self._match, self._ids = IN_IDS, ids(trace_ids)
        if len(trace_ids) == 1:
            self._match, self._ids = "= $ids", storable(next(iter(trace_ids)))
        ((self.first, self._last, logs, conflicts),) = rows(
            cursor,
            f"""SELECT min(first_batch), max(last_batch), bool_or(has_logs), bool_or(has_conflicts)
            FROM store.traces WHERE trace_id {self._match}""",
            ids=self._ids,
        )
        found = self.first is not None
        self._holds = {"spans": found, "logs": logs, "texts": found, "conflicts": conflicts}
        if "" in trace_ids:
            self.first, self._last, self._holds["logs"] = 0, 2**63 - 1, True

    def packed(self) -> Packed:
        return Packed(*map(self.table, SCHEMAS))

    def table(self, name: str) -> pa.Table:
        if not self._holds[name]:
            return from_tuples([], SCHEMAS[name])
        # A plain scan keeps the order of arrival; a join with the ids might not.
        order = " ORDER BY rowid" if self._match == IN_IDS and name != "texts" else ""
        statement = self._select(name, ", ".join(SCHEMAS[name].names)) + order
        return table(self._cursor, statement, ids=self._ids)

    def stored(self) -> dict[str, Stored]:
        stored = {trace_id: Stored() for trace_id in self._trace_ids}
        for trace_id, span_id, digest in self._rows("spans", "span_id, digest"):
            stored[trace_id].spans[span_id] = digest
        for trace_id, digest in self._rows("logs", "digest"):
            stored[trace_id].logs.add(digest)
        for trace_id, digest in self._rows("texts", "hash"):
            stored[trace_id].texts.add(digest)
        for trace_id, span_id in self._rows("conflicts", "span_id"):
            stored[trace_id].conflicts.add(span_id)
        return stored

    def _rows(self, name: str, columns: str) -> list[tuple[Any, ...]]:
        if not self._holds[name]:
            return []
        return rows(self._cursor, self._select(name, f"trace_id, {columns}"), ids=self._ids)

    def _select(self, name: str, columns: str) -> str:
        return f"""SELECT {columns} FROM store.{name}
            WHERE batch BETWEEN {self.first} AND {self._last} AND trace_id {self._match}"""
