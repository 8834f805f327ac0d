"""The evidence about a whole session, shared by the rules and the dashboard."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handspan_collector.model.session import AgentRun, Session
from handspan_evals.evidence.results import Trail
from handspan_evals.evidence.run import RunEvidence
from handspan_evals.evidence.trail import Finder, follow

if TYPE_CHECKING:
    from handspan_evals.nli import Entailment


class SessionEvidence:
    """Lazy and cached. With `entailment`, sentences are checked as well as values."""

    def __init__(self, session: Session, entailment: Entailment | None = None) -> None:
        self.session = session
        self.entailment = entailment
        self._runs: dict[str, RunEvidence] = {}

    def of(self, run_id: str) -> RunEvidence:
        if run_id not in self._runs:
            self._runs[run_id] = RunEvidence(self, self.session.run_by_id[run_id])
        return self._runs[run_id]

    def follow(self, text: str) -> Trail:
        """Where a text first appeared, what held and carried it, and where it was lost."""
        return follow(self.session, text)

    def is_repeated(self, text: str, *, after: AgentRun) -> bool:
        """Whether a later brief, handoff or answer holds a text. Far cheaper than `follow`."""
        finder = Finder(text)
        return any(
            finder.quote(run.output) or finder.quote(run.task)
            for run in self.session.runs
            if run is not after and run.end_ns >= after.end_ns
        )
