"""Checks a handoff against its contract's schema. The shim and the evals share this one check."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from handspan.reports import SCHEMAS, Finding, FindingReport, TestReport

__all__ = [
    "SCHEMAS",
    "Finding",
    "FindingReport",
    "Problem",
    "Schema",
    "SchemaError",
    "TestReport",
    "Validation",
    "both_schemas",
    "check_schema",
    "parse_json",
    "resolve_schema",
    "validate",
]

Schema: TypeAlias = str | Mapping[str, Any]  # a built-in contract's name, or a JSON Schema
MAX_HANDOFF_CHARACTERS = 2_000_000


class SchemaError(ValueError):
    """The schema is unknown or invalid, or cannot be checked in bounded time."""


@dataclass(frozen=True)
class Problem:
    field: str | None  # the top-level field at fault; None for the handoff as a whole
    message: str  # names the place, as in `findings[0]: 'evidence' is a required property`


@dataclass(frozen=True, kw_only=True)
class Validation:
    """`unchecked` says why nothing is known: that is neither a pass nor a violation."""

    value: Any = None  # the handoff's JSON, if it has any
    problems: tuple[Problem, ...] = ()
    required: Mapping[str, bool] = field(default_factory=dict)  # is each such field valid?
    unchecked: str | None = None


def resolve_schema(schema: Schema) -> Mapping[str, Any]:
    if not isinstance(schema, str):
        return schema
    if schema not in SCHEMAS:
        raise SchemaError(f"unknown contract {schema!r}; those built in are {', '.join(SCHEMAS)}")
    return SCHEMAS[schema]


def check_schema(schema: Schema) -> None:
    """Raises `SchemaError` unless this is a built-in name, or a valid, self-contained schema."""
    resolved = resolve_schema(schema)
    if not isinstance(schema, str):
        from handspan._json_schema import validator_for

        validator_for(resolved)


def both_schemas(first: Schema, second: Schema) -> Schema:
    """A schema that asks for both. An unusable one gives way, so that it cannot void the other."""
    for schema, other in ((first, second), (second, first)):
        try:
            check_schema(schema)
        except SchemaError:
            return other
    # With an id of its own, each part's `#/$defs/...` still points into that part.
    parts = enumerate(map(resolve_schema, (first, second)))
    return {"allOf": [{"$id": f"urn:handspan:part:{n}", **part} for n, part in parts]}


def parse_json(text: str) -> Any:
    """The JSON that is the whole text, or else fills its last code fence. Raises `ValueError`."""
    fenced = [block.strip() for block in text.split("```")[1::2]]
    bodies = [block[4:] if block[:4].lower() == "json" else block for block in reversed(fenced)]
    # A fence inside one of the JSON's own strings must not end the block.
    outermost = text.partition("```")[2].rpartition("```")[0].partition("\n")[2]
    for candidate in (text.removeprefix("\ufeff"), *bodies, outermost):
        try:
            return json.loads(candidate, parse_constant=_refuse_constant)
        except (ValueError, RecursionError):
            continue
    raise ValueError("the handoff is not JSON")


def validate(schema: Schema, handoff: str) -> Validation:
    """Never raises, never fetches a `$ref`, and gives up after a bounded amount of work."""
    from handspan._json_schema import problems_in, required_fields, validator_for

    if len(handoff) > MAX_HANDOFF_CHARACTERS:
        return Validation(unchecked=f"the handoff is over {MAX_HANDOFF_CHARACTERS:,} characters")
    try:
        validator = validator_for(resolve_schema(schema))
        required = required_fields(validator)
        try:
            value = parse_json(handoff)
        except ValueError as error:
            if not required and not problems_in(validator, handoff):
                return Validation(value=handoff)  # the schema takes plain text
            problem = Problem(None, str(error))
            return Validation(problems=(problem,), required=dict.fromkeys(required, False))
        problems = problems_in(validator, value)
    except SchemaError as error:
        return Validation(unchecked=str(error))
    faulty = {problem.field for problem in problems}
    present = value if isinstance(value, dict) else {}
    valid = {name: name in present and name not in faulty for name in required}
    return Validation(value=value, problems=problems, required=valid)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
