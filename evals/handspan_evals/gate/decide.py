"""Run every check of the gate on some sessions."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime

from handspan_collector.model.rows import Summary
from handspan_evals.gate import soundness
from handspan_evals.gate.baseline import Baseline
from handspan_evals.gate.scope import Scope
from handspan_evals.gate.thresholds import check_findings, check_thresholds, tolerated
from handspan_evals.gate.verdict import Check, Status, Verdict
from handspan_evals.gate.waivers import apply_waivers
from handspan_evals.settings import Settings


def decide(
    summaries: Sequence[Summary],
    settings: Settings,
    *,
    baseline: Baseline | None = None,
    earlier: Sequence[Check] = (),
    repeats: int = 1,
    today: date | None = None,
) -> Verdict:
    """The order of the sessions changes nothing. `earlier` holds checks of how they were got."""
    gate = settings.gate
    ordered = sorted(summaries, key=lambda s: (s.session.started_at, s.session.trace_id))
    sifted = apply_waivers(ordered, settings.waivers, today or datetime.now(UTC).date())
    scope = Scope(sifted.summaries)
    checks, notes = list(earlier), list(sifted.notes)
    if absent := list(soundness.check_presence(scope)):
        if ordered or not any(check.kind == "data" for check in earlier):
            checks += absent
        return Verdict(sessions=len(ordered), delegations=0, checks=tuple(checks))

    checks += soundness.check_crashes(scope)
    checks += soundness.check_reliability(scope)
    checks += soundness.check_rules_are_on(gate, settings.enabled_rules)
    checks += check_findings(scope, gate.fail_on)
    checks += check_thresholds(scope, gate)
    if baseline is not None:
        from handspan_evals.gate.comparison import compare  # loads NumPy

        comparison = compare(scope, baseline, gate.max_drop, repeats)
        checks += comparison.checks
        notes += comparison.notes
    if not checks:
        message = "the sessions were scored, and [gate] asks for nothing more"
        checks.append(Check(kind="data", subject="", status=Status.PASSED, message=message))
    if all(check.status is not Status.FAILED for check in checks):
        notes += tolerated(scope, gate)
    return Verdict(
        sessions=len(ordered),
        delegations=sum(summary.session.delegations for summary in ordered),
        checks=tuple(checks),
        scores={name: scope.mean(name) for name in scope.score_names()},
        waived=sifted.waived,
        notes=(*notes, *soundness.doubts(scope)),
    )
