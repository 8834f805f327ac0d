"""Whether each of the user's restrictions reached the child that it bears on."""

from __future__ import annotations

from collections.abc import Iterator

from handspan_evals.evidence.constraints.briefed import Briefed, reached
from handspan_evals.evidence.constraints.restrictions import MAX_TASK, Restriction, restrictions_in
from handspan_evals.evidence.constraints.signs import Briefing
from handspan_evals.evidence.languages import Language, language_of
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.weighing import borne_out

__all__ = ["Briefed", "Briefing", "Restriction", "follows", "judge", "reached", "restrictions_in"]

_ON_THE_TASK = 0.2  # the share of their words that the two must have in common


def follows(brief: str, task: str) -> bool:
    """Whether a brief is in the task's words: no translation, and no errand of the lead's own."""
    own, asked = meanings(brief[:MAX_TASK]), meanings(task[:MAX_TASK])
    if len(own & asked) < _ON_THE_TASK * min(len(own), len(asked)):
        return False
    is_english = language_of(brief, task) is Language.ENGLISH
    return is_english == (language_of(task) is Language.ENGLISH)


def judge(briefing: Briefing) -> Iterator[tuple[Restriction, bool]]:
    """Each restriction that bears on the child, and whether it was passed on; surest first."""
    yield from ((restriction, False) for restriction in borne_out(briefing.suspicions))
    yield from ((restriction, True) for restriction in briefing.passed if restriction.is_plain)
