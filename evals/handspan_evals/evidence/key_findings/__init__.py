"""The parts of a run's tool results that plainly answer its brief, and whether they went up.

Relevance is never guessed from likeness alone. A record counts when it is one of a list that the
handoff otherwise reports, when the brief names its label, when it is a warning of the kind that
the brief asked about, when it alone answers a question that the handoff leaves open, or when it
stands out among records that the handoff tells of.
"""

from __future__ import annotations

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.inputs import Inputs
from handspan_evals.evidence.key_findings.fields import named_fields, named_items
from handspan_evals.evidence.key_findings.lists import list_members, odd_ones_out
from handspan_evals.evidence.key_findings.questions import unanswered
from handspan_evals.evidence.key_findings.review import Review
from handspan_evals.evidence.key_findings.standouts import standouts
from handspan_evals.evidence.key_findings.warnings import alarms, conditions
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.statement import Statement


def find_key_findings(brief: str, handoff: Statement, inputs: Inputs) -> list[KeyFinding]:
    if not brief or len(brief) > SHORT:
        return []  # a manual or a whole conversation does not ask for one thing
    review = Review(brief, handoff, inputs)
    found: list[KeyFinding] = []
    for finder in (
        standouts,
        list_members,
        odd_ones_out,
        alarms,
        named_fields,
        named_items,
        conditions,
        unanswered,
    ):
        for finding in finder(review):
            quote = finding.source.quote
            if not any(quote in f.source.quote or f.source.quote in quote for f in found):
                found.append(finding)
    return found
