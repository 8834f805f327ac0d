"""The evidence about one agent run. Everything is worked out on first use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from handspan_collector.model.session import AgentRun, DelegationKind, Delivery
from handspan_evals.evidence.claims import check_claims
from handspan_evals.evidence.conflicts import Report, find_conflicts
from handspan_evals.evidence.constraints import (
    Briefed,
    Restriction,
    judge,
    reached,
    restrictions_in,
)
from handspan_evals.evidence.failures import find_failures
from handspan_evals.evidence.inputs import Inputs, inputs_of
from handspan_evals.evidence.key_findings import find_key_findings
from handspan_evals.evidence.mentions import Mention, find_mentions
from handspan_evals.evidence.results import Claim, Conflict, Constraint, Failure, KeyFinding
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.substance import Paste, emptiness, pasted
from handspan_evals.evidence.topics import addresses

if TYPE_CHECKING:
    from handspan_evals.evidence.session import SessionEvidence

MAX_HANDOFF = 40_000  # characters read for claims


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
            end = len(self.handoff.rstrip())  # what stands there may be half a value
            claims = [claim for claim in claims if claim.end < end or claim.holds]
        if self._evidence.entailment is None:
            return claims
        from handspan_evals.evidence.claims.entailed import check_sentences

        worded = check_sentences(self._statement, self.inputs, claims, self._evidence.entailment)
        return sorted([*claims, *worded], key=lambda claim: claim.start)

    @cached_property
    def failures(self) -> Sequence[Failure]:
        statement = None if self.handoff is None else self._statement
        return find_failures(self.run.tool_calls, self.brief, statement)

    @cached_property
    def emptiness(self) -> str | None:
        """What the handoff is in place of an answer, such as "a progress remark"."""
        return None if self.handoff is None else emptiness(self._statement, self.brief, self.inputs)

    @cached_property
    def paste(self) -> Paste | None:
        return pasted(self.handoff or "", self.inputs)

    @cached_property
    def key_findings(self) -> Sequence[KeyFinding]:
        if self.handoff is None or len(self.handoff) > MAX_HANDOFF:
            return ()
        return find_key_findings(self.brief, self._statement, self.inputs)

    @cached_property
    def constraints(self) -> Sequence[Constraint]:
        """The user's restrictions that bear on this run. One lost higher up is not repeated."""
        delegation = self._delegation
        if delegation is None or delegation.kind is DelegationKind.TRANSFER or not self.brief:
            return ()
        parent = self._evidence.of(delegation.parent_id)
        root = parent._root
        restrictions = root._restrictions
        if parent is not root:
            restrictions = [r for r in restrictions if reached(r, parent._briefed)]
        if not restrictions or not self._saw_first_window:
            return ()
        siblings = [child._briefed for child in parent._children]
        return [
            Constraint(text=restriction.text, passed=passed, span_id=root.run.id)
            for restriction, passed in judge(root.brief, restrictions, self._briefed, siblings)
        ]

    @cached_property
    def conflicts(self) -> Sequence[Conflict]:
        """Among the handoffs that this run received from its children."""
        heard = [child for child in self._children if child.handoff and child._came_back]
        if len(heard) < 2 or self.handoff is None:
            return ()
        first_back = min(child.run.end_ns for child in heard)
        replies = [c.reply for c in self.run.model_calls if c.reply and c.end_ns >= first_back]
        said = [self.handoff, *(f"{reply.text} {reply.reasoning}" for reply in replies)]
        reports = [Report(c.run.id, c.brief, c._statement, c._mentions) for c in heard]
        return find_conflicts(reports, self.brief, "\n".join(dict.fromkeys(said)))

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
