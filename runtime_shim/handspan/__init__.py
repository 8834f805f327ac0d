"""Record delegation between agents, and hold it to a policy.

    handspan.configure(service="triage")

    with handspan.agent("lead", task=question) as lead:
        with lead.delegate(handspan.TaskPackage(role="explorer", objective=...)) as explorer:
            explorer.hand_back(report)
        joined = lead.join()

The shim never calls a model and owns no agent loop.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handspan._control.agent import Agent
    from handspan._control.current import carry, current
    from handspan._control.entry import agent
    from handspan._control.handoff import Handoff
    from handspan._control.join import Join
    from handspan._control.model_call import ModelCall
    from handspan._control.tool import tool
    from handspan._control.tool_call import ToolCall
    from handspan._recording.capture import capture
    from handspan._recording.configure import configure, flush
    from handspan.errors import BudgetError, ContractError, ForbiddenError, PolicyError
    from handspan.package import TaskPackage
    from handspan.policy import Budget, Contract, Limits, ToolPolicy
    from handspan.reports import Finding, FindingReport, TestReport

__all__ = [
    "Agent",
    "Budget",
    "BudgetError",
    "Contract",
    "ContractError",
    "Finding",
    "FindingReport",
    "ForbiddenError",
    "Handoff",
    "Join",
    "Limits",
    "ModelCall",
    "PolicyError",
    "TaskPackage",
    "TestReport",
    "ToolCall",
    "ToolPolicy",
    "agent",
    "capture",
    "carry",
    "configure",
    "current",
    "flush",
    "tool",
]

# Loaded on first use: the command line imports `handspan.policy`, and must start quickly.
_MODULES = {
    "_control.agent": ("Agent",),
    "_control.current": ("carry", "current"),
    "_control.entry": ("agent",),
    "_control.handoff": ("Handoff",),
    "_control.join": ("Join",),
    "_control.model_call": ("ModelCall",),
    "_control.tool": ("tool",),
    "_control.tool_call": ("ToolCall",),
    "_recording.capture": ("capture",),
    "_recording.configure": ("configure", "flush"),
    "errors": ("BudgetError", "ContractError", "ForbiddenError", "PolicyError"),
    "package": ("TaskPackage",),
    "policy": ("Budget", "Contract", "Limits", "ToolPolicy"),
    "reports": ("Finding", "FindingReport", "TestReport"),
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name):
        for module, exported in _MODULES.items():
            if name in exported:
                globals()[name] = getattr(import_module(f"handspan.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'handspan' has no attribute {name!r}")

    def __dir__():
        return __all__
