"""Ties what agents said to what they were given."""

from handspan_evals.evidence.run import RunEvidence
from handspan_evals.evidence.session import SessionEvidence
from handspan_evals.evidence.topics import addresses

__all__ = ["RunEvidence", "SessionEvidence", "addresses"]
