"""The evidence about a whole session, shared by the rules and the dashboard."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property
from typing import TYPE_CHECKING

from handspan_collector.model.session import AgentRun, Session
from handspan_evals.evidence.results import Sighting, Trail
from handspan_evals.evidence.run import RunEvidence
from handspan_evals.evidence.trail import follow, spread

if TYPE_CHECKING:
    from handspan_evals.nli import Entailment

_NEARBY = 16  # runs on either side, so that a long session costs no more for each claim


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

    def spread(self, text: str, origin: AgentRun) -> list[Sighting]:
        """Where a text of `origin`'s own making turned up next, among the runs around it."""
        at = bisect_left(self._by_end, origin.end_ns, key=lambda run: run.end_ns)
        around = {run.id: run for run in self._by_end[max(0, at - _NEARBY) : at + _NEARBY]}
        run = origin
        while run.parent_id is not None:
            run = self.session.run_by_id[run.parent_id]
            around[run.id] = run
        around.pop(origin.id, None)
        return spread(self.session, text, origin, list(around.values()))

    @cached_property
    def _by_end(self) -> list[AgentRun]:
        return sorted(self.session.runs, key=lambda run: run.end_ns)
