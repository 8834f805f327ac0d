"""Small helpers for running statements."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
from duckdb import DuckDBPyConnection

from handspan_collector.store.storable import storable

if TYPE_CHECKING:
    import pyarrow as pa

Cursor: TypeAlias = DuckDBPyConnection

# With `ids(...)` as the parameter `$ids`. JSON binds many times faster than a list.
IN_IDS = """IN (SELECT unnest(from_json($ids, '["VARCHAR"]')))"""


def ids(values: Collection[str]) -> str:
    try:
        return msgspec.json.encode(list(values)).decode()
    except UnicodeError:
        return ids(storable(list(values)))


def rows(cursor: Cursor, statement: str, /, **parameters: object) -> list[tuple[Any, ...]]:
    return cursor.execute(statement, parameters).fetchall()


def table(cursor: Cursor, statement: str, /, **parameters: object) -> pa.Table:
    return cursor.sql(statement, params=parameters).to_arrow_table()


def with_given(
    cursor: Cursor, given: pa.Table, statement: str, /, **parameters: object
) -> list[tuple[Any, ...]]:
    """Run a statement that reads an Arrow table under the name `given`."""
    cursor.register("given", given)
    return rows(cursor, statement, **parameters)


def append(cursor: Cursor, name: str, given: pa.Table) -> None:
    """The columns must be in the table's order."""
    if given.num_rows:
        cursor.from_arrow(given.__arrow_c_stream__()).insert_into(f"store.main.{name}")
