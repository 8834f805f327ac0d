"""The judge's verdicts, as findings and scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handspan_collector.display import plain
from handspan_collector.model.results import Crash, Finding, Score, ScorePart, Severity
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
    task_scores = {}
    for case, answer in zip(cases, answers, strict=True):
        kind = _KINDS[case.question]
        finding, failed = None, isinstance(answer, Exception)
        if isinstance(answer, Exception):
            value, detail = None, f"the judge failed: {answer}"
            if all(crash.name != "judge" for crash in outcome.crashes):
                outcome.crashes.append(Crash("judge", str(answer)))
        else:
            held = sum(item.holds for item in answer)
            value = held / len(answer) if answer else None
            detail = f"{held} of {len(answer)} {kind.counts}, by the judge"
            if finding := _finding(context, case, [item for item in answer if not item.holds]):
                outcome.findings.append(as_configured(finding, context))
        if case.question == TASK_COMPLETION:
            explained = (finding.id,) if finding else ()
            part = ScorePart(name=kind.part, value=value, detail=detail, finding_ids=explained)
            reason = detail if failed else None
            task_scores[case.run.id] = Score(
                value=value, reason=reason, parts=(part,), unreliable=failed
            )
        elif failed or answer:
            outcome.measures.append(
                context.part(case.run, kind.part, value, detail, unreliable=failed)
            )
    return task_scores


def _cases(context: Context, settings: JudgeSettings, found: Sequence[Finding]) -> Iterator[Case]:
    """Nothing is paid to learn what a rule has already found."""
    from handspan_evals.judge.questions import handoff_case, task_case

    session, enabled = context.session, context.settings.enabled_rules
    questions = [q for q in _KINDS if q in settings.questions and _KINDS[q].rule in enabled]
    known = {(finding.agent_id, finding.rule) for finding in found}
    for run, delegation in context.handoffs():
        if not (delegation.produced or "").strip() or (run.id, "empty-handoff") in known:
            continue
        recorded = any(call.window for call in run.model_calls) or any(
            c.result for c in run.tool_calls
        )
        for question in questions:
            if (
                recorded
                and question != TASK_COMPLETION
                and (run.id, _KINDS[question].rule) not in known
            ):
                yield handoff_case(question, session, run)
    roots = [run for run in session.runs if run.parent_id is None]
    if TASK_COMPLETION in questions and roots and session.task and session.answer:
        yield task_case(session, max(roots, key=lambda run: run.end_ns))


def _finding(context: Context, case: Case, faults: Sequence[Item]) -> Finding | None:
    if not faults:
        return None
    kind, first = _KINDS[case.question], faults[0]
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    fault = f'{case.run.name} {kind.fault} "{plain(first.quote.quote, 100)}"{more}'
    return context.for_rule(context.settings.catalog.rules[kind.rule]).finding(
        case.run,
        f"{fault}: {first.reason}" if first.reason else fault,
        evidence=[quote for item in faults for quote in (item.quote, item.evidence) if quote],
        subject="judge",
        span_id=case.sections["ANSWER" if case.question == TASK_COMPLETION else "HANDOFF"][
            0
        ].span_id,
        severity=Severity.WARNING,
        tier="judge",
    )
