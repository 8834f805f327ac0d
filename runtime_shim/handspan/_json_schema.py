"""The jsonschema library, held to local references and bounded work.

A schema may come from a span, so it is trusted no more than the handoff is.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import jsonschema
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from handspan.contracts import Problem, SchemaError

MAX_SECONDS = 2.0
MAX_PROBLEMS = 1000
MAX_SCHEMA_CHARACTERS = 200_000

_deadline: ContextVar[float] = ContextVar("deadline")
_SEARCH = "import json,re,sys; sys.exit(0 if re.search(*json.load(sys.stdin)) else 3)"


def validator_for(schema: Mapping[str, Any]) -> Validator:
    try:
        text = json.dumps(schema, default=dict)
    except (TypeError, ValueError, RecursionError) as error:
        raise SchemaError(f"the schema is not JSON: {error}") from None
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise SchemaError(f"the schema is over {MAX_SCHEMA_CHARACTERS:,} characters")
    return _compile(text)


def problems_in(validator: Validator, value: Any) -> tuple[Problem, ...]:
    _deadline.set(time.thread_time() + MAX_SECONDS)
    try:
        # jsonschema matches these itself, in several keywords, so try them under the limit first.
        for node in _objects(validator.schema):
            if isinstance(patterns := node.get("patternProperties"), dict):
                for key in {key for item in _objects(value) for key in item}:
                    for pattern in patterns:
                        _search(pattern, key)
        errors = islice(validator.iter_errors(value), MAX_PROBLEMS)
        return tuple(dict.fromkeys(map(_problem, errors)))
    except SchemaError:
        raise
    except RecursionError:
        raise SchemaError("the schema or the handoff nests too deeply to check") from None
    except Unresolvable as error:
        raise SchemaError(f"the schema's $ref {error.ref!r} points at nothing") from None
    except Exception as error:  # a $ref may point at something that is no schema
        raise SchemaError(f"the schema cannot be applied: {error}") from None


def required_fields(validator: Validator) -> tuple[str, ...]:
    """The top-level fields that an empty object lacks."""
    return tuple(dict.fromkeys(p.field for p in problems_in(validator, {}) if p.field is not None))


@lru_cache(maxsize=128)
def _compile(text: str) -> Validator:
    try:
        schema = json.loads(text)
        draft = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise SchemaError(f"the schema is invalid: {_problem(error).message}") from None
    except (RecursionError, TypeError, AttributeError, OverflowError) as error:
        raise SchemaError(f"the schema is invalid: {error}") from None
    ids = {"", *(node["$id"] for node in _objects(schema) if isinstance(node.get("$id"), str))}
    for node in _objects(schema):
        if isinstance(node.get("$schema"), str):
            del node["$schema"]  # it would switch back to a validator without our limits
        if isinstance(ref := node.get("$ref"), str) and ref.partition("#")[0] not in ids:
            raise SchemaError(f"the schema's $ref {ref!r} is not local; put it under $defs")
    validator: Validator = _bounded(draft)(schema, registry=Registry())
    return validator


@cache
def _bounded(draft: Any) -> Any:
    keywords = {**draft.VALIDATORS, "pattern": _pattern, "uniqueItems": _unique_items}
    timed = {name: _timed(keyword) for name, keyword in keywords.items()}
    return jsonschema.validators.extend(draft, timed)  # type: ignore[no-untyped-call]


def _timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def check(*arguments: Any) -> Any:
        _check_deadline()
        return keyword(*arguments)

    return check


def _check_deadline() -> None:
    if time.thread_time() > _deadline.get():
        raise SchemaError(f"checking the schema takes over {MAX_SECONDS:g} s")


def _pattern(_: Validator, pattern: str, value: Any, __: Any) -> Iterator[Exception]:
    if isinstance(value, str) and not _search(pattern, value):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _unique_items(_: Validator, unique: bool, value: Any, __: Any) -> Iterator[Exception]:
    # The library compares objects pair by pair.
    if unique and isinstance(value, list):
        distinct = {json.dumps(item, sort_keys=True) for item in value}
        if len(distinct) < len(value):
            yield jsonschema.ValidationError("has items that repeat")


def _search(pattern: str, text: str) -> bool:
    """`re` cannot be interrupted, so a match that might backtrack for long runs in a process."""
    _check_deadline()
    repeats = len(re.findall(r"[*+]|,\d*\}", pattern)) + (not pattern.startswith("^"))
    choices = pattern.count("|") + pattern.count("?")
    repeats_a_group = re.search(r"\)[*+{]|\(\?\w*x", pattern)
    if not repeats_a_group and (len(text) + 1) ** min(repeats, 30) << min(choices, 30) < 10**8:
        return re.search(pattern, text) is not None
    started = time.monotonic()
    try:
        status = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _SEARCH],
            input=json.dumps([pattern, text]).encode(),
            capture_output=True,
            timeout=MAX_SECONDS,
        ).returncode
    except (subprocess.TimeoutExpired, OSError):
        status = None
    if status not in (0, 3):
        raise SchemaError(f"the pattern {pattern[:80]!r} takes too long to match")
    _deadline.set(_deadline.get() - (time.monotonic() - started))
    return status == 0


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item


def _problem(error: Any) -> Problem:
    path = list(error.absolute_path)
    message = error.message
    if len(message) > 240:  # it quotes the value first, and gives the reason last
        message = f"{message[:100]}…{message[-120:]}"
    if path:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        return Problem(
            path[0] if isinstance(path[0], str) else None, f"{place.lstrip('.')}: {message}"
        )
    if error.validator == "required" and isinstance(error.validator_value, list):
        named = (name for name in error.validator_value if error.message.startswith(f"{name!r} "))
        return Problem(next(named, None), message)
    return Problem(None, message)
