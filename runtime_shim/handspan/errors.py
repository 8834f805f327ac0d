"""What the shim raises under `enforce=True`. Otherwise it records these and carries on."""

from __future__ import annotations


class PolicyError(Exception):
    """The policy refuses this. The message is fit to give to a model as a tool's result."""

    def __init__(self, message: str, kind: str = "", subject: str = "") -> None:
        super().__init__(message)
        self.kind = kind  # budget, tool, scope, write, depth, concurrency, contract or truncated
        self.subject = subject  # the limit's name, the tool, the path or the state key


class BudgetError(PolicyError):
    """An agent's budget, or a limit on its tree, does not allow this."""


class ForbiddenError(PolicyError):
    """The tool, the path or the state key is not this agent's to use."""


class ContractError(PolicyError):
    """The handoff does not fit its contract, or was cut at its token cap."""
