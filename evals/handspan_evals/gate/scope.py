"""The rows that a threshold applies to: those of every session, or of one agent."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_collector.model.rows import FindingRow, ScoreRow, Summary
from handspan_evals.gate.verdict import Mean


@dataclass(frozen=True, slots=True)
class Scope:
    summaries: Sequence[Summary]
    agent: str | None = None

    def of(self, agent: str) -> Scope:
        """The sessions in which this agent ran, with its rows alone."""
        narrowed = [
            replace(
                summary,
                agent_runs=[row for row in summary.agent_runs if row.agent == agent],
                scores=[row for row in summary.scores if row.agent == agent],
                findings=[row for row in summary.findings if row.agent == agent],
            )
            for summary in self.summaries
            if agent in summary.session.agents
        ]
        return Scope(narrowed, agent)

    def agents(self) -> list[str]:
        return sorted({name for summary in self.summaries for name in summary.session.agents})

    def score_names(self) -> list[str]:
        others = {row.name for summary in self.summaries for row in summary.scores}
        return [*BUILT_IN_SCORES, *sorted(others.difference(BUILT_IN_SCORES))]

    def scores(self, name: str) -> list[ScoreRow]:
        return [
            row
            for summary in self.summaries
            for row in summary.scores
            if row.name == name and counts_toward(row, self.agent)
        ]

    def mean(self, name: str) -> Mean:
        rows = self.scores(name)
        values = [row.value for row in rows if row.value is not None]
        # Delegations owe a built-in score. Any other is owed by roots, delegations or both,
        # whichever have it somewhere.
        kinds = {row.delegated for row in rows} or {True}
        due = sum(run.delegated in kinds for s in self.summaries for run in s.agent_runs)
        return Mean(mean(values), len(values), due - len(values))

    def findings(self) -> list[FindingRow]:
        return [finding for summary in self.summaries for finding in summary.findings]


def counts_toward(row: ScoreRow, agent: str | None) -> bool:
    """Whether a row is part of an agent's mean, or with no agent, of the overall one."""
    if agent is not None:
        return row.agent == agent
    return row.delegated or row.name not in BUILT_IN_SCORES


def mean(values: Sequence[float]) -> float | None:
    """The same whatever the order, and rounded so that meeting a limit exactly passes."""
    return round(math.fsum(values) / len(values), 9) if values else None


def traces_of(rows: Iterable[ScoreRow | FindingRow]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(row.trace_id for row in rows))


def below(scope: Scope, name: str, floor: float) -> list[ScoreRow]:
    """The scores under a floor, the lowest first."""
    rows = [row for row in scope.scores(name) if row.value is not None and row.value < floor]
    return sorted(rows, key=lambda row: row.value or 0)


def findings_behind(scope: Scope, rows: Sequence[ScoreRow]) -> tuple[FindingRow, ...]:
    """The errors and warnings of the runs that these scores belong to, in the scores' order."""
    rank = {(row.trace_id, row.agent_id): position for position, row in enumerate(rows)}
    found = [
        finding
        for finding in scope.findings()
        if (finding.trace_id, finding.agent_id) in rank and finding.severity != "note"
    ]
    return tuple(sorted(found, key=lambda f: rank[f.trace_id, f.agent_id]))
