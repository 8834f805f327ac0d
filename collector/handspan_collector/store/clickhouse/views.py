"""The views that users query, and the SQL for the state that rows merge into."""

from __future__ import annotations

from dataclasses import fields

from handspan_collector.model.rows import ROW_TYPES, Row, TableName
from handspan_collector.store.arrow import schema_of

SHARED_COLUMNS = tuple(field.name for field in fields(Row))
LIVE_SESSIONS = "FROM stored_sessions FINAL WHERE NOT removed"

# New settings raise the epoch, and so the revision of every trace at once.
TRACE_STATES = """
    SELECT trace_id, changed_ns, has_root, end_ns, size_bytes, first_ns,
        if(has_root, root_hash, own_hash) AS shard_hash,
        changes + bitShiftLeft(assumeNotNull((SELECT max(epoch) FROM stored_scoring)), 32)
            AS revision,
        progress.1 AS saves, progress.2 AS scored_revision, progress.3 AS settled
    FROM stored_traces FINAL WHERE changes > 0"""


def derived_rows(name: TableName, columns: list[str], condition: str = "true") -> str:
    """The rows of a derived table, of the sessions that meet the condition."""
    if name == "sessions":
        return f"SELECT {', '.join(columns)} {LIVE_SESSIONS} AND {condition}"
    own = [column for column in columns if column not in SHARED_COLUMNS] or [own_columns(name)[0]]
    arrays = ", ".join(f"its_{name}.{column} AS all_{column}" for column in own)
    joined = ", ".join(f"all_{column} AS {column}" for column in own)
    return f"""SELECT {", ".join(columns)}
        FROM (SELECT {", ".join(SHARED_COLUMNS)}, {arrays} {LIVE_SESSIONS} AND {condition})
        ARRAY JOIN {joined}"""


def own_columns(name: TableName) -> list[str]:
    return [column for column in schema_of(name).names if column not in SHARED_COLUMNS]


def _resource(key: str) -> str:
    return f"nullIf(JSONExtractString(source, 'resource', '{key}'), '')"


def _time(nanoseconds: str) -> str:
    return f"fromUnixTimestamp64Micro(toInt64(intDiv({nanoseconds}, 1000)), 'UTC')"


def _score(name: str) -> str:
    mine = f"s.agent_id = run.agent_id AND s.name = '{name}'"
    return f"arrayFirst(s -> {mine}, its_scores).value AS {name}"


_SENDER = f"""coalesce({_resource("service.namespace")}, 'default') AS project,
    {_resource("service.name")} AS service"""
_SOURCE = """JSONExtractRaw(source, 'resource') AS resource,
    JSONExtractString(source, 'scope_name') AS scope"""
_RUN_COLUMNS = ", ".join(f"run.{c} AS {c}" for c in own_columns("agent_runs") if c != "delegated")

VIEWS = {
    **{str(name): derived_rows(name, schema_of(name).names) for name in ROW_TYPES},
    "reviews": f"SELECT {', '.join(schema_of('reviews').names)} FROM stored_reviews FINAL",
    "spans": f"""
        SELECT trace_id, span_id, parent_id, name, {_SENDER}, {_time("start_ns")} AS started_at,
            (toInt128(end_ns) - start_ns) / 1e9 AS seconds,
            multiIf(status_code = 1, 'ok', status_code = 2, 'error', 'unset') AS status,
            status_message,
            transform(s.kind, [1, 2, 3, 4, 5],
                ['internal', 'server', 'client', 'producer', 'consumer'], 'unspecified') AS kind,
            attributes AS short_attributes, {_SOURCE}, start_ns, end_ns
        FROM stored_spans AS s FINAL""",
    "logs": f"""
        SELECT nullIf(l.trace_id, '') AS trace_id, nullIf(l.span_id, '') AS span_id, event_name,
            {_SENDER}, {_time("if(time_ns > 0, time_ns, observed_ns)")} AS logged_at,
            severity_number, severity_text, attributes AS short_attributes, {_SOURCE}, time_ns
        FROM stored_logs AS l FINAL""",
    "texts": "SELECT trace_id, hash, text FROM stored_texts FINAL",
    "traces": f"""
        SELECT state.trace_id AS trace_id, nullIf(id, '') AS session_id,
            nullIf(first, '') AS session_trace_id, toBool(scored_revision != revision) AS pending
        FROM ({TRACE_STATES}) AS state
        LEFT JOIN (
            SELECT session_id AS id, trace_id AS first, arrayJoin(trace_ids) AS member
            {LIVE_SESSIONS}
        ) AS scored ON member = state.trace_id""",
    "delegations": f"""
        SELECT {", ".join(SHARED_COLUMNS)}, {_RUN_COLUMNS},
            arrayFirst(r -> r.agent_id = run.parent_id, its_agent_runs).agent AS parent,
            {_score("handoff")}, {_score("budget")}, {_score("contract")},
            arraySort(arrayDistinct(arrayMap(f -> f.rule,
                arrayFilter(f -> f.agent_id = run.agent_id, its_findings)))) AS rules
        FROM (
            SELECT {", ".join(SHARED_COLUMNS)}, its_agent_runs, its_scores, its_findings
            {LIVE_SESSIONS})
        ARRAY JOIN its_agent_runs AS run WHERE run.delegated""",
}
