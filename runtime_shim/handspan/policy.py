"""What an agent may spend and use, and what it owes: enforced by the shim, scored by the evals."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeVar, get_args

from handspan.scopes import in_scope, is_owned, is_path

ContextMode = Literal["clean", "summary", "fork", "shared"]
CONTEXT_MODES: tuple[ContextMode, ...] = get_args(ContextMode)


def strings(value: Iterable[str], name: str) -> tuple[str, ...]:
    """A list of strings as a tuple. One string is a list of one, not of its letters."""
    items = (value,) if isinstance(value, str) else value
    if not isinstance(items, Mapping) and isinstance(items, Iterable):
        items = tuple(items)
        if all(isinstance(item, str) for item in items):
            return items
    raise ValueError(f"{name} must be a list of strings, not {value!r}")


def _check_amounts(limits: Budget | Limits) -> None:
    for name, value in vars(limits).items():
        kind = "number" if name.endswith(("seconds", "_usd")) else "whole number"
        if value is not None and not _is_amount(value, whole=kind != "number"):
            raise ValueError(f"{name} must be a {kind}, 0 or more, not {value!r}")


def _is_amount(value: object, *, whole: bool) -> bool:
    if isinstance(value, float):
        return math.isfinite(value) and value >= 0 and (value.is_integer() or not whole)
    return isinstance(value, int) and not isinstance(value, bool) and 0 <= value < 2**63


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits on one agent run, without its subagents. Using exactly a limit is within it."""

    tokens: int | None = None  # input + output
    window_tokens: int | None = None
    iterations: int | None = None  # model calls
    tool_calls: int | None = None  # delegations included
    seconds: float | None = None
    cost_usd: float | None = None
    handoff_tokens: int | None = None

    def __post_init__(self) -> None:
        _check_amounts(self)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Limits on a whole delegation tree. The lead is at depth 0."""

    max_depth: int | None = None
    max_concurrent: int | None = None  # children of one parent that run at once
    shared_iterations: int | None = None
    shared_tokens: int | None = None
    shared_cost_usd: float | None = None

    def __post_init__(self) -> None:
        _check_amounts(self)


@dataclass(frozen=True, init=False)
class ToolPolicy:
    """Globs over tool names. `deny` wins; `allow=None` allows all that is not denied."""

    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()
    # Further allow lists that a tool must be on too: two lists of globs do not reduce to one.
    ceilings: tuple[tuple[str, ...], ...] = ()

    def __init__(
        self,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] = (),
        ceilings: Iterable[Iterable[str]] = (),
    ) -> None:
        object.__setattr__(self, "allow", None if allow is None else strings(allow, "allow"))
        object.__setattr__(self, "deny", strings(deny, "deny"))
        object.__setattr__(self, "ceilings", tuple(strings(each, "ceilings") for each in ceilings))

    @property
    def allow_lists(self) -> tuple[tuple[str, ...], ...]:
        return self.ceilings if self.allow is None else (self.allow, *self.ceilings)

    def objection(self, tool: str) -> str | None:
        """Why the tool may not be used, as words to follow its name; None if it may."""
        for pattern in self.deny:
            if fnmatchcase(tool, pattern):
                return "is denied" if pattern == tool else f"is denied by {pattern}"
        for allowed in self.allow_lists:
            if tool not in allowed and not any(fnmatchcase(tool, each) for each in allowed):
                return f"is not among the allowed tools ({', '.join(allowed) or 'none'})"
        return None

    def stricter(self, other: ToolPolicy) -> ToolPolicy:
        """Allows exactly what both allow."""
        if other == self or not (other.allow_lists or other.deny):
            return self
        lists = list(dict.fromkeys(self.allow_lists + other.allow_lists))
        return ToolPolicy(
            allow=lists[0] if lists else None,
            deny=tuple(dict.fromkeys(self.deny + other.deny)),
            ceilings=tuple(lists[1:]),
        )


@dataclass(frozen=True, init=False)
class Contract:
    """What a handoff must hold: a shape, and topics to address.

    The shape may be given as a dataclass or a Pydantic model, and is kept as its JSON Schema.
    """

    schema: str | Mapping[str, Any] | None = None  # a built-in contract's name, or a JSON Schema
    cover: tuple[str, ...] = ()

    def __init__(
        self, *, schema: type | str | Mapping[str, Any] | None = None, cover: Iterable[str] = ()
    ) -> None:
        if isinstance(schema, type):
            from handspan._class_schema import schema_of

            schema = schema_of(schema)
        if not isinstance(schema, str | Mapping | None):
            raise ValueError(f"schema must be a name, a class or a JSON Schema, not {schema!r}")
        object.__setattr__(self, "schema", schema)
        object.__setattr__(self, "cover", strings(cover, "cover"))

    def stricter(self, other: Contract) -> Contract:
        """Asks for all that either asks for."""
        schema = self.schema if self.schema is not None else other.schema
        if schema is not None and other.schema is not None and schema != other.schema:
            from handspan.contracts import both_schemas

            schema = both_schemas(schema, other.schema)
        return Contract(schema=schema, cover=tuple(dict.fromkeys(self.cover + other.cover)))


@dataclass(frozen=True, kw_only=True)
class Policy:
    """All that was declared for one agent run, on its span or in `handspan.toml`."""

    budget: Budget | None = None
    limits: Limits | None = None
    tools: ToolPolicy | None = None
    contract: Contract | None = None
    context: ContextMode | None = None
    scope: tuple[str, ...] = ()  # paths that tools may touch, and topics
    owns: tuple[str, ...] = ()  # state keys and paths that this run alone may write

    def __post_init__(self) -> None:
        if self.context is not None and self.context not in CONTEXT_MODES:
            modes = ", ".join(CONTEXT_MODES)
            raise ValueError(f"context must be one of {modes}, not {self.context!r}")
        object.__setattr__(self, "scope", strings(self.scope, "scope"))
        object.__setattr__(self, "owns", strings(self.owns, "owns"))

    def stricter(self, other: Policy) -> Policy:
        """Both policies at once. Where they cannot both hold, as in context mode, `other` does."""
        tools, contract = self.tools or other.tools, self.contract or other.contract
        if self.tools and other.tools:
            tools = self.tools.stricter(other.tools)
        if self.contract and other.contract:
            contract = self.contract.stricter(other.contract)
        owns = [key for key in self.owns if is_owned(key, other.owns)]
        owns += [key for key in other.owns if is_owned(key, self.owns)]
        return Policy(
            budget=lowest(self.budget, other.budget),
            limits=lowest(self.limits, other.limits),
            tools=tools,
            contract=contract,
            context=other.context or self.context,
            scope=_common_scope(self.scope, other.scope),
            owns=tuple(dict.fromkeys(owns)) or other.owns or self.owns,
        )

    def to_json(self) -> str:
        """The value of `handspan.policy`: only what is set."""
        return json.dumps(declared(self), ensure_ascii=False, default=dict)

    @classmethod
    def from_json(cls, value: object) -> Policy:
        """Reads JSON text or a mapping. Never raises: it keeps each valid field, and no other."""
        if isinstance(value, str):
            try:
                value = json.loads(value)
            except (ValueError, RecursionError):
                return cls()
        if not isinstance(value, Mapping):
            return cls()
        parts = {name: _valid_fields(kind, value.get(name)) for name, kind in _PARTS.items()}
        return _valid_fields(cls, {**value, **parts}) or cls()


_PARTS: dict[str, type] = {
    "budget": Budget,
    "limits": Limits,
    "tools": ToolPolicy,
    "contract": Contract,
}
_Amounts = TypeVar("_Amounts", Budget, Limits)
_Part = TypeVar("_Part")


def declared(part: object) -> dict[str, Any]:
    """The fields of a policy, or of a part of one, that differ from their defaults."""
    assert is_dataclass(part)
    values = ((field, getattr(part, field.name)) for field in fields(part))
    return {
        field.name: declared(value) if is_dataclass(value) else value
        for field, value in values
        if value != field.default
    }


def lowest(first: _Amounts | None, second: _Amounts | None) -> _Amounts | None:
    """The lower of each limit."""
    if first is None or second is None:
        return first or second
    amounts = declared(first)
    for name, amount in declared(second).items():
        amounts[name] = min(amount, amounts.get(name, amount))
    return type(first)(**amounts)


def _common_scope(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    paths = [item for item in first if is_path(item) and in_scope(item, second)]
    paths += [item for item in second if is_path(item) and in_scope(item, first)]
    paths = paths or [item for item in second if is_path(item)]
    return tuple(dict.fromkeys(i for i in first + second if i in paths or not is_path(i)))


def _valid_fields(kind: type[_Part], given: object) -> _Part | None:
    if not isinstance(given, Mapping):
        return None
    valid = {}
    for name, value in given.items():
        try:
            kind(**{name: value})
        except (TypeError, ValueError):
            continue
        valid[name] = value
    return kind(**valid) if valid else None
