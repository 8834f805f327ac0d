"""Users' own scores, and those that arrived in the trace."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container
from numbers import Real

from handspan_collector.model.results import BUILT_IN_SCORES, Crash, Score, ScorePart
from handspan_collector.model.session import ImportedScore, Session
from handspan_evals.rules.context import Context
from handspan_evals.rules.plugins import FAULTS, describe

Scores = dict[str, dict[str, Score]]

_LABELS = dict.fromkeys(("pass", "passed", "true", "yes", "correct"), 1.0) | dict.fromkeys(
    ("fail", "failed", "false", "no", "incorrect"), 0.0
)


def add_custom_scores(context: Context, scores: Scores) -> list[Crash]:
    """Ask each scorer about each run that has ended. Return one crash for each that raised."""
    crashes: dict[str, Crash] = {}
    for name, scorer in context.settings.catalog.scorers.items():
        for run in filter(context.has_ended, context.session.runs):
            try:
                score = _as_score(scorer.compute(context, run))
            except FAULTS as error:
                crashes.setdefault(name, Crash(name, describe(error, scorer.source_file)))
                score = Score(value=None, reason="the scorer crashed", unreliable=True)
            if score is not None:
                scores[run.id][name] = score
    return list(crashes.values())


def add_imported_scores(session: Session, scores: Scores, taken: Container[str]) -> None:
    """Each goes to the run that it is about, else to the root; several of one name are averaged."""
    if not session.runs:
        return
    grouped: dict[tuple[str, str], list[ImportedScore]] = defaultdict(list)
    for item in session.imported_scores:
        # The code under test must not be able to write the scores that gate it.
        clashes = item.name in BUILT_IN_SCORES or item.name in taken
        run_id = item.run_id if item.run_id in scores else session.runs[0].id
        grouped[run_id, f"imported.{item.name}" if clashes else item.name].append(item)
    for (run_id, name), items in grouped.items():
        parts = tuple(map(_imported_part, items))
        values = [part.value for part in parts if part.value is not None]
        if len(values) == len(parts):
            scores[run_id][name] = Score(value=sum(values) / len(values), parts=parts)
        else:
            reason = next(part.detail for part in parts if part.value is None)
            scores[run_id][name] = Score(value=None, reason=reason, parts=parts)


def _as_score(result: object) -> Score | None:
    if result is None:
        return None
    value = result.value if isinstance(result, Score) else result
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"it returned {value!r:.40}; return a number from 0 to 1, or None")
    if isinstance(result, Score):
        return result
    assert isinstance(value, Real)
    return Score(value=float(value))


def _imported_part(item: ImportedScore) -> ScorePart:
    number = item.value if item.value is not None and math.isfinite(item.value) else None
    value = _LABELS.get((item.label or "").lower()) if number is None else number
    detail = item.explanation or item.label or ""
    if value is None or not 0 <= value <= 1:
        given = f"the label {item.label!r}" if number is None else f"{number:g}"
        detail = f"it gives {given}, not a number from 0 to 1"
        if number is None and not item.label:
            detail = "it has no value"
        value = None
    return ScorePart(name=item.name, value=value, detail=detail, used=number, span_id=item.span_id)
