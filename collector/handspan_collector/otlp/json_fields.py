"""Single fields of OTLP/JSON. One of the wrong shape raises whatever Python raises for it."""

from __future__ import annotations

import base64
import re
from typing import Any, TypeAlias

from handspan_collector.model.raw import Value
from handspan_collector.otlp import records
from handspan_collector.otlp.records import InvalidRecordError, MalformedError

Json: TypeAlias = dict[str, Any]

_HEX = re.compile(r"[0-9a-fA-F]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_fields(pairs: list[Json], depth: int = 0) -> dict[str, Value]:
    return {read_string(pair, "key"): read_value(pair.get("value"), depth) for pair in pairs}


def read_value(value: Json | None, depth: int = 0) -> Value:
    if depth > records.MAX_NESTING:
        raise MalformedError(records.TOO_DEEP)
    for kind, held in () if value is None else value.items():
        if held is None:
            continue
        match kind:
            case "stringValue":
                return encodable(held)
            case "intValue":
                # JavaScript sends any whole number this way, however large.
                number = _integer(held)
                return number if -(2**63) <= number < 2**63 else float(number)
            case "doubleValue":
                return float(held)
            case "boolValue":
                return (False, True, "false", "true").index(held) % 2 == 1
            case "bytesValue":
                return _base64(held)
            case "arrayValue":
                return [read_value(item, depth + 1) for item in read_list(held, "values")]
            case "kvlistValue":
                return read_fields(read_list(held, "values"), depth + 1)
    return None


def read_list(owner: Json, key: str) -> list[Any]:
    items = owner.get(key)
    if items is None or isinstance(items, list):
        return items or []
    raise TypeError(key)


def read_string(owner: Json, key: str) -> str:
    text = owner.get(key)
    return "" if text is None else encodable(text)


def encodable(text: str) -> str:
    """A sender that cuts UTF-16 text can leave half a pair, which no store can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _integer(value: Any) -> int:
    try:
        number = int(value)
    except ValueError:
        number = int(value := float(value))  # "1e3" and "40.0"
    if isinstance(value, float) and number != value:
        raise ValueError(value)
    return number


def read_count(owner: Json, key: str, limit: int = 2**32) -> int:
    if not 0 <= (number := _integer(owner.get(key) or 0)) < limit:
        raise ValueError(key)
    return number


def read_time(owner: Json, key: str) -> int:
    if (nanoseconds := read_count(owner, key, 2**64)) > records.MAX_TIME_NS:
        raise InvalidRecordError(records.BAD_TIME)
    return nanoseconds


def read_enum(owner: Json, key: str, names: tuple[str, ...]) -> int:
    value = owner.get(key) or 0
    if isinstance(value, str) and not value.isdigit():
        return names.index(value.upper().rpartition("_")[2])
    if not -(2**31) <= (number := _integer(value)) < 2**31:
        raise ValueError(key)
    return number


def read_id(owner: Json, key: str, size: int) -> str | None:
    """Lower-case hex; empty if absent or zero; None if it is no id of this size."""
    text: str = owner.get(key) or ""
    if text and not (len(text) == 2 * size and _HEX.fullmatch(text)):
        try:
            text = _base64(text).hex()
        except ValueError:
            return None
        if len(text) != 2 * size:
            return None
    return text.lower() if text.strip("0") else ""


def _base64(text: str) -> bytes:
    bare = text.rstrip("=")
    return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)


def camel_case(value: Any) -> Any:
    if isinstance(value, list):
        return [camel_case(item) for item in value]
    if isinstance(value, dict):
        return {
            re.sub(r"_(.)", lambda match: match[1].upper(), key): camel_case(item)
            for key, item in value.items()
        }
    return value
