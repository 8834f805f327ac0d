"""The rules, and the names with which users write rules and scores of their own."""

from handspan_collector.model.results import Evidence, Finding, Score, Severity
from handspan_collector.model.session import AgentRun, Delegation, Session
from handspan_evals.rules.api import rule, scorer
from handspan_evals.rules.context import Context

__all__ = [
    "AgentRun",
    "Context",
    "Delegation",
    "Evidence",
    "Finding",
    "Score",
    "Session",
    "Severity",
    "rule",
    "scorer",
]
