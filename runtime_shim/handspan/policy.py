"""What an agent may spend and use, and what it owes: enforced by the shim, scored by the evals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

ContextMode = Literal["clean", "summary", "fork", "shared"]


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits on one agent run, without its subagents. Using exactly a limit is within it."""

    tokens: int | None = None  # input + output
    window_tokens: int | None = None
    iterations: int | None = None  # model calls
    tool_calls: int | None = None
    seconds: float | None = None
    cost_usd: float | None = None
    handoff_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Limits on a whole delegation tree. The lead is at depth 0."""

    max_depth: int | None = None
    max_concurrent: int | None = None
    shared_iterations: int | None = None
    shared_tokens: int | None = None
    shared_cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class ToolPolicy:
    """Globs over tool names. `deny` wins; `allow=None` allows all that is not denied."""

    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Contract:
    """What a handoff must hold: a shape, and topics to address."""

    schema: str | Mapping[str, Any] | None = None  # a built-in contract's name, or a JSON Schema
    cover: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Policy:
    """All that was declared for one agent run, on its span or in `handspan.toml`."""

    budget: Budget | None = None
    limits: Limits | None = None
    tools: ToolPolicy | None = None
    contract: Contract | None = None
    context: ContextMode | None = None
    scope: tuple[str, ...] = ()
    owns: tuple[str, ...] = ()  # state keys and paths that this run alone may write
