"""The user's own SQL: one SELECT over the views, read-only and bounded.

The server's read-only mode alone would still let a query read files and other databases, so the
query's syntax tree is checked first.
"""

from __future__ import annotations

import re

import pyarrow as pa
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from handspan_collector.errors import HandspanError
from handspan_collector.store.clickhouse.engine import Engine, bind
from handspan_collector.store.clickhouse.views import VIEWS
from handspan_collector.store.storable import storable

_MAX_QUERY_CHARS = 100_000
_MAX_RESULT_BYTES = 256 * 2**20
_MAX_MEMORY_BYTES = 4 * 2**30

# Every table function, and the families of functions that read or call something outside.
_REACHING_OUT = """
WITH outside AS (
    SELECT name FROM system.functions
    WHERE categories IN ('AI', 'Dictionary', 'Embedded Dictionary', 'Introspection', 'Other',
        'Machine Learning', 'Time Series') OR name ILIKE '%custom%')
SELECT lower(name) FROM system.table_functions
UNION ALL SELECT lower(name) FROM system.functions WHERE name IN outside OR alias_to IN outside"""
_HARMLESS = re.compile(
    r"numbers|values|generate_?series|bar|transform|totypename|version|(format|parse)readable\w+"
)
_NEVER = re.compile(r"file|catboost\w*|dict\w+|joinget\w*|getclienthttpheader")
_NODE = re.compile(r"\s*(\w+)(?: (.*?))?(?: \(alias .*\))?(?: \(children \d+\))?")


def run(engine: Engine, query: str, max_rows: int, seconds: float) -> pa.Table:
    if len(query) > _MAX_QUERY_CHARS:
        raise HandspanError(f"A query may have at most {_MAX_QUERY_CHARS:,} characters")
    limits = {
        "max_execution_time": seconds,
        "max_result_bytes": _MAX_RESULT_BYTES,
        "max_memory_usage": _MAX_MEMORY_BYTES,
        "distributed_product_mode": "global",
        "readonly": 2,  # 1 would refuse the settings that the driver sends with each query
    }
    with engine.private_client(seconds + engine.address.timeout, limits) as client:
        try:
            return _answer(client, storable(query), max_rows)
        except OperationalError:  # the connection, not the query
            raise
        except ClickHouseError as error:
            raise HandspanError(_reason(engine, error, seconds)) from None


def _answer(client: Client, query: str, max_rows: int) -> pa.Table:
    # As a literal, since the embedded engine would run whatever follows a semicolon.
    (statement,) = _column(client, bind("SELECT formatQuerySingleLine(%(q)s)", {"q": query}))
    if statement == "SHOW TABLES":
        return pa.table({"name": sorted(VIEWS)})
    if described := re.fullmatch(r"DESCRIBE TABLE (\w+)", statement):
        return _types(client, _checked(client, f"SELECT * FROM {described[1]}"))
    if not re.match(r"\(*(SELECT|WITH)\b", statement):
        raise HandspanError("The store is read-only: a query must be one SELECT")
    select = _checked(client, f"SELECT * FROM ({statement}) LIMIT {max(0, int(max_rows))}")
    table = client.query_arrow(select)
    # Arrow gets times of whole seconds as plain numbers.
    for index, kind in enumerate(_types(client, select)["column_type"].to_pylist()):
        if re.match(r"(Nullable\()?DateTime\b", kind) and pa.types.is_integer(table[index].type):
            times = table[index].cast(pa.int64()).cast(pa.timestamp("s", "UTC"))
            table = table.set_column(index, table.column_names[index], times)
    return table


def _checked(client: Client, select: str) -> str:
    """Each line of the tree is judged alone, so no name or literal can hide a node."""
    forbidden = set(_column(client, _REACHING_OUT))
    databases = set(_column(client, "SELECT name FROM system.databases"))
    # A FORMAT clause would be read as part of the explained query, so this comes as plain text.
    for line in client.raw_query(f"EXPLAIN AST {select}").decode(errors="replace").split("\n"):
        node = _NODE.fullmatch(line)
        kind, name = (node[1], node[2] or "") if node else ("", "")
        lowered = name.lower()
        reaches_out = lowered in forbidden or _NEVER.fullmatch(lowered)
        if kind == "Function" and reaches_out and not _HARMLESS.fullmatch(lowered):
            raise HandspanError(f"A query may read only the store's views, so not {name}()")
        if kind == "Set":
            raise HandspanError("A query may not change settings")
        qualified = "." in name and (kind == "TableIdentifier" or name.split(".")[0] in databases)
        if kind.endswith("Identifier") and qualified:
            raise HandspanError(f"A query may read only the store's views, so not {name}")
    return select


def _types(client: Client, select: str) -> pa.Table:
    described = client.query_arrow(f"DESCRIBE ({select})").select(["name", "type"])
    return described.rename_columns(["column_name", "column_type"])


def _column(client: Client, query: str) -> list[str]:
    return list(client.query_arrow(query)[0].to_pylist())


def _reason(engine: Engine, error: ClickHouseError, seconds: float) -> str:
    if "TIMEOUT_EXCEEDED" in str(error):
        return f"The query was stopped after {seconds:g} s"
    return engine.cause(error)
