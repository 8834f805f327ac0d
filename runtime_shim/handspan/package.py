"""All that a subagent is given, in one immutable value."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from handspan.contracts import check_schema, resolve_schema
from handspan.conventions import PACKAGE_FIELDS
from handspan.policy import Budget, ContextMode, Contract, Policy, ToolPolicy, declared, strings

ContractLike: TypeAlias = Contract | type | str | Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class TaskPackage:
    """A field left as None is undeclared. A wrong value raises `ValueError` here, not later.

    Attributes:
        role: the subagent's name.
        objective: the brief.
        scope: paths that its tools may touch (`src/auth/`, `*.md`), and topics to address.
        context: its first window. `clean` (and None): the package alone. `summary`: with the
            summary given to `delegate`. `fork`: a copy of the parent's. `shared`: the parent's own.
        tools: those that it asks for. None takes all that its parent and its role allow.
        budget: limits on this run, without its own subagents.
        contract: `FindingReport`, `TestReport`, a dataclass, a Pydantic model, a JSON Schema, or
            a `Contract`, which adds topics to cover.
        owns: the state keys and paths that it alone may write.
    """

    id: str = field(default_factory=lambda: os.urandom(4).hex())
    role: str
    objective: str
    scope: Sequence[str] | None = None
    context: ContextMode | None = None
    tools: Sequence[str] | ToolPolicy | None = None
    budget: Budget | None = None
    contract: ContractLike | None = None
    owns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name in ("id", "role", "objective"):
            if not isinstance(value := getattr(self, name), str):
                raise ValueError(f"{name} must be text, not {value!r}")
        for name in ("scope", "tools", "owns"):
            if not isinstance(value := getattr(self, name), ToolPolicy | None):
                object.__setattr__(self, name, strings(value, name))
        if not isinstance(self.budget, Budget | None):
            raise ValueError(f"budget must be a handspan.Budget, not {self.budget!r}")
        policy = self._policy  # built now, so that it checks the rest
        if policy.contract and isinstance(self.contract, Mapping):
            object.__setattr__(self, "contract", policy.contract.schema)

    @cached_property
    def _policy(self) -> Policy:
        return Policy(
            budget=self.budget,
            tools=as_tool_policy(self.tools),
            contract=as_contract(self.contract),
            context=self.context,
            scope=tuple(self.scope or ()),
            owns=tuple(self.owns or ()),
        )

    @property
    def prompt(self) -> str:
        """The package as the subagent's first message."""
        policy, lines = self._policy, [self.objective]
        if policy.scope:
            lines.append(f"Scope: {', '.join(policy.scope)}")
        if policy.contract and policy.contract.cover:
            lines.append(f"Cover: {', '.join(policy.contract.cover)}")
        if policy.contract and policy.contract.schema is not None:
            schema = json.dumps(resolve_schema(policy.contract.schema), ensure_ascii=False)
            lines.append(f"Answer with JSON that fits this schema: {schema}")
        if policy.budget and policy.budget.handoff_tokens is not None:
            lines.append(f"Keep the answer within {policy.budget.handoff_tokens} tokens.")
        return "\n\n".join(lines)

    def _to_json(self) -> str:
        values = {**vars(self), **declared(self._policy)}
        values = {name: values[name] for name in PACKAGE_FIELDS if getattr(self, name) is not None}
        return json.dumps(values, ensure_ascii=False)


def as_tool_policy(tools: Iterable[str] | ToolPolicy | None) -> ToolPolicy | None:
    return tools if isinstance(tools, ToolPolicy | None) else ToolPolicy(allow=tools)


def as_contract(given: ContractLike | None) -> Contract | None:
    """Checked, and with a schema of its own, which later changes to the caller's do not reach."""
    if given is None:
        return None
    contract = given if isinstance(given, Contract) else Contract(schema=given)
    if contract.schema is None:
        return contract
    check_schema(contract.schema)
    return Contract(
        schema=json.loads(json.dumps(contract.schema, default=dict)), cover=contract.cover
    )
