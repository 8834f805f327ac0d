"""The judge's verdicts, as findings and scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handspan_collector.display import plain
from handspan_collector.model.results import Crash, Finding, Score, ScorePart, Severity
from handspan_collector.model.session import AgentRun
from handspan_evals.rules.api import Measure
from handspan_evals.rules.context import Context
from handspan_evals.scoring.running import Outcome, as_configured
from handspan_evals.settings.tiers import JudgeSettings, Question

if TYPE_CHECKING:
    from handspan_evals.judge.questions import Case
    from handspan_evals.judge.verdicts import Item

TASK_COMPLETION: Question = "task-completion"  # also the name of the lead's score


@dataclass(frozen=True)
class _Kind:
    rule: str
    part: str
    counts: str
    fault: str


_KINDS: dict[Question, _Kind] = {
    "faithfulness": _Kind("unsupported-claim", "faithful", "claims supported", "claimed"),
    "completeness": _Kind("dropped-finding", "complete", "key findings kept", "left out"),
    TASK_COMPLETION: _Kind("incomplete-task", TASK_COMPLETION, "requirements met", "did not meet"),
}


def add_judge(context: Context, settings: JudgeSettings, outcome: Outcome) -> dict[str, Score]:
    """Add to the outcome; return the task-completion score, by the lead's id."""
    from handspan_evals.judge.asking import Judge

    cases = list(_cases(context, settings, outcome.findings))
    answers = Judge(settings, context.settings.models).answers(cases) if cases else []
    if failure := next((answer for answer in answers if isinstance(answer, Exception)), None):
        outcome.crashes.append(Crash("judge", str(failure)))
    task_scores = {}
    for case, answer in zip(cases, answers, strict=True):
        failed = isinstance(answer, Exception)
        part, finding = _weigh(context, case, answer)
        if finding:
            outcome.findings.append(as_configured(finding, context))
        if case.question == TASK_COMPLETION:
            reason = part.detail if failed else None
            score = Score(value=part.value, reason=reason, parts=(part,), unreliable=failed)
            task_scores[case.run.id] = score
        elif answer:
            outcome.measures.append(Measure(case.run.id, "handoff", part, failed))
    return task_scores


def _cases(context: Context, settings: JudgeSettings, found: Sequence[Finding]) -> Iterator[Case]:
    """Nothing is paid to learn what a rule has already found, or what the trace cannot show."""
    from handspan_evals.judge.questions import handoff_case, task_case

    session, enabled = context.session, context.settings.enabled_rules
    asked = {question for question in settings.questions if _KINDS[question].rule in enabled}
    known = {(finding.agent_id, finding.rule) for finding in found}

    def is_open(question: Question, run: AgentRun) -> bool:
        answered = {(run.id, _KINDS[question].rule), (run.id, "empty-handoff")}
        return question in asked and known.isdisjoint(answered)

    for run, delegation in context.handoffs():
        if not (delegation.produced or "").strip():
            continue
        if is_open("faithfulness", run) and not context.evidence.of(run.id).inputs.doubt:
            yield handoff_case("faithfulness", session, run)
        if is_open("completeness", run) and any(call.result for call in run.tool_calls):
            yield handoff_case("completeness", session, run)
    roots = [run for run in session.runs if run.parent_id is None]
    if TASK_COMPLETION in asked and roots and session.task and session.answer:
        yield task_case(session, max(roots, key=lambda run: run.end_ns))


def _weigh(
    context: Context, case: Case, answer: Sequence[Item] | Exception
) -> tuple[ScorePart, Finding | None]:
    kind = _KINDS[case.question]
    if isinstance(answer, Exception):
        return ScorePart(name=kind.part, value=None, detail=f"the judge failed: {answer}"), None
    faults = [item for item in answer if not item.holds]
    finding = _finding(context, case, faults) if faults else None
    held = len(answer) - len(faults)
    part = ScorePart(
        name=kind.part,
        value=held / len(answer) if answer else None,
        detail=f"{held} of {len(answer)} {kind.counts}, by the judge",
        finding_ids=(finding.id,) if finding else (),
    )
    return part, finding


def _finding(context: Context, case: Case, faults: Sequence[Item]) -> Finding:
    kind, first = _KINDS[case.question], faults[0]
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    fault = f'{case.run.name} {kind.fault} "{plain(first.quote.quote, 100)}"{more}'
    return context.for_rule(context.settings.catalog.rules[kind.rule]).finding(
        case.run,
        f"{fault}: {first.reason}" if first.reason else fault,
        evidence=[quote for item in faults for quote in (item.quote, item.evidence) if quote],
        subject="judge",
        span_id=case.judged.span_id,
        severity=Severity.WARNING,
        tier="judge",
    )
