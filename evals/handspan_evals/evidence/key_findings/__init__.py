"""The parts of a run's tool results that plainly answer its brief, and whether they went up."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.inputs import Inputs
from handspan_evals.evidence.key_findings.account import Account
from handspan_evals.evidence.key_findings.pieces import Piece
from handspan_evals.evidence.key_findings.review import Review
from handspan_evals.evidence.key_findings.signs import omissions, skipped_fields
from handspan_evals.evidence.results import Failure, KeyFinding, Outcome
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.weighing import Signs, borne_out


class KeyFindings:
    def __init__(
        self, brief: str, handoff: Statement, inputs: Inputs, failures: Sequence[Failure]
    ) -> None:
        self._review = Review(brief, handoff, inputs)
        self._account = Account(self._review)
        # A manual or a whole conversation does not ask for one thing.
        self._asks_one_thing = 0 < len(brief) <= SHORT
        self._outcomes = {failure.call.span_id: failure.outcome for failure in failures}

    @cached_property
    def suspicions(self) -> dict[Piece, Signs]:
        found = omissions(self._review, self._account) if self._asks_one_thing else ()
        return {piece: signs for piece, signs in found if self._is_data(piece)}

    def _is_data(self, piece: Piece) -> bool:
        """A failure is another rule's matter, but for a list of what failed, as of tests."""
        outcome = self._outcomes.get(piece.source.span_id)
        return outcome is None or (outcome is Outcome.DISCLOSED and bool(piece.list_id))

    def judged(self) -> list[KeyFinding]:
        """Those dropped, the surest first, and then the pieces with values that were kept."""
        if not self._asks_one_thing:
            return []
        skipped = filter(self._is_data, skipped_fields(self._review, self._account))
        dropped = dict.fromkeys([*skipped, *borne_out(self.suspicions)])
        kept = [
            piece
            for result in self._review.results
            for piece in result.told
            if result.traces[piece].is_named and piece not in dropped
        ]
        return [
            KeyFinding(
                source=piece.source.cite(piece.start, piece.end, 0), kept=piece not in dropped
            )
            for piece in (*dropped, *kept)
        ]
