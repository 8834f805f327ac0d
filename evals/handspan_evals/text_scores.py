"""The two text scorers, for use outside a trace."""

from __future__ import annotations

from handspan_evals.evidence.claims import check_text
from handspan_evals.evidence.inputs import Inputs, Kind, Source
from handspan_evals.evidence.text import tokens


def faithfulness(summary: str, source: str, model: str | None = None) -> float:
    """How well `source` supports `summary`, from 0 to 1."""
    claims = check_text(summary, Inputs([Source(Kind.RESULT, "", "source", source)]))
    return retention(summary, source) * 0.5 ** sum(claim.fails for claim in claims)


def retention(fact: str, summary: str, model: str | None = None) -> float:
    """How much of `fact` is kept in `summary`, from 0 to 1."""
    wanted = tokens(fact)
    return len(wanted & tokens(summary)) / len(wanted) if wanted else 1.0
