"""Context modes, budgets and contracts for LangChain Deep Agents, which its spans do not tell."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from handspan import conventions as names
from handspan._recording.foreign import declarations
from handspan.package import ContractLike, as_contract
from handspan.policy import Budget, ContextMode, Limits, Policy

__all__ = ["declare"]

Spec = TypeVar("Spec", bound=Mapping[str, Any])
_BUILT_IN = "general-purpose"


def declare(
    subagents: Iterable[Spec],
    *,
    budgets: Mapping[str, Budget] | None = None,
    contracts: Mapping[str, ContractLike] | None = None,
    lead: str | None = None,
    limits: Limits | None = None,
) -> list[Spec]:
    """Puts each agent's policy on the spans that the LangChain instrumentor makes for it.

    It returns the subagents unchanged, so it can stand in the call to `create_deep_agent`. The
    policies are scored, and not enforced. They hold by name, for the whole process.

    Args:
        subagents: the specs. Each one's `mode` gives its context mode.
        budgets, contracts: by agent name. An unknown name raises `ValueError`.
        lead: the `name` of the main agent, for its own budget and for `limits`.
    """
    specs, budgets, contracts = list(subagents), budgets or {}, contracts or {}
    modes: dict[str, ContextMode | None] = {_BUILT_IN: "clean"}
    modes |= {spec["name"]: "fork" if spec.get("mode") == "fork" else "clean" for spec in specs}
    if lead is not None:
        modes[lead] = None
    elif limits is not None:
        raise ValueError("limits belong to the main agent: give its name as lead=")
    if unknown := sorted({*budgets, *contracts} - set(modes)):
        raise ValueError(f"no agent is named {unknown[0]}; there are: {', '.join(modes)}")
    for name, mode in modes.items():
        policy = Policy(
            context=mode,
            budget=budgets.get(name),
            contract=as_contract(contracts.get(name)),
            limits=limits if name == lead else None,
        )
        # As OpenInference and OpenLLMetry name an agent's span.
        for span_name in (name, f"execute_task {name}", f"{name}.workflow"):
            declarations[span_name] = {names.POLICY: policy.to_json()}
    return specs
