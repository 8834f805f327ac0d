"""The three built-in scores, from the parts that the rules measured."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import get_args

from handspan_collector.model.results import BUILT_IN_SCORES, Finding, Score, ScorePart
from handspan_collector.model.session import AgentRun
from handspan_evals.rules.api import HandoffPart, Measure
from handspan_evals.rules.context import Context
from handspan_evals.scoring.running import Outcome

CAP_WITH_A_FINDING = 0.5

_HANDOFF_PARTS: tuple[str, ...] = get_args(HandoffPart)
_MEASURED_BY = {
    "budget": ("budget-overrun",),
    "contract": ("contract-violation", "uncovered-scope"),
}


def built_in_scores(
    context: Context, outcome: Outcome, stands_for: Mapping[str, str]
) -> dict[str, dict[str, Score]]:
    """All three for each delegation, and for a root those that were due."""
    rules = context.settings.catalog.rules
    measures: dict[tuple[str, str], list[Measure]] = defaultdict(list)
    for measure in outcome.measures:
        measures[measure.run_id, measure.score].append(measure)
    against: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in outcome.findings:
        if part := getattr(rules.get(finding.rule), "part", None):
            against[finding.agent_id][part].append(finding)
    crashed = _crashed_by_score(context, outcome)

    scores: dict[str, dict[str, Score]] = {}
    for run in context.session.runs:
        own = scores[run.id] = {}
        delegated = run.id in context.session.delegation_by_child
        for name in BUILT_IN_SCORES:
            measured = measures.get((run.id, name), [])
            if not delegated and (name == "handoff" or not measured):
                continue
            if name == "handoff":
                parts = _handoff_parts(measured, against.get(run.id, {}), stands_for)
            else:
                parts = tuple(measure.part for measure in measured)
            doubts = [m.part.detail for m in measured if m.unreliable] + crashed[name]
            own[name] = _score(name, parts, doubts, _not_due(context, run, name, parts))
    return scores


def _score(name: str, parts: Sequence[ScorePart], doubts: list[str], not_due: str | None) -> Score:
    if not_due and not doubts:
        return Score(value=None, reason=not_due)
    values = [part.value for part in parts if part.value is not None]
    if doubts:
        # A limit already passed stays passed, whatever else is unknown.
        passed = min(values) if name == "budget" and values and min(values) < 1 else None
        return Score(value=passed, reason=doubts[0], parts=tuple(parts), unreliable=True)
    if not values:
        reason = next((part.detail for part in parts if part.detail), "no rule measured it")
        return Score(value=None, reason=reason, parts=tuple(parts))
    value = sum(values) / len(values) if name == "contract" else min(values)
    return Score(value=value, parts=tuple(parts))


def _not_due(context: Context, run: AgentRun, name: str, parts: Sequence[ScorePart]) -> str | None:
    """Why there is nothing to measure, if that is so."""
    policy = context.policies[run.id]
    if name == "budget":
        return None if parts or policy.budget else "no budget is declared"
    if name == "contract" and not (parts or policy.contract):
        return "no contract is declared"
    if not context.has_ended(run):
        return "the agent is still running"
    if name == "handoff" and not _has_content(run):
        return "the trace holds no content"
    return None


def _has_content(run: AgentRun) -> bool:
    return run.output is not None or any(call.window or call.reply for call in run.model_calls)


def _handoff_parts(
    measures: Iterable[Measure],
    against: Mapping[str, list[Finding]],
    stands_for: Mapping[str, str],
) -> tuple[ScorePart, ...]:
    """The lowest measure of each part, and at most 0.5 where a finding is against it."""
    lowest: dict[str, ScorePart] = {}
    for each in sorted((m.part for m in measures), key=lambda p: 2 if p.value is None else p.value):
        lowest.setdefault(each.name, each)
    for name, findings in against.items():
        part = lowest.get(name)
        if part is None or part.value is None or part.value >= 1:
            part = ScorePart(name=name, value=1.0, detail=findings[0].message)
        lowest[name] = replace(
            part,
            value=min(part.value or 0.0, CAP_WITH_A_FINDING),
            span_id=part.span_id or findings[0].span_id,
            finding_ids=tuple(dict.fromkeys(stands_for.get(f.id, f.id) for f in findings)),
        )
    order = [*_HANDOFF_PARTS, *lowest]
    return tuple(sorted(lowest.values(), key=lambda part: order.index(part.name)))


def _crashed_by_score(context: Context, outcome: Outcome) -> dict[str, list[str]]:
    """A score that a crashed rule would have had a say in is unknown."""
    doubts: dict[str, list[str]] = {name: [] for name in BUILT_IN_SCORES}
    for crash in outcome.crashes:
        rule = context.settings.catalog.rules.get(crash.name)
        if crash.name == "nli" and context.settings.nli:
            doubts["handoff"].append("the NLI model did not load")
        if rule and rule.part:
            doubts["handoff"].append(f"the rule {crash.name} crashed")
        for score, names in _MEASURED_BY.items():
            if crash.name in names:
                doubts[score].append(f"the rule {crash.name} crashed")
    return doubts
