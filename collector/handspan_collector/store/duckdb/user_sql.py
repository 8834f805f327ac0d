"""The user's own SQL: one query that reads the views, bounded in time, rows and bytes.

Each guard backs up the others: the parse tree is checked, the transaction is read-only, and the
engine has its settings locked and no access to files.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import duckdb
import msgspec
import pyarrow as pa

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError
from handspan_collector.store.duckdb.faults import ends_the_engine
from handspan_collector.store.duckdb.statements import Cursor, rows
from handspan_collector.store.duckdb.views import MOST_BYTES, TOO_MUCH_TEXT, VIEWS
from handspan_collector.store.storable import storable

_LONGEST_QUERY = 100_000
_MOST_SECONDS = 600
_READ_ONLY = (
    "Only one query that reads is allowed: SELECT, WITH, DESCRIBE, SUMMARIZE or SHOW TABLES"
)
_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"generate_series", "json_each", "json_tree", "range", "unnest"}
# Functions that run a query given as text, or that act rather than compute.
_FORBIDDEN_FUNCTIONS = re.compile(
    "json_.*serialize.*|write_log|sleep.*|pg_sleep|getenv|handspan_.*"
)
_SIZE_ARGUMENTS = {
    **dict.fromkeys(("range", "generate_series"), slice(0, 2)),
    **dict.fromkeys(("repeat", "lpad", "rpad", "list_resize", "array_resize"), slice(1, 2)),
}


def run(cursor: Cursor, query: str, max_rows: int, seconds: float) -> pa.Table:
    query = storable(query)
    seconds = min(seconds, _MOST_SECONDS)
    try:
        _check(cursor, query)
        cursor.execute(f"SET max_execution_time = {max(1, round(seconds * 1000))}")
        cursor.execute("BEGIN READ ONLY")
        return _collect(cursor.sql(query).limit(max_rows).to_arrow_reader(256))
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if ends_the_engine(error):
            raise
        raise HandspanError(_explain(str(error), seconds)) from None


def _collect(reader: pa.RecordBatchReader) -> pa.Table:
    batches, size = [], 0
    with reader:
        for batch in reader:
            batches.append(batch)
            size += batch.nbytes
            if size > MOST_BYTES:
                raise HandspanError(TOO_MUCH_TEXT)
        return pa.Table.from_batches(batches, reader.schema)


def _check(cursor: Cursor, query: str) -> None:
    if len(query) > _LONGEST_QUERY:
        raise HandspanError(f"The query is longer than {_LONGEST_QUERY:,} characters")
    if "\0" in query:
        raise HandspanError("The query holds a NUL character")
    ((serialized,),) = rows(cursor, "SELECT json_serialize_sql($query::VARCHAR)", query=query)
    try:
        tree = msgspec.json.decode(serialized)
    except RecursionError:
        raise HandspanError("The query is nested too deeply") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise HandspanError(f"The query is not valid SQL: {plain(tree['error_message'], 300)}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise HandspanError(_READ_ONLY)
    nodes = list(_nodes(tree))
    own_names = {
        entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())
    }
    streamed = {id(node["function"]) for node in nodes if node.get("type") == "TABLE_FUNCTION"}
    for node in nodes:
        _check_node(node, own_names)
        if _is_sized(node) and id(node) not in streamed:
            _check_size(node)


def _check_node(node: dict[str, Any], own_names: set[str]) -> None:
    kind = node.get("type")
    if not isinstance(kind, str):
        return
    if kind.endswith("_NODE") and kind not in _QUERY_NODES:
        raise HandspanError(_READ_ONLY)
    if kind == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "").lower()
        if name not in _TABLE_FUNCTIONS:
            raise HandspanError(
                f"The table function {plain(name, 60)} is not allowed: a query reads no files. "
                f"These are: {', '.join(sorted(_TABLE_FUNCTIONS))}"
            )
    elif kind == "FUNCTION" and _FORBIDDEN_FUNCTIONS.fullmatch(node["function_name"].lower()):
        raise HandspanError(f"The function {plain(node['function_name'], 60)} is not allowed")
    elif kind == "BASE_TABLE":
        name = ".".join(node["qualified_name"]["path"]).lower()
        # DuckDB reads a name with a dot in it as a file, even where a WITH elsewhere has that name.
        if name not in VIEWS and (name not in own_names or "." in name):
            raise HandspanError(
                f"There is no view {plain(name, 60)}. These are: {', '.join(sorted(VIEWS))}"
            )


def _is_sized(node: dict[str, Any]) -> bool:
    return node.get("type") == "FUNCTION" and node["function_name"].lower() in _SIZE_ARGUMENTS


def _check_size(call: dict[str, Any]) -> None:
    """DuckDB neither counts the memory of one value nor stops while it makes it."""
    name = call["function_name"].lower()
    for argument in call["arguments"][_SIZE_ARGUMENTS[name]]:
        literal = argument["expression"].get("literal", {})
        small = literal.get("kind") == "INTEGER" and re.fullmatch(r"-?\d{1,4}", literal["text"])
        if not small or any(map(_is_sized, _nodes(call["arguments"]))):
            raise HandspanError(f"The size given to {name} must be a plain number under 10,000")


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    stack = [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, dict):
            yield node
            stack.extend(node.values())
        elif isinstance(node, list):
            stack.extend(node)


def _explain(message: str, seconds: float) -> str:
    if TOO_MUCH_TEXT in message:
        return TOO_MUCH_TEXT
    if re.match(r".{0,40}(interrupt|maximum execution time)", message, re.IGNORECASE):
        return (
            f"The query ran for more than {seconds:g} s. Narrow it; over many spans, "
            "short_attributes and the view texts are much faster than attributes"
        )
    cause = re.split(r"\nLINE \d|Possible solutions", message)[0]
    return f"The query failed: {plain(cause, 500)}"
