"""The tables of each format. A released migration never changes; a new one is appended."""

from __future__ import annotations

from duckdb import DuckDBPyConnection

_TEXT = "VARCHAR USING COMPRESSION zstd"
_SESSION = """
    session_id VARCHAR, trace_id VARCHAR, project VARCHAR, service VARCHAR, environment VARCHAR,
    version VARCHAR, started_at TIMESTAMPTZ"""

# There are no keys or indexes: they cost more than the rows. `batch` only grows, so the range of
# it that `traces` keeps lets a scan skip all but a few row groups.
_FORMAT_1 = f"""
CREATE TABLE handspan_format (format INTEGER);
CREATE TABLE scoring (version VARCHAR, settings VARCHAR);
CREATE TABLE rejected (reason VARCHAR, count BIGINT);

CREATE TABLE spans (
    trace_id VARCHAR, span_id VARCHAR, parent_id VARCHAR, name VARCHAR, start_ns UBIGINT,
    end_ns UBIGINT, attributes {_TEXT}, source VARCHAR, kind BIGINT, status_code BIGINT,
    status_message VARCHAR, events {_TEXT}, links VARCHAR, dropped_attributes BIGINT,
    dropped_events BIGINT, dropped_links BIGINT, trace_state VARCHAR, flags BIGINT,
    digest UBIGINT, batch BIGINT);
CREATE TABLE logs (
    trace_id VARCHAR, span_id VARCHAR, time_ns UBIGINT, event_name VARCHAR, body {_TEXT},
    attributes {_TEXT}, source VARCHAR, observed_ns UBIGINT, severity_number BIGINT,
    severity_text VARCHAR, dropped_attributes BIGINT, flags BIGINT, digest UBIGINT, batch BIGINT);
CREATE TABLE texts (trace_id VARCHAR, hash UBIGINT, text {_TEXT}, batch BIGINT);
CREATE TABLE conflicts (trace_id VARCHAR, span_id VARCHAR, batch BIGINT);

CREATE TABLE traces (
    trace_id VARCHAR, shard_hash UBIGINT, end_ns UBIGINT, has_root BOOLEAN, has_logs BOOLEAN,
    has_conflicts BOOLEAN, size_bytes BIGINT, first_batch BIGINT, last_batch BIGINT,
    revision BIGINT, changed_ns BIGINT, scored_revision BIGINT, settled BOOLEAN,
    session_trace_id VARCHAR);
CREATE TABLE join_keys (trace_id VARCHAR, key UBIGINT);
CREATE TABLE former_ids (session_id VARCHAR, trace_id VARCHAR);

CREATE TABLE sessions ({_SESSION},
    trace_ids VARCHAR[], case_id VARCHAR, task VARCHAR, seconds DOUBLE, settled BOOLEAN,
    spans BIGINT, agents VARCHAR[], delegations BIGINT, llm_calls BIGINT, input_tokens BIGINT,
    output_tokens BIGINT, cost_usd DOUBLE, handoff DOUBLE, budget DOUBLE, contract DOUBLE,
    errors BIGINT, warnings BIGINT, notes BIGINT, rules VARCHAR[], worst_rule VARCHAR,
    worst_severity VARCHAR, worst_message VARCHAR, gaps BIGINT, crashes VARCHAR[],
    scored_by VARCHAR);
CREATE TABLE agent_runs ({_SESSION},
    agent_id VARCHAR, agent VARCHAR, agent_path VARCHAR, parent_id VARCHAR, depth BIGINT,
    delegated BOOLEAN, model VARCHAR, status VARCHAR, context VARCHAR, seconds DOUBLE,
    llm_calls BIGINT, tool_calls BIGINT, input_tokens BIGINT, output_tokens BIGINT,
    peak_window_tokens BIGINT, cost_usd DOUBLE, has_contract BOOLEAN, budget_use DOUBLE,
    tokens_seen BIGINT, tokens_handed_up BIGINT, tool_definition_share DOUBLE);
CREATE TABLE scores ({_SESSION},
    agent_id VARCHAR, agent VARCHAR, agent_path VARCHAR, delegated BOOLEAN, model VARCHAR,
    name VARCHAR, value DOUBLE, reason VARCHAR, unreliable BOOLEAN);
CREATE TABLE findings ({_SESSION},
    id VARCHAR, fingerprint VARCHAR, position BIGINT, rule VARCHAR, severity VARCHAR, tier VARCHAR,
    agent_id VARCHAR, agent VARCHAR, agent_path VARCHAR, span_id VARCHAR, subject VARCHAR,
    message {_TEXT}, evidence {_TEXT}, help VARCHAR);
CREATE TABLE gaps ({_SESSION}, code VARCHAR, message VARCHAR, help VARCHAR);

CREATE TABLE reviews (
    id VARCHAR, kind VARCHAR, target VARCHAR, value VARCHAR, author VARCHAR,
    created_at TIMESTAMPTZ, trace_id VARCHAR, rule VARCHAR);
"""

MIGRATIONS = [_FORMAT_1]


def current_format() -> int:
    return len(MIGRATIONS)


def migrate(cursor: DuckDBPyConnection, database: str, found: int) -> None:
    """Bring an attached database from the format `found` to the current one, or change nothing."""
    cursor.execute(f"USE {database}")
    cursor.begin()
    for script in MIGRATIONS[found:]:
        cursor.execute(script)
    cursor.execute("DELETE FROM handspan_format")
    cursor.execute("INSERT INTO handspan_format VALUES (?)", [current_format()])
    cursor.commit()
