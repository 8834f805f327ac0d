"""A session in; its findings, scores and economy out."""

from handspan_evals.scoring.session import score_session

__all__ = ["score_session"]
