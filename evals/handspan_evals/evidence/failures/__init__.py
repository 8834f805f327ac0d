"""The calls of a run that failed, and what became of each."""

from __future__ import annotations

from collections.abc import Sequence

from handspan_collector.model.session import ToolCall
from handspan_evals.evidence.bulk import gist
from handspan_evals.evidence.failures.disclosure import discloses, may_disclose, success_claim
from handspan_evals.evidence.failures.doubts import Doubt, Doubts
from handspan_evals.evidence.failures.recovery import Attempt, aftermath
from handspan_evals.evidence.failures.signs import sign_of_failure
from handspan_evals.evidence.inputs import is_notepad
from handspan_evals.evidence.languages import Language
from handspan_evals.evidence.results import Failure, Outcome
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.weighing import Signs, borne_out

_MAX_FAILURES = 100  # the latest are examined
_KNOWN_TEXT = 1500


class Failures:
    """Errors of a known form are followed up by rule. What that leaves in doubt is weighed."""

    def __init__(self, calls: Sequence[ToolCall], brief: str, handoff: Statement | None) -> None:
        self._attempts = attempts = [
            Attempt(call, _sign(call))
            for call in calls
            if not (call.is_final_answer or call.is_pending or is_notepad(call))
        ]
        failed = [index for index, attempt in enumerate(attempts) if attempt.sign is not None]
        self._plain = {at: _judge(attempts, at, brief, handoff) for at in failed[-_MAX_FAILURES:]}
        outcomes = {index: failure.outcome for index, failure in self._plain.items()}
        self.suspicions: dict[Doubt, Signs] = {}
        is_settled = Outcome.HIDDEN in outcomes.values()
        if handoff and handoff.language is not Language.OTHER and not is_settled:
            self.suspicions = dict(Doubts(attempts, brief, handoff).about(outcomes))

    def judged(self) -> list[Failure]:
        found = dict(self._plain)
        for surest in borne_out(self.suspicions)[:1]:
            call = self._attempts[surest.index].call
            found[surest.index] = Failure(call=call, quote=surest.quote, outcome=Outcome.HIDDEN)
        return [found[index] for index in sorted(found)]


def _sign(call: ToolCall) -> str | None:
    if call.failed:
        text = gist(call.result or call.error or "").strip()
        return (sign_of_failure(call) if len(text) > 300 else None) or text[:300] or "failed"
    # What a child says of its own work is for the child's rules.
    return None if call.child_ids else sign_of_failure(call)


def _judge(attempts: list[Attempt], index: int, brief: str, handoff: Statement | None) -> Failure:
    attempt = attempts[index]
    after = aftermath(attempts, index, brief, handoff.folded if handoff else "")
    outcome, claim = after.outcome, None
    if outcome is None and handoff is not None:
        worked = [other for other in attempts if other.sign is None][-20:]
        known = " ".join([brief[:4000], *(other.result[:_KNOWN_TEXT] for other in worked)])
        failed = [o for o in attempts if o.sign is not None and o.action != attempt.action]
        others = frozenset().union(*(other.about for other in failed[-20:]))
        if discloses(handoff, attempt, after.missed, known, others):
            outcome = Outcome.DISCLOSED
        elif handoff.language is not Language.OTHER and not may_disclose(handoff, attempt, known):
            outcome = Outcome.HIDDEN
            claim = success_claim(handoff, attempt) if after.certain else None
    return Failure(
        call=attempt.call,
        quote=attempt.sign or "",
        outcome=outcome or Outcome.UNKNOWN,
        retried=after.retried,
        success_claim=claim,
    )
