"""What a rule is given, and how it makes findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from xxhash import xxh3_64_hexdigest

from handspan.policy import Policy
from handspan_collector.errors import HandspanError
from handspan_collector.model.results import Evidence, Finding, ScorePart, Severity
from handspan_collector.model.session import AgentRun, Delegation, RunStatus, Session
from handspan_evals import nli
from handspan_evals.rules.api import Measure, Rule

if TYPE_CHECKING:
    from handspan_evals.evidence import SessionEvidence
    from handspan_evals.settings import Settings

T = TypeVar("T")

MAX_QUOTE = 400
MAX_MESSAGE = 1000
MAX_EVIDENCE = 12


@dataclass(frozen=True)
class Context:
    """One session, as one rule or scorer sees it."""

    session: Session
    settings: Settings
    policies: Mapping[str, Policy]  # by run id: the stricter of its span's and the settings'
    _rule: Rule | None = None
    _found: dict[str, list[Finding]] = field(default_factory=dict)
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def evidence(self) -> SessionEvidence:
        """Claims, failures and facts, tied to their sources. All rules share one."""
        return self.shared(_evidence)

    def shared(self, compute: Callable[[Context], T]) -> T:
        """`compute(context)`, worked out once for all rules."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: T = self._shared[compute]
        return result

    def delegations(self) -> Iterator[tuple[AgentRun, Delegation]]:
        """Each delegation, with its child."""
        for delegation in self.session.delegations:
            yield self.session.run_by_id[delegation.child_id], delegation

    def handoffs(self) -> Iterator[tuple[AgentRun, Delegation]]:
        """The delegations whose child has ended, so that its handoff can be judged."""
        return (pair for pair in self.delegations() if self.has_ended(pair[0]))

    def has_ended(self, run: AgentRun) -> bool:
        """False while the run may still be at work, or its spans on their way."""
        if run.status is RunStatus.RUNNING:
            return False
        return self.session.settled or run.status is not RunStatus.UNKNOWN

    def found(self, rule: str) -> tuple[Finding, ...]:
        """The findings of a rule that this one names in `after`."""
        return tuple(self._found.get(rule, ()))

    def for_rule(self, rule: Rule) -> Context:
        return Context(self.session, self.settings, self.policies, rule, self._found, self._shared)

    def record(self, rule: str, findings: list[Finding]) -> None:
        self._found[rule] = findings

    def finding(
        self,
        run: AgentRun,
        message: str,
        *,
        evidence: Iterable[Evidence] = (),
        subject: str = "",
        span_id: str | None = None,
        help: str | None = None,
        severity: Severity | None = None,
        tier: str | None = None,
        caused_by: str | None = None,
    ) -> Finding:
        """A finding against `run`.

        `subject` tells apart the findings of one rule on one agent. Choose what stays the same
        from run to run, such as a tool's name: waivers and recurring problems rest on it.
        `span_id` is where the replay opens: by default the first evidence, else the run.
        """
        rule = self._rule
        if rule is None:
            raise TypeError("only a rule makes findings; a scorer returns a number")
        quotes = tuple(_shorten(item) for item in evidence)[:MAX_EVIDENCE]
        anchor = span_id or (quotes[0].span_id if quotes else run.id)
        return Finding(
            id=_digest(rule.name, run.trace_id, run.id, anchor, subject),
            fingerprint=_digest(self.session.project, rule.name, run.path, subject),
            rule=rule.name,
            severity=rule.severity if severity is None else Severity(severity),
            agent=run.name,
            agent_id=run.id,
            agent_path=run.path,
            span_id=anchor,
            subject=_text(subject, MAX_QUOTE),
            message=_text(message, MAX_MESSAGE),
            evidence=quotes,
            help=_text(rule.help if help is None else help, MAX_MESSAGE),
            tier=tier or ("custom" if rule.family == "custom" else "default"),
            caused_by=caused_by,
        )

    def part(
        self,
        run: AgentRun,
        name: str,
        value: float | None,
        detail: str = "",
        *,
        score: str = "handoff",
        unreliable: bool = False,
    ) -> Measure:
        """A part of a built-in score, for the rule to yield. With None, `detail` says why.

        Where several rules measure one part of the handoff score, the lowest holds.
        """
        if value is not None and not 0 <= value <= 1:
            raise ValueError(f"a part is a number from 0 to 1, not {value!r}")
        return Measure(run.id, score, ScorePart(name=name, value=value, detail=detail), unreliable)


def _evidence(context: Context) -> SessionEvidence:
    from handspan_evals.evidence import SessionEvidence

    entailment = None
    if context.settings.nli:
        with suppress(HandspanError):  # scoring reports it once, and the default tier still runs
            entailment = nli.load(context.settings.nli.model)
    return SessionEvidence(context.session, entailment=entailment)


def _shorten(item: Evidence) -> Evidence:
    return Evidence(item.span_id, _text(item.quote, MAX_QUOTE), _text(item.label, MAX_QUOTE))


def _text(text: str, limit: int) -> str:
    """Short, and fit to store: JSON escapes in a trace can yield half a surrogate pair."""
    if not isinstance(text, str):
        raise TypeError(f"a finding's message, subject and evidence must be text, not {text!r:.40}")
    short = text if len(text) <= limit else text[: limit - 1] + "…"
    return short if short.isascii() else short.encode(errors="replace").decode()


def _digest(*fields: str) -> str:
    # Reviews and waivers store these, so the recipe never changes.
    return xxh3_64_hexdigest("\x1f".join(fields).encode("utf-8", "surrogatepass"))
