"""Siblings that give different values for one thing, under a parent that does not notice."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from handspan_evals.evidence.conflicts.parent import Parent
from handspan_evals.evidence.conflicts.reports import Report
from handspan_evals.evidence.conflicts.signs import Pairing
from handspan_evals.evidence.results import Conflict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.weighing import Signs

__all__ = ["Report", "suspected_conflicts"]

_MAX_SIBLINGS = 12
_ONE_SUBJECT = 0.2  # the share of their words that two siblings must have in common
_MAX_WORDS = 20_000


def suspected_conflicts(
    reports: Sequence[Report], task: str, later_words: str
) -> dict[Conflict, Signs]:
    """`later_words` is all that the parent said after it had the handoffs."""
    parent = Parent(task, Statement(later_words[:_MAX_WORDS], task))
    pairs = [pair for pair in combinations(reports[:_MAX_SIBLINGS], 2) if _overlap(*pair)]
    if not pairs or parent.names_a_conflict:
        return {}
    return dict(found for a, b in pairs for found in Pairing(a, b, parent).suspicions())


def _overlap(a: Report, b: Report) -> bool:
    fewer = min(len(a.everything), len(b.everything))
    return len(a.everything & b.everything) >= _ONE_SUBJECT * fewer
