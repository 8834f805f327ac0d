"""The tables of each format. A released migration never changes; a new one is appended.

ClickHouse cannot change several tables at once, so each step of a migration can be repeated, and
the format is recorded last: after a crash, the next process to connect finishes the work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from handspan_collector.errors import HandspanError
from handspan_collector.store.clickhouse.address import Address
from handspan_collector.store.clickhouse.engine import Engine
from handspan_collector.store.clickhouse.views import VIEWS


class _Table(NamedTuple):
    name: str
    columns: str
    engine: str  # of the MergeTree family, with its arguments
    order: str
    partition: str = "tuple()"
    shard: str = "cityHash64(trace_id)"


_TEXT = "String CODEC(ZSTD(3))"
_TIME = "DateTime64(6, 'UTC')"
_NAME = "LowCardinality(String)"
_MAYBE_NAME = "LowCardinality(Nullable(String))"
# `arrival` is in nanoseconds, and of two rows with one key the earlier has the higher precedence.
_ARRIVAL = """arrival UInt64 CODEC(ZSTD(1)),
    precedence UInt64 DEFAULT bitNot(arrival) CODEC(ZSTD(1))"""
_FIRST_WINS = "ReplacingMergeTree(precedence)"
# By arrival, not by the sender's clock: a past day's partition never gains a row, so it is safe
# to drop.
_ARRIVAL_DAY = "toDate(intDiv(arrival, 1000000000), 'UTC')"

_FORMAT_1 = (
    _Table("handspan_format", "format UInt32", "ReplacingMergeTree()", "format", shard="format"),
    _Table(
        "stored_scoring",
        "epoch UInt64, set_ns UInt64, version String, settings String",
        "MergeTree()",
        "epoch, set_ns",
        shard="epoch",
    ),
    _Table(
        "stored_rejected",
        "reason String, count Int64, counted_ns SimpleAggregateFunction(max, UInt64)",
        "SummingMergeTree(count)",
        "reason",
        shard="cityHash64(reason)",
    ),
    _Table(
        "stored_spans",
        f"""trace_id {_TEXT}, span_id {_TEXT}, parent_id Nullable(String) CODEC(ZSTD(3)),
        name {_TEXT}, start_ns UInt64 CODEC(ZSTD(1)), end_ns UInt64 CODEC(ZSTD(1)),
        attributes {_TEXT}, source {_TEXT}, kind Int64, status_code Int64, status_message {_TEXT},
        events {_TEXT}, links {_TEXT}, dropped_attributes Int64, dropped_events Int64,
        dropped_links Int64, trace_state {_TEXT}, flags Int64, digest UInt64, {_ARRIVAL}""",
        _FIRST_WINS,
        "trace_id, span_id",
        _ARRIVAL_DAY,
    ),
    _Table(
        "stored_logs",
        f"""trace_id {_TEXT}, span_id {_TEXT}, time_ns UInt64 CODEC(ZSTD(1)), event_name {_TEXT},
        body {_TEXT}, attributes {_TEXT}, source {_TEXT}, observed_ns UInt64 CODEC(ZSTD(1)),
        severity_number Int64, severity_text {_TEXT}, dropped_attributes Int64, flags Int64,
        digest UInt64, {_ARRIVAL}""",
        _FIRST_WINS,
        "trace_id, digest",
        _ARRIVAL_DAY,
    ),
    _Table(
        "stored_texts",
        f"trace_id {_TEXT}, hash UInt64, text {_TEXT}, {_ARRIVAL}",
        _FIRST_WINS,
        "trace_id, hash",
        _ARRIVAL_DAY,
    ),
    _Table(
        "stored_conflicts",
        f"trace_id String, span_id String, {_ARRIVAL}",
        _FIRST_WINS,
        "trace_id, span_id",
        _ARRIVAL_DAY,
    ),
    # Writes and scoring each add a row, and these merge into the trace's state.
    _Table(
        "stored_traces",
        """trace_id String,
        changes SimpleAggregateFunction(sum, UInt64),
        size_bytes SimpleAggregateFunction(sum, UInt64),
        records SimpleAggregateFunction(max, UInt64),
        first_ns SimpleAggregateFunction(min, UInt64),
        changed_ns SimpleAggregateFunction(max, UInt64),
        end_ns SimpleAggregateFunction(max, UInt64),
        has_root SimpleAggregateFunction(max, UInt8),
        own_hash SimpleAggregateFunction(max, UInt64),
        root_hash SimpleAggregateFunction(max, UInt64),
        progress SimpleAggregateFunction(max, Tuple(UInt64, UInt64, UInt8))""",
        "AggregatingMergeTree()",
        "trace_id",
    ),
    _Table(
        "stored_join_keys", "key UInt64, trace_id String", "ReplacingMergeTree()", "key, trace_id"
    ),
    # One row holds all that was derived from a session, so one insert replaces it whole.
    _Table(
        "stored_sessions",
        f"""session_id String, trace_id String, project {_NAME}, service {_MAYBE_NAME},
        environment {_MAYBE_NAME}, version {_MAYBE_NAME}, started_at {_TIME},
        trace_ids Array(String), case_id String, task Nullable(String) CODEC(ZSTD(3)),
        seconds Float64, settled Bool, spans Int64, agents Array({_NAME}), delegations Int64,
        llm_calls Int64, input_tokens Nullable(Int64), output_tokens Nullable(Int64),
        cost_usd Nullable(Float64), handoff Nullable(Float64), budget Nullable(Float64),
        contract Nullable(Float64), errors Int64, warnings Int64, notes Int64,
        rules Array({_NAME}), worst_rule {_MAYBE_NAME}, worst_severity {_MAYBE_NAME},
        worst_message Nullable(String) CODEC(ZSTD(3)), gaps Int64, crashes Array(String),
        scored_by {_NAME},
        its_agent_runs Array(Tuple(
            agent_id String, agent String, agent_path String, parent_id Nullable(String),
            depth Int64, delegated Bool, model Nullable(String), status String,
            context Nullable(String), seconds Float64, llm_calls Int64, tool_calls Int64,
            input_tokens Nullable(Int64), output_tokens Nullable(Int64),
            peak_window_tokens Nullable(Int64), cost_usd Nullable(Float64), has_contract Bool,
            budget_use Nullable(Float64), tokens_seen Nullable(Int64),
            tokens_handed_up Nullable(Int64), tool_definition_share Nullable(Float64)
        )) CODEC(ZSTD(3)),
        its_scores Array(Tuple(
            agent_id String, agent String, agent_path String, delegated Bool,
            model Nullable(String), name String, value Nullable(Float64), reason Nullable(String),
            unreliable Bool
        )) CODEC(ZSTD(3)),
        its_findings Array(Tuple(
            id String, fingerprint String, position Int64, rule String, severity String,
            tier String, agent_id String, agent String, agent_path String, span_id String,
            subject String, message String, evidence String, help String
        )) CODEC(ZSTD(3)),
        its_gaps Array(Tuple(code String, message String, help String)) CODEC(ZSTD(3)),
        former_ids Array(String), precedence UInt64, removed UInt8,
        INDEX by_trace trace_ids TYPE bloom_filter(0.001) GRANULARITY 1,
        INDEX by_id session_id TYPE bloom_filter(0.001) GRANULARITY 1,
        INDEX by_former_id former_ids TYPE bloom_filter(0.001) GRANULARITY 1""",
        "ReplacingMergeTree(precedence)",
        "started_at, trace_id",
        "toYYYYMM(started_at)",
    ),
    _Table(
        "stored_reviews",
        f"""id String, kind String, target String, value String, author String,
        created_at {_TIME}, trace_id Nullable(String), rule Nullable(String), {_ARRIVAL}""",
        _FIRST_WINS,
        "id",
        shard="cityHash64(id)",
    ),
)

TABLES = tuple(table.name for table in _FORMAT_1)

# Small granules, since a session is read by its id; and a 200 must survive a power cut.
_TABLE_SETTINGS = "index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1"


def _format_1(address: Address) -> Iterator[str]:
    for table in _FORMAT_1:
        layout = (
            f"PARTITION BY {table.partition} ORDER BY ({table.order}) SETTINGS {_TABLE_SETTINGS}"
        )
        if address.cluster is None:
            yield (
                f"CREATE TABLE IF NOT EXISTS {table.name} ({table.columns}) "
                f"ENGINE = {table.engine} {layout}"
            )
            continue
        database, cluster, local = address.database, address.cluster, f"{table.name}_local"
        family, _, arguments = table.engine.removesuffix(")").partition("(")
        path = f"'/clickhouse/tables/{{shard}}/{database}/{table.name}', '{{replica}}'"
        yield (
            f"CREATE TABLE IF NOT EXISTS `{database}`.{local} ON CLUSTER `{cluster}` "
            f"({table.columns}) ENGINE = Replicated{family}({path}{arguments and ', '}{arguments}) "
            f"{layout}"
        )
        yield (
            f"CREATE TABLE IF NOT EXISTS `{database}`.{table.name} ON CLUSTER `{cluster}` "
            f"AS `{database}`.{local} "
            f"ENGINE = Distributed('{cluster}', '{database}', '{local}', {table.shard})"
        )


# Views belong to the format here, so a release that changes one appends a migration too.
MIGRATIONS: list[Callable[[Address], Iterator[str]]] = [_format_1]


def statements(address: Address, found: int) -> Iterator[str]:
    """What brings a store from the format `found` to the current one."""
    for migration in MIGRATIONS[found:]:
        yield from migration(address)
    everywhere = f" ON CLUSTER `{address.cluster}`" if address.cluster else ""
    for name, query in VIEWS.items():
        qualified = query.replace("FROM stored_", f"FROM `{address.database}`.stored_")
        yield f"CREATE OR REPLACE VIEW `{address.database}`.{name}{everywhere} AS {qualified}"
    yield f"INSERT INTO handspan_format SELECT {len(MIGRATIONS)}"


def migrate(engine: Engine) -> None:
    listed = "SELECT name FROM system.tables WHERE database = currentDatabase()"
    names = {name for (name,) in engine.rows(listed, engine.address.timeout)}
    found = 0
    if "handspan_format" in names:
        ((found,),) = engine.rows("SELECT max(format) FROM handspan_format", engine.address.timeout)
    elif taken := names & {*VIEWS, *TABLES}:
        raise HandspanError(
            f"The database {engine.address.label} has a table {min(taken)} that is not Handspan's; "
            "name another database"
        )
    if found > len(MIGRATIONS):
        raise HandspanError(
            f"The store {engine.address.label} has format {found}, from a newer release; this one "
            f"reads up to {len(MIGRATIONS)}. Upgrade Handspan"
        )
    if found < len(MIGRATIONS):
        for statement in statements(engine.address, found):
            engine.run(statement)
