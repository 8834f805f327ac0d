"""The Arrow schemas of derived rows and reviews, which every store takes and gives."""

from __future__ import annotations

import dataclasses
import difflib
import typing
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter
from types import UnionType
from typing import Any, Literal

import pyarrow as pa

from handspan_collector.errors import HandspanError
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import ROW_TYPES, Row, Summary, TableName
from handspan_collector.store.storable import storable

_TYPES: dict[object, pa.DataType] = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: pa.timestamp("us", "UTC"),
    tuple[str, ...]: pa.list_(pa.string()),
}


def schema_of(
    name: TableName | Literal["reviews"], columns: Sequence[str] | None = None
) -> pa.Schema:
    """The schema of a table, or of some of its columns. An unknown name is an error."""
    if name != "reviews" and name not in ROW_TYPES:
        raise HandspanError(f"There is no table {name!r}; choose from {', '.join(ROW_TYPES)}")
    schema = _schema(name)
    if not columns:
        return schema
    for column in columns:
        if column not in schema.names:
            near = difflib.get_close_matches(column, schema.names, 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise HandspanError(f"The table {name} has no column {column!r}{hint}")
    return pa.schema([schema.field(column) for column in dict.fromkeys(columns)])


def to_arrow(name: TableName | Literal["reviews"], rows: Sequence[Row | ReviewEntry]) -> pa.Table:
    schema = schema_of(name)
    values = list(map(attrgetter(*schema.names), rows))
    try:
        return from_tuples(values, schema)
    except (UnicodeError, OverflowError):
        return from_tuples(storable(values, clamp=True), schema)


def rows_of(name: TableName, summaries: Sequence[Summary]) -> list[Row]:
    """The rows that these summaries have for one table."""
    if name == "sessions":
        return [summary.session for summary in summaries]
    return [row for summary in summaries for row in getattr(summary, name)]


def from_tuples(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    if not rows:
        return _empty(schema)
    columns = zip(zip(*rows, strict=True), schema.types, strict=True)
    return pa.Table.from_arrays([pa.array(values, kind) for values, kind in columns], schema=schema)


def to_tuples(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _empty(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([], schema)


@cache
def _schema(name: TableName | Literal["reviews"]) -> pa.Schema:
    row_type = ReviewEntry if name == "reviews" else ROW_TYPES[name]
    hints = typing.get_type_hints(row_type)
    return pa.schema([(f.name, _type(hints[f.name])) for f in dataclasses.fields(row_type)])


def _type(hint: object) -> pa.DataType:
    origin = typing.get_origin(hint)
    if origin is UnionType:
        return _type(typing.get_args(hint)[0])
    return pa.string() if origin is Literal else _TYPES[hint]
