"""Attribute values of any type, read as the text, number or JSON that they should have been."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from handspan_collector.model.raw import Attributes, JsonArray, Value

# What instrumentors write in place of content that is switched off.
_HIDDEN = frozenset({"<elided>", "__REDACTED__", "<REDACTED>", "<not specified>"})
_MAX_COUNT = 10**12
_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def parsed(value: Any) -> Any:
    """The object, array or string that a value holds as JSON; else the value as it is."""
    if isinstance(value, JsonArray):
        value = str(value)
    if not isinstance(value, str) or value[:40].lstrip()[:1] not in ("{", "[", '"'):
        return value
    try:
        try:
            return _decode(value)
        except ValueError:
            return json.loads(value)  # it allows NaN and lone surrogates, which Python senders emit
    except (ValueError, RecursionError):
        return value


def mapping(value: Any) -> dict[str, Any]:
    """The object that a value holds, or an empty one."""
    found = parsed(value)
    return found if isinstance(found, dict) else {}


def to_json(value: Any) -> str:
    try:
        return _encode(value).decode()
    except UnicodeEncodeError:
        return json.dumps(value, default=str, separators=(",", ":"))


def text(value: Any) -> str | None:
    if isinstance(value, str):
        return None if len(value) < 16 and value in _HIDDEN else value
    if value is None:
        return None
    return str(value) if isinstance(value, JsonArray) else to_json(value)


def label(value: Any) -> str | None:
    """A name or an id."""
    return (str(value) or None) if isinstance(value, str | int) else None


def amount(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def count(value: Any) -> int | None:
    if value is None:
        return None
    number = value if type(value) is int else amount(value)
    return int(number) if number is not None and 0 <= number < _MAX_COUNT else None


def first(attributes: Attributes, keys: tuple[str, ...]) -> Value:
    for key in keys:
        if (value := attributes.get(key)) is not None:
            return value
    return None


def dig(value: Any, *path: str | int) -> Any:
    """`value[a][b]…`, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def fields(value: Any) -> Iterator[tuple[str, Any]]:
    """Every value inside parsed JSON, outermost first, with the nearest key above it."""
    queue = [("", value)]
    for key, item in queue:
        yield key, item
        if isinstance(item, dict):
            queue += item.items()
        elif isinstance(item, list):
            queue += [(key, element) for element in item]
