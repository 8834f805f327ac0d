"""Any value as JSON data, copied so that the caller may go on changing the original."""

from __future__ import annotations

import dataclasses
import json
import math
import os
from collections.abc import Mapping
from datetime import date, time
from enum import Enum
from typing import Any

from handspan.reports import Finding

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def plain(value: object) -> Any:
    """Never raises, and never consumes an iterator. What has no JSON form becomes its repr."""
    try:
        return _copy(value)
    except Exception:  # a cycle, or an object whose own methods fail
        return _describe(value)


def as_text(data: Any) -> str:
    """Plain data as a model would be given it."""
    return data if isinstance(data, str) else to_json(data)


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {
            key if type(key) is str else str(key): item if type(item) is str else _copy(item)
            for key, item in value.items()
        }
    if kind is str or value is None or kind is int or kind is bool:
        return value
    if kind is list or kind is tuple:
        return [_copy(item) for item in value]
    return _copy_object(value)


def _copy_object(value: Any) -> Any:
    if isinstance(value, Enum):
        return _copy(value.value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json", by_alias=True, warnings=False)
    if isinstance(value, Finding):
        return _copy({name: item for name, item in vars(value).items() if item is not None})
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {
            field.name: _copy(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, Mapping):
        return _copy(dict(value))
    if isinstance(value, list | tuple):
        return _copy(list(value))
    if isinstance(value, set | frozenset):
        return sorted(map(_copy, value), key=str)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, str) else _describe(value)


def _describe(value: object) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
