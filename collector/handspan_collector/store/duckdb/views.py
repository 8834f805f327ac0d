"""The views that users query. They are made anew in memory, so they are no part of the format."""

from __future__ import annotations

from collections.abc import Callable

import msgspec
import pyarrow as pa
from duckdb import DuckDBPyConnection, sqltypes
from duckdb.func import PythonUDFType

from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import ROW_TYPES
from handspan_collector.store.duckdb.whereabouts import Whereabouts
from handspan_collector.store.unpacking import unpack_events, unpack_links, unpackers_for
from handspan_collector.store.values import Unpacker, readable

MOST_BYTES = 256 * 2**20  # of text in one result, or in one step on the way to it
TOO_MUCH_TEXT = (
    f"The query needs more than {MOST_BYTES >> 20} MiB of text at once. Add a LIMIT, or use "
    "short_attributes or the view texts in place of attributes"
)

_PROJECT = """coalesce(source ->> '$.resource."service.namespace"', 'default') AS project"""
_SERVICE = """source ->> '$.resource."service.name"' AS service"""


def _time(nanoseconds: str) -> str:
    return f"make_timestamptz(({nanoseconds} // 1000)::BIGINT)"


def _whole(column: str) -> str:
    """Only a value with a tag inside it needs Python."""
    return f"""CASE WHEN contains({column}[2:], '{{"')
        THEN handspan_unpack('attributes', trace_id, {column}) ELSE {column} END::JSON"""


def _whole_list(column: str) -> str:
    return f"""CASE WHEN {column} = '' THEN '[]'
        ELSE handspan_unpack('{column}', trace_id, {column}) END::JSON"""


def _score(name: str) -> str:
    return f"max(value) FILTER (name = '{name}') AS {name}"


VIEWS = {
    **{name: f"SELECT * FROM store.{name}" for name in (*ROW_TYPES, "reviews")},
    "spans": f"""
        SELECT trace_id, span_id, parent_id, name, {_PROJECT}, {_SERVICE},
            {_time("start_ns")} AS started_at, (end_ns::HUGEINT - start_ns) / 1e9 AS seconds,
            CASE status_code WHEN 1 THEN 'ok' WHEN 2 THEN 'error' ELSE 'unset' END AS status,
            status_message,
            coalesce(['internal', 'server', 'client', 'producer', 'consumer'][
                if(kind > 0, kind, NULL)], 'unspecified') AS kind,
            {_whole("attributes")} AS attributes, spans.attributes::JSON AS short_attributes,
            {_whole_list("events")} AS events, {_whole_list("links")} AS links,
            source -> 'resource' AS resource, source ->> 'scope_name' AS scope, start_ns, end_ns
        FROM store.spans""",
    "logs": f"""
        SELECT nullif(trace_id, '') AS trace_id, nullif(span_id, '') AS span_id, event_name,
            {_PROJECT}, {_SERVICE}, {_time("if(time_ns > 0, time_ns, observed_ns)")} AS logged_at,
            severity_number, severity_text,
            CASE WHEN contains(body, '{{"')
                THEN handspan_unpack('body', trace_id, body) ELSE body END::JSON AS body,
            {_whole("attributes")} AS attributes, logs.attributes::JSON AS short_attributes,
            source -> 'resource' AS resource, source ->> 'scope_name' AS scope, time_ns
        FROM store.logs""",
    "texts": "SELECT trace_id, hash, text FROM store.texts",
    "traces": """
        SELECT traces.trace_id, sessions.session_id, session_trace_id,
            scored_revision <> revision AS pending
        FROM store.traces LEFT JOIN store.sessions ON sessions.trace_id = session_trace_id""",
    "delegations": f"""
        SELECT child.* EXCLUDE (delegated), parent.agent AS parent, handoff, budget, contract,
            coalesce(rules, []) AS rules
        FROM store.agent_runs AS child
        LEFT JOIN store.agent_runs AS parent
            ON parent.trace_id = child.trace_id AND parent.agent_id = child.parent_id
        LEFT JOIN (
            SELECT trace_id, agent_id, {_score("handoff")}, {_score("budget")}, {_score("contract")}
            FROM store.scores GROUP BY ALL
        ) AS scored ON scored.trace_id = child.trace_id AND scored.agent_id = child.agent_id
        LEFT JOIN (
            SELECT trace_id, agent_id, list_sort(list(DISTINCT rule)) AS rules
            FROM store.findings GROUP BY ALL
        ) AS found ON found.trace_id = child.trace_id AND found.agent_id = child.agent_id
        WHERE child.delegated""",
}


def create_views(engine: DuckDBPyConnection) -> None:
    """Unpacking is a function, not a join, so that only the rows and columns asked for pay."""
    engine.create_function(
        "handspan_unpack",
        _unpacking_with(engine),
        [sqltypes.VARCHAR] * 3,
        sqltypes.VARCHAR,
        type=PythonUDFType.ARROW,
    )
    engine.execute(";".join(f"CREATE VIEW {name} AS {query}" for name, query in VIEWS.items()))


def _unpacking_with(engine: DuckDBPyConnection) -> Callable[..., pa.Array]:
    def unpack(columns: pa.Array, trace_ids: pa.Array, values: pa.Array) -> pa.Array:
        traces = trace_ids.to_pylist()
        with engine.cursor() as cursor:
            texts = Whereabouts(cursor, set(traces) - {""}).table("texts")
        unpackers = unpackers_for(texts)
        whole, size = [], 0
        for column, trace_id, value in zip(
            columns.to_pylist(), traces, values.to_pylist(), strict=True
        ):
            whole.append(msgspec.json.encode(_readable(column, value, unpackers[trace_id])))
            size += len(whole[-1])
            if size > MOST_BYTES:
                raise HandspanError(TOO_MUCH_TEXT)
        return pa.array(whole, pa.string())

    return unpack


def _readable(column: str, packed: str, unpacker: Unpacker) -> object:
    if column == "events":
        return [
            {"name": e.name, "time_ns": e.time_ns, "attributes": readable(dict(e.attributes))}
            for e in unpack_events(packed, unpacker)
        ]
    if column == "links":
        return [
            {
                "trace_id": k.trace_id,
                "span_id": k.span_id,
                "attributes": readable(dict(k.attributes)),
            }
            for k in unpack_links(packed, unpacker)
        ]
    value = msgspec.json.decode(packed)
    return readable(unpacker.value(value) if column == "body" else unpacker.attributes(value))
