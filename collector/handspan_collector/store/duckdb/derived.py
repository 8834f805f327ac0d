"""Reading the rows that scoring saved."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from handspan_collector.model.rows import Selection, TableName
from handspan_collector.store.arrow import schema_of
from handspan_collector.store.duckdb.statements import Cursor, rows, table
from handspan_collector.store.selecting import (
    CHOICES,
    SEARCHED,
    Condition,
    on_any_row,
    on_the_session,
)
from handspan_collector.store.storable import storable


def select(
    cursor: Cursor,
    name: TableName,
    selection: Selection,
    columns: Sequence[str] | None,
    limit: int | None,
) -> pa.Table:
    schema = schema_of(name, columns)
    parameters: dict[str, object] = {}
    where = _all_of(on_any_row(selection), parameters)
    if conditions := on_the_session(selection):
        where = f"{where} AND {_all_of(conditions, parameters)}"
        if name != "sessions":
            where = f"trace_id IN (SELECT trace_id FROM store.sessions WHERE {where})"
    listed = ", ".join(f'"{column}"' for column in schema.names)
    statement = f"SELECT {listed} FROM store.{name} WHERE {where}"
    if limit is not None:
        within = "" if name == "sessions" else ", rowid"
        statement += f" ORDER BY started_at DESC, trace_id{within} LIMIT {max(0, int(limit))}"
    return _with_schema(table(cursor, statement, **parameters), schema)


def resolve(cursor: Cursor, id: str, project: str | None) -> tuple[str, ...]:
    id, project = storable(id), storable(project)
    newest = "AND ($project IS NULL OR project = $project) ORDER BY started_at DESC LIMIT 1"
    statement = f"SELECT trace_ids FROM store.sessions WHERE session_id = $id {newest}"
    if found := rows(cursor, statement, id=id, project=project):
        return tuple(found[0][0])
    former = rows(cursor, "SELECT trace_id FROM store.former_ids WHERE session_id = $id", id=id)
    candidates = [id, *(trace_id for (trace_id,) in former)]
    statement = "SELECT trace_id, session_trace_id FROM store.traces WHERE trace_id IN $candidates"
    sessions = dict(rows(cursor, statement, candidates=candidates))
    if firsts := [first for first in sessions.values() if first]:
        statement = f"SELECT trace_ids FROM store.sessions WHERE trace_id IN $firsts {newest}"
        found = rows(cursor, statement, firsts=firsts, project=project)
        return tuple(found[0][0]) if found else ()
    return (id,) if id in sessions else ()


def choices(cursor: Cursor) -> dict[str, list[str]]:
    found = {}
    for key, column in CHOICES.items():
        value = column if key == column else f"unnest({column})"
        values = rows(cursor, f"SELECT DISTINCT {value} FROM store.sessions")
        found[key] = sorted(value for (value,) in values if value is not None)
    return found


def _all_of(conditions: list[Condition], parameters: dict[str, object]) -> str:
    tests = ["true"]
    for test, column, value in conditions:
        name = f"p{len(parameters)}"
        if test == "failing":
            tests.append("errors + warnings > 0")
            continue
        parameters[name] = storable(value)
        if test == "mentions":
            *plain, listed = SEARCHED
            texts = [*plain, f"array_to_string({listed}, chr(10))"]
            anywhere = " OR ".join(f"contains(lower({text}), lower(${name}))" for text in texts)
            tests.append(f"({anywhere})")
        elif test == "has":
            tests.append(f"list_contains({column}, ${name})")
        elif test == "in":
            tests.append(f"{column} IN (SELECT unnest(${name}::VARCHAR[]))")
        else:
            tests.append(f"{column} {test} ${name}")
    return " AND ".join(tests)


def _with_schema(found: pa.Table, schema: pa.Schema) -> pa.Table:
    return found if found.schema.equals(schema) else found.cast(schema)
