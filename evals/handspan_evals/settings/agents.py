"""The `[agents]` section: policies for agents whose code cannot be changed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from handspan.policy import Budget, ContextMode, Policy

_WILDCARD = re.compile(r"[*?]|\[[^\]]+\]")


class ToolSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] | None = None


class ContractSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    schema: str | dict[str, Any] | None = None  # a file is read when the settings are loaded
    cover: tuple[str, ...] | None = None


class AgentSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    """A `Policy` in which None means that the key is left to a less specific name."""

    budget: Budget | None = None
    tools: ToolSettings | None = None
    contract: ContractSettings | None = None
    context: ContextMode | None = None
    scope: tuple[str, ...] | None = None
    owns: tuple[str, ...] | None = None


def policy_for(
    agents: Mapping[str, AgentSettings], name: str, path: str, *, delegated: bool
) -> Policy:
    """What the matching names declare, the most specific winning key by key.

    A root makes no handoff, so it has a contract only where it is named in full.
    """
    matching = [glob for glob in agents if _matches(glob, name, path)]
    merged: dict[str, Any] = {}
    for glob in sorted(matching, key=_specificity):
        for key, value in msgspec.to_builtins(agents[glob]).items():
            if key == "contract" and not delegated and glob != name:
                continue
            if isinstance(value, dict):
                declared = {k: v for k, v in value.items() if v is not None}
                value = merged.get(key, {}) | declared
            merged[key] = value
    contract = merged.get("contract", {})
    if "schema" not in contract and not contract.get("cover"):
        merged.pop("contract", None)
    return msgspec.convert({key: value for key, value in merged.items() if value}, Policy)


def _matches(glob: str, name: str, path: str) -> bool:
    return glob == name or fnmatchcase(name, glob) or ("/" in glob and fnmatchcase(path, glob))


def _specificity(glob: str) -> tuple[bool, int]:
    """A full name beats any glob; then more literal characters win; then the later in the file."""
    literal = _WILDCARD.sub("", glob)
    return literal == glob, len(literal)
