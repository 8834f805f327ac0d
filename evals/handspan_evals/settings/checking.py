"""Turn a TOML table into a typed section, or say in the file's own terms what is wrong."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect as types

from handspan_collector.errors import HandspanError
from handspan_evals.settings.names import RuleName, suggest

T = TypeVar("T")
Key = tuple[str | int, ...]

_TOML_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
    "date": "a date",
}
_GOT_WORDS = _TOML_WORDS | {"int": "a number", "float": "a fraction", "str": "text"}
_RECORDS = (types.StructType, types.DataclassType)


def convert(data: Any, kind: type[T], at: Key = ()) -> T:
    for key, value, info in _walk(data, types.type_info(kind), at):
        _check(value, info, key)
    result: T = _convert(data, kind, at)
    return result


def rule_names(data: Any, kind: type) -> Iterator[tuple[Key, str]]:
    """Each `RuleName` in the data, after the key that holds it."""
    marked = types.type_info(RuleName)
    for key, value, info in _walk(data, types.type_info(kind), ()):
        if marked in (info, *getattr(info, "types", ())):
            yield key, value


def problem(at: Key, message: str) -> HandspanError:
    return HandspanError(f"{dotted(at)}: {message}" if at else message)


def dotted(at: Key) -> str:
    """A key as TOML writes it."""
    parts = (
        f"[{part + 1}]"
        if isinstance(part, int)
        else "." + (part if re.fullmatch(r"[\w-]+", part, re.ASCII) else f'"{part}"')
        for part in at
    )
    return "".join(parts).removeprefix(".")


def _walk(data: Any, info: types.Type, at: Key) -> Iterator[tuple[Key, Any, types.Type]]:
    """Each value and table key with its type, innermost first. An unknown key raises."""
    for option in _options(info):
        if isinstance(data, dict) and isinstance(option, _RECORDS):
            fields = {field.encode_name: field.type for field in option.fields}
            for key, value in data.items():
                if key not in fields:
                    raise problem((*at, key), f"unknown key; {_advice(key, value, fields, at)}")
                yield from _walk(value, fields[key], (*at, key))
        elif isinstance(data, dict) and isinstance(option, types.DictType):
            for key, value in data.items():
                yield at, key, option.key_type
                yield from _walk(value, option.value_type, (*at, key))
        elif isinstance(data, list) and isinstance(option, types.CollectionType):
            for position, item in enumerate(data):
                yield from _walk(item, option.item_type, (*at, position))
    yield at, data, info


def _check(data: Any, info: types.Type, at: Key) -> None:
    """Check one value where it stands, since msgspec's messages leave out the keys of tables."""
    if isinstance(data, float) and not math.isfinite(data):
        raise problem(at, f"{data} is not allowed; leave the key out for no limit")
    for option in _options(info):
        if isinstance(option, types.LiteralType) and data not in option.values:
            advice = suggest(str(data), map(str, option.values))
            raise problem(at, f"unknown value {data!r}; {advice}")
        if isinstance(option, _RECORDS):
            _convert(data, option.cls, at)
        elif isinstance(option, types.FloatType) and not isinstance(info, types.UnionType):
            _convert(data, Annotated[float, msgspec.Meta(ge=option.ge, le=option.le)], at)
        elif isinstance(option, types.DictType) and not isinstance(info, types.UnionType):
            _convert(data, dict, at)


def _convert(data: Any, kind: Any, at: Key) -> Any:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        inner = re.search(r" - at `\$\.([\w.]+)", str(error))
        raise problem(
            (*at, *(inner[1].split(".") if inner else ())), _in_toml_words(error)
        ) from None


def _advice(key: str, value: Any, fields: dict[str, types.Type], at: Key) -> str:
    if key == "api_key":
        return "settings are stored, so name the key's environment variable in api_key_env"
    if key == "plugins":
        return "plugins goes at the top of the file, before any [section]"
    for name, info in fields.items():
        for option in _options(info):
            if isinstance(option, _RECORDS) and any(f.encode_name == key for f in option.fields):
                return f"did you mean {name}.{key}?"
    advice = suggest(key, fields)
    if isinstance(value, dict) and len(at) == 2 and advice.startswith("choose"):
        return f'a name with a dot needs quotes, as in [{at[0]}."{at[1]}.{key}"]; or {advice}'
    return advice


def _options(info: types.Type) -> Iterator[types.Type]:
    if isinstance(info, types.Metadata):
        yield from _options(info.type)
    elif isinstance(info, types.UnionType):
        for member in info.types:
            yield from _options(member)
    else:
        yield info


def _in_toml_words(error: msgspec.ValidationError) -> str:
    message = str(error).partition(" - at `")[0]
    if missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        return f"{missing[1]} is missing"
    if expected := re.fullmatch(r"Expected `(.*?)`(?:, got `(.*)`|( .*))", message):
        kinds = [_TOML_WORDS.get(kind, kind) for kind in expected[1].split(" | ") if kind != "null"]
        rest = expected[3] or f", not {_GOT_WORDS.get(expected[2], expected[2])}"
        return f"expected {' or '.join(kinds)}{rest}"
    return message
