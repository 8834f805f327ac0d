"""The evidence about one agent run. Everything is worked out on first use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from handspan_collector.model.session import AgentRun, DelegationKind, Delivery
from handspan_evals.evidence.claims import check_claims
from handspan_evals.evidence.conflicts import Report, suspected_conflicts
from handspan_evals.evidence.constraints import (
    Briefed,
    Briefing,
    Restriction,
    follows,
    judge,
    reached,
    restrictions_in,
)
from handspan_evals.evidence.failures import Failures
from handspan_evals.evidence.inputs import Inputs, inputs_of
from handspan_evals.evidence.key_findings import KeyFindings
from handspan_evals.evidence.mentions import Mention, find_mentions
from handspan_evals.evidence.paste import Paste, pasted
from handspan_evals.evidence.results import Claim, Conflict, Constraint, Failure, KeyFinding
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.substance import Substance
from handspan_evals.evidence.topics import addresses
from handspan_evals.evidence.weighing import Signs, borne_out

if TYPE_CHECKING:
    from handspan_evals.evidence.session import SessionEvidence

MAX_HANDOFF = 40_000  # characters read for claims
_SIBLINGS = 4  # on either side, so that a wide fan-out costs no more for each child


class RunEvidence:
    """A run's handoff (for a root, its answer) against all that the run was given."""

    def __init__(self, evidence: SessionEvidence, run: AgentRun) -> None:
        self._evidence = evidence
        self._session = evidence.session
        self._delegation = evidence.session.delegation_by_child.get(run.id)
        self.run = run

    @cached_property
    def handoff(self) -> str | None:
        """As produced; None if the trace does not hold it."""
        produced = self._delegation.produced if self._delegation else None
        return self.run.output if produced is None else produced

    @cached_property
    def handoff_span_id(self) -> str:
        if self._delegation is not None and self._delegation.produced_span_id:
            return self._delegation.produced_span_id
        return self.run.model_calls[-1].span_id if self.run.model_calls else self.run.id

    @cached_property
    def brief(self) -> str:
        return (self._delegation.brief if self._delegation else None) or self.run.task or ""

    @cached_property
    def inputs(self) -> Inputs:
        return inputs_of(self._session, self.run, self.handoff or "")

    @cached_property
    def claims(self) -> Sequence[Claim]:
        if not self.handoff:
            return ()
        year = datetime.fromtimestamp(self.run.start_ns // 10**9, UTC).year
        claims = check_claims(self._statement, self._mentions, self.inputs, year)
        if self._delegation is not None and self._delegation.is_capped:
            end = len(self.handoff.rstrip(" \n:,./-"))  # what stands there may be half a value
            claims = [claim for claim in claims if claim.end < end or claim.holds]
        if self._evidence.entailment is None:
            return claims
        from handspan_evals.evidence.claims.entailed import check_sentences

        worded = check_sentences(self._statement, self.inputs, claims, self._evidence.entailment)
        return sorted([*claims, *worded], key=lambda claim: claim.start)

    @cached_property
    def failures(self) -> Sequence[Failure]:
        return self._failures.judged()

    @cached_property
    def _failures(self) -> Failures:
        statement = None if self.handoff is None else self._statement
        return Failures(self.run.tool_calls, self.brief, statement)

    @cached_property
    def emptiness(self) -> str | None:
        """What the handoff is in place of an answer, such as "a progress remark"."""
        return None if self.handoff is None else self._substance.emptiness()

    @cached_property
    def _substance(self) -> Substance:
        return Substance(self._statement, self.brief, self.inputs)

    @cached_property
    def paste(self) -> Paste | None:
        return pasted(self.handoff or "", self.inputs)

    @cached_property
    def key_findings(self) -> Sequence[KeyFinding]:
        if self.handoff is None or len(self.handoff) > MAX_HANDOFF:
            return ()
        return self._key_findings.judged()

    @cached_property
    def _key_findings(self) -> KeyFindings:
        return KeyFindings(self.brief, self._statement, self.inputs, self.failures)

    @cached_property
    def constraints(self) -> Sequence[Constraint]:
        """The user's restrictions that bear on this run. One lost higher up is not repeated."""
        return [
            Constraint(text=restriction.quote, passed=passed, span_id=self._root.run.id)
            for restriction, passed in (judge(self._briefing) if self._briefing else ())
        ]

    @cached_property
    def _briefing(self) -> Briefing | None:
        delegation = self._delegation
        if delegation is None or delegation.kind is DelegationKind.TRANSFER or not self.brief:
            return None
        parent = self._evidence.of(delegation.parent_id)
        root = parent._root
        restrictions = root._restrictions if follows(self.brief, root.brief) else []
        if parent is not root:
            restrictions = [r for r in restrictions if reached(r, parent._briefed)]
        if not restrictions or not self._saw_first_window:
            return None
        at = parent._places[self.run.id]
        nearby = parent._children[max(0, at - _SIBLINGS) : at + _SIBLINGS + 1]
        siblings = [child._briefed for child in nearby]
        return Briefing(root.brief, restrictions, self._briefed, siblings)

    @cached_property
    def conflicts(self) -> Sequence[Conflict]:
        """Among the handoffs that this run received from its children, the surest first."""
        return borne_out(self._suspected_conflicts)

    @cached_property
    def _suspected_conflicts(self) -> dict[Conflict, Signs]:
        heard = [child for child in self._children if child.handoff and child._came_back]
        if len(heard) < 2 or self.handoff is None:
            return {}
        first_back = min(child.run.end_ns for child in heard)
        replies = [c.reply for c in self.run.model_calls if c.reply and c.end_ns >= first_back]
        said = [self.handoff, *(f"{reply.text} {reply.reasoning}" for reply in replies)]
        reports = [Report(c.run.id, c.brief, c._statement, c._mentions, c.claims) for c in heard]
        return suspected_conflicts(reports, self.brief, "\n".join(dict.fromkeys(said)))

    def suspicions(self) -> list[Signs]:
        """All that was weighed for this run, whether or not it made a finding."""
        found = [*self._suspected_conflicts.values()]
        if self._delegation is None:
            return found
        found += self._briefing.suspicions.values() if self._briefing else ()
        found += filter(None, [self._substance.signs])
        if not (self.emptiness or self._delegation.is_capped):
            found += self._failures.suspicions.values()
            found += self._key_findings.suspicions.values()
        return found

    def touches(self, topic: str) -> bool:
        """Whether any call of this run or of those below it, failed or not, was about `topic`."""
        return any(
            addresses(f"{call.name} {call.arguments or ''}\n{call.result or ''}", topic)
            for run in self._subtree()
            for call in run.tool_calls
            if not call.is_final_answer and not call.child_ids
        )

    @cached_property
    def _statement(self) -> Statement:
        return Statement((self.handoff or "")[:MAX_HANDOFF], self.brief)

    @cached_property
    def _mentions(self) -> list[Mention]:
        return find_mentions(self._statement)

    @cached_property
    def _children(self) -> list[RunEvidence]:
        return [self._evidence.of(run.id) for run in self._session.children_by_parent[self.run.id]]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {child.run.id: at for at, child in enumerate(self._children)}

    @property
    def _came_back(self) -> bool:
        delegation = self._delegation
        if delegation is None or delegation.kind is DelegationKind.TRANSFER:
            return False
        return delegation.delivery is not Delivery.UNDELIVERED

    @cached_property
    def _root(self) -> RunEvidence:
        run = self.run
        while run.parent_id is not None:
            run = self._session.run_by_id[run.parent_id]
        return self._evidence.of(run.id)

    @cached_property
    def _restrictions(self) -> list[Restriction]:
        return restrictions_in(self.brief)

    @cached_property
    def _briefed(self) -> Briefed:
        return Briefed(self.run, self.brief, self.inputs)

    @property
    def _saw_first_window(self) -> bool:
        """If not, its system prompt or inherited history may hold what the brief lacks."""
        return any(c.window is not None and not c.window_is_partial for c in self.run.model_calls)

    def _subtree(self) -> Iterator[AgentRun]:
        pending = [self.run]
        while pending:
            run = pending.pop()
            yield run
            pending += self._session.children_by_parent[run.id]
