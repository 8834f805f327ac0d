"""The `schema` of a contract: a built-in name, a JSON file, or a table."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from handspan.contracts import SCHEMAS, SchemaError, check_schema
from handspan_collector.errors import HandspanError
from handspan_evals.settings.files import locate, read_text
from handspan_evals.settings.names import suggest


def resolve_schema(given: str | dict[str, Any], folder: Path) -> str | dict[str, Any]:
    if isinstance(given, str) and given in SCHEMAS:
        return given
    schema = _read(given, folder) if isinstance(given, str) else given
    try:
        check_schema(schema)
    except SchemaError as error:
        raise HandspanError(str(error)) from None
    return schema


def _read(name: str, folder: Path) -> dict[str, Any]:
    path = locate(name, folder)
    if not path.suffix and not path.is_file():
        raise HandspanError(f"{name!r} is no built-in contract or file; {suggest(name, SCHEMAS)}")
    try:
        schema = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise HandspanError(f"{path} is not JSON: {error}") from None
    if not isinstance(schema, dict):
        raise HandspanError(f"{path} is not a JSON Schema: it must hold an object")
    return schema
