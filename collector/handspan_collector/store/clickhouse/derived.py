"""Reading the rows that scoring saved."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from handspan_collector.model.rows import Selection, TableName
from handspan_collector.store.arrow import schema_of
from handspan_collector.store.clickhouse import traces
from handspan_collector.store.clickhouse.engine import Engine, bind
from handspan_collector.store.clickhouse.views import LIVE_SESSIONS, derived_rows
from handspan_collector.store.epoch import microseconds
from handspan_collector.store.selecting import (
    CHOICES,
    SEARCHED,
    Condition,
    on_any_row,
    on_the_session,
)
from handspan_collector.store.storable import storable

_NEWEST_FIRST = "ORDER BY started_at DESC, trace_id"


def select(
    engine: Engine,
    name: TableName,
    selection: Selection,
    columns: Sequence[str] | None,
    limit: int | None,
) -> pa.Table:
    schema = schema_of(name, columns)
    conditions = map(_sql, (*on_any_row(selection), *on_the_session(selection)))
    query = derived_rows(name, schema.names, " AND ".join(["true", *conditions]))
    if limit is not None:
        query += f" {_NEWEST_FIRST} LIMIT {max(0, int(limit))}"
    return engine.table(query).cast(schema)


def resolve(engine: Engine, id: str, project: str | None) -> tuple[str, ...]:
    id, project = storable(id), storable(project)
    found = engine.rows(
        f"""SELECT trace_ids, project {LIVE_SESSIONS}
            AND (session_id = %(id)s OR has(trace_ids, %(id)s) OR has(former_ids, %(id)s))
        ORDER BY session_id = %(id)s DESC, started_at DESC""",
        id=id,
    )
    if not found:
        return tuple(traces.saves_of(engine, [id]))
    return next((tuple(ids) for ids, its_project in found if project in (None, its_project)), ())


def choices(engine: Engine) -> dict[str, list[str]]:
    distinct = (
        f"groupUniqArray({column})" if key == column else f"groupUniqArrayArray({column})"
        for key, column in CHOICES.items()
    )
    (values,) = engine.rows(f"SELECT {', '.join(distinct)} {LIVE_SESSIONS}")
    return dict(zip(CHOICES, map(sorted, values), strict=True))


def _sql(condition: Condition) -> str:
    test, column, value = condition
    if isinstance(value, datetime):
        return f"{column} {test} fromUnixTimestamp64Micro(toInt64({microseconds(value)}), 'UTC')"
    literal = bind("%(value)s", {"value": storable(value)})
    match test:
        case "failing":
            return "errors + warnings > 0"
        case "mentions":
            *plain, listed = SEARCHED
            texts = [
                *(f"ifNull({name}, '')" for name in plain),
                f"arrayStringConcat({listed}, '\\n')",
            ]
            tests = (f"positionCaseInsensitiveUTF8({text}, {literal}) > 0" for text in texts)
            return f"({' OR '.join(tests)})"
        case "has":
            return f"has({column}, {literal})"
        case "in":  # the first test is for the index
            return f"hasAny(trace_ids, {literal}) AND {column} IN {literal}" if value else "false"
    return f"{column} {test} {literal}"
