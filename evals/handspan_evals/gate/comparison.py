"""Compare sessions with a baseline, case by case."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from handspan_collector.display import plural
from handspan_evals.gate.baseline import FEWEST_PAIRS, Baseline, Measure, Outcome, baseline_of
from handspan_evals.gate.resampling import Pair, Shift, measure_shifts
from handspan_evals.gate.scope import Scope, below, findings_behind, traces_of
from handspan_evals.gate.verdict import Check, Status


@dataclass(slots=True)
class Comparison:
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def compare(scope: Scope, baseline: Baseline, max_drop: float, repeats: int = 1) -> Comparison:
    """`repeats` is how often the command ran, so that advice can name the `--repeat` needed."""
    current = baseline_of(scope.summaries)
    result = Comparison()
    same_rules = current.scored_by == baseline.scored_by
    if not same_rules:
        result.notes.append(
            "The baseline is from other rule versions or settings "
            f"({', '.join(baseline.scored_by)}; now {', '.join(current.scored_by)}). "
            "Save it again from the code that it stands for."
        )
    pairs = _pair(baseline, current, result.notes)
    paired: Counter[Measure] = Counter()
    for then, now in pairs:
        paired.update(_sessions_with([then]) & _sessions_with([now]))
    saved = _sessions_with(baseline.cases.values())
    # An agent's own drop comes first, so that the evidence is shown under its name.
    measures = sorted(saved, key=lambda m: (m.agent is None, m.agent or "", m.score))
    enough = [measure for measure in measures if paired[measure] >= FEWEST_PAIRS]

    rare = []
    for measure in (measure for measure in measures if measure not in enough):
        if measure.agent is None and (saved[measure] >= FEWEST_PAIRS or not enough):
            result.checks.append(_too_few(measure, saved[measure], paired[measure], repeats))
        else:
            rare.append(f"{measure.score} of {measure.agent or 'all agents'}")
    if not enough:
        if not result.checks:
            result.checks.append(_too_few(Measure("scores"), 0, 0, repeats))
        return result
    if rare:
        result.notes.append(
            f"Too few runs to compare ({FEWEST_PAIRS} are needed on each side): "
            f"{', '.join(rare[:8])}{', …' if len(rare) > 8 else ''}."
        )
    for measure, shift in zip(enough, measure_shifts(pairs, enough), strict=True):
        check = _judge(scope, measure, shift, paired[measure], max_drop, same_rules)
        result.checks.append(check)
        if check.status is Status.PASSED and shift.drop > max_drop:
            result.notes.append(
                f"{check.name} fell by {shift.drop:.2f}, which these runs cannot tell from noise. "
                "More runs on both sides would."
            )
    return result


def _pair(baseline: Baseline, current: Baseline, notes: list[str]) -> list[Pair]:
    shared = sorted(baseline.cases.keys() & current.cases.keys())
    pairs = [(baseline.cases[case], current.cases[case]) for case in shared]
    gone, new = (
        [outcomes for case, outcomes in side.cases.items() if case not in other.cases]
        for side, other in ((baseline, current), (current, baseline))
    )
    rest = (_merge(gone), _merge(new))
    # Live traffic seldom repeats a task, and can still be compared as a whole.
    if _size(pairs) < FEWEST_PAIRS <= _size([*pairs, rest]):
        notes.append("Few cases are on both sides, so the others are compared without pairing.")
        return [*pairs, rest]
    if gone or new:
        notes.append(
            f"Left out of the comparison: {plural(len(gone), 'case')} only in the baseline, "
            f"and {plural(len(new), 'case')} only in these runs."
        )
    return pairs


def _merge(cases: Iterable[Counter[Outcome]]) -> Counter[Outcome]:
    merged: Counter[Outcome] = Counter()
    for outcomes in cases:
        merged.update(outcomes)
    return merged


def _size(pairs: Sequence[Pair]) -> int:
    return sum(min(then.total(), now.total()) for then, now in pairs)


def _sessions_with(cases: Iterable[Counter[Outcome]]) -> Counter[Measure]:
    sessions: Counter[Measure] = Counter()
    for outcome, count in _merge(cases).items():
        for measure, _, _ in outcome:
            sessions[measure] += count
    return sessions


def _too_few(measure: Measure, saved: int, paired: int, repeats: int) -> Check:
    message = f"too few runs: {FEWEST_PAIRS} with this score are needed on each side, and "
    if saved < FEWEST_PAIRS:
        message += f"the baseline has {saved}; save it again from more runs, with --repeat"
    elif paired:
        needed = math.ceil(FEWEST_PAIRS * repeats / paired)
        message += f"{paired} here can be paired by case; try --repeat {needed}"
    else:
        message += "none here has it in a case of the baseline"
    return Check(kind="max_drop", subject=measure.score, status=Status.UNMEASURED, message=message)


def _judge(
    scope: Scope, measure: Measure, shift: Shift, paired: int, max_drop: float, same_rules: bool
) -> Check:
    check = partial(
        Check,
        kind="max_drop",
        subject=measure.score,
        agent=measure.agent,
        value=shift.drop,
        limit=max(max_drop, shift.noise),
    )
    change = f"{shift.before:.2f} → {shift.after:.2f} over {paired:,} paired runs"
    bounds = f"max_drop {max_drop:g} and the noise, {shift.noise:.2f}"
    if shift.drop <= max(max_drop, shift.noise):
        return check(status=Status.PASSED, message=f"{change} (noise {shift.noise:.2f})")
    message = f"{change}: a drop of {shift.drop:.2f}, beyond {bounds}"
    if not same_rules:
        message += "; but other rule versions or settings scored the baseline, and may explain it"
    narrowed = scope if measure.agent is None else scope.of(measure.agent)
    low = below(narrowed, measure.score, shift.before)
    return check(
        status=Status.FAILED if same_rules else Status.UNMEASURED,
        message=message,
        findings=findings_behind(narrowed, low),
        traces=traces_of(low),
    )
