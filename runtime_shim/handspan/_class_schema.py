"""The JSON Schema of a class that is used as a contract."""

from __future__ import annotations

import dataclasses
import types
import typing
from collections.abc import Collection, Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

from handspan.reports import FindingReport, TestReport

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


@lru_cache(maxsize=256)
def schema_of(shape: type) -> str | Mapping[str, Any]:
    if shape in (FindingReport, TestReport):
        return shape.__name__
    if hasattr(shape, "model_json_schema"):
        return dict(shape.model_json_schema())
    if not (dataclasses.is_dataclass(shape) or typing.is_typeddict(shape)):
        raise ValueError(f"{shape.__name__} is no dataclass, TypedDict or Pydantic model")
    definitions: dict[str, Any] = {}
    _schema(shape, definitions)
    root = definitions[_key(shape)]
    return {**root, "$defs": definitions} if "$ref" in str(root) else root


def _schema(hint: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    """A type that has no JSON form accepts any value."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(argument, definitions) for argument in arguments]}
    if origin is typing.Literal:
        return {"enum": [getattr(value, "value", value) for value in arguments]}
    if not isinstance(origin, type):
        return {}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if issubclass(origin, Enum):
        return {"enum": [member.value for member in origin]}
    if dataclasses.is_dataclass(origin) or typing.is_typeddict(origin):
        if _key(origin) not in definitions:
            definitions[_key(origin)] = {}  # it may refer to itself
            definitions[_key(origin)] = _record(origin, definitions)
        return {"$ref": f"#/$defs/{_key(origin)}"}
    items = [_schema(argument, definitions) for argument in arguments if argument is not ...]
    if issubclass(origin, Mapping):
        return {"type": "object", "additionalProperties": items[-1] if items else {}}
    if origin is tuple and arguments and ... not in arguments:
        return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
    if issubclass(origin, Collection) and origin is not bytes:
        return {"type": "array", "items": items[0] if items else {}}
    return {}


def _record(shape: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    try:
        hints = typing.get_type_hints(shape, localns={shape.__name__: shape})
    except NameError as error:
        raise ValueError(f"the types of {shape.__name__} cannot be read: {error}") from None
    if typing.is_typeddict(shape):
        required = [name for name in hints if name in shape.__required_keys__]
    else:
        fields = dataclasses.fields(shape)
        hints = {field.name: hints[field.name] for field in fields}
        required = [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
    properties = {name: _schema(hint, definitions) for name, hint in hints.items()}
    return {"type": "object", "required": required, "properties": properties}


def _key(shape: type) -> str:
    return shape.__qualname__.rpartition(">.")[2]
