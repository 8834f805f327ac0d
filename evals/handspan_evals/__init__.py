"""Read and score sessions from Python.

    traces = handspan_evals.load("traces/")  # or connect(), for a store or a server
    traces.delegations()                     # a pandas frame
    traces.session(id)                       # the typed model

Every pytest run imports this package for its plugin, so each name loads only when it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handspan_collector.errors import HandspanError as HandspanError
    from handspan_collector.errors import NotFoundError as NotFoundError
    from handspan_collector.model.messages import Message as Message
    from handspan_collector.model.results import Evidence as Evidence
    from handspan_collector.model.results import Finding as Finding
    from handspan_collector.model.results import Score as Score
    from handspan_collector.model.results import ScoredSession as ScoredSession
    from handspan_collector.model.results import Severity as Severity
    from handspan_collector.model.session import AgentRun as AgentRun
    from handspan_collector.model.session import Delegation as Delegation
    from handspan_collector.model.session import Gap as Gap
    from handspan_collector.model.session import ModelCall as ModelCall
    from handspan_collector.model.session import Session as Session
    from handspan_collector.model.session import ToolCall as ToolCall
    from handspan_evals.text_scores import faithfulness as faithfulness
    from handspan_evals.text_scores import retention as retention
    from handspan_evals.traces import Traces as Traces
    from handspan_evals.traces import connect as connect
    from handspan_evals.traces import load as load

_HOMES = {
    "handspan_collector.errors": ("HandspanError", "NotFoundError"),
    "handspan_collector.model.messages": ("Message",),
    "handspan_collector.model.results": (
        "Evidence",
        "Finding",
        "Score",
        "ScoredSession",
        "Severity",
    ),
    "handspan_collector.model.session": (
        "AgentRun",
        "Delegation",
        "Gap",
        "ModelCall",
        "Session",
        "ToolCall",
    ),
    "handspan_evals.text_scores": ("faithfulness", "retention"),
    "handspan_evals.traces": ("Traces", "connect", "load"),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name):
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOME_OF[name]), name)

    def __dir__():
        return __all__
