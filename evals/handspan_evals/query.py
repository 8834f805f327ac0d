"""The result of a user's SQL, the same from every store."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from handspan_collector.model.rows import ROW_TYPES

if TYPE_CHECKING:
    import pyarrow as pa

    from handspan_collector.store.interface import Store


@dataclass(frozen=True)
class QueryResult:
    table: pa.Table  # its column names are distinct, so that a row can be an object
    is_cut: bool

    @property
    def columns(self) -> list[str]:
        return list(self.table.column_names)

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        columns = (map(_plain, column.to_pylist()) for column in self.table.columns)
        return list(zip(*columns, strict=True))


def run_query(store: Store, query: str, max_rows: int, seconds: float) -> QueryResult:
    table = store.sql(query, max_rows=max_rows + 1, seconds=seconds)
    kept = table.slice(0, max_rows).rename_columns(_distinct(table.column_names))
    return QueryResult(kept, table.num_rows > max_rows)


def may_read_scores(query: str) -> bool:
    """A query of raw records alone need not wait for scoring."""
    return any(view in query.lower() for view in (*ROW_TYPES, "delegations", "traces"))


def _plain(value: Any) -> Any:
    """Sums of integers arrive as decimals, and nanosecond times as pandas' own types."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        result.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return result
