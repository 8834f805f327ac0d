"""Reasons why a pass would mean nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from handspan_collector.display import plural
from handspan_collector.model.rows import ScoreRow
from handspan_evals.gate.scope import Scope, traces_of
from handspan_evals.gate.verdict import Check, Status
from handspan_evals.settings.gate import GateSettings


def unmeasured(subject: str, message: str, traces: tuple[str, ...] = ()) -> Check:
    return Check(
        kind="data", subject=subject, status=Status.UNMEASURED, message=message, traces=traces
    )


def check_presence(scope: Scope) -> Iterator[Check]:
    if not scope.summaries:
        yield unmeasured("sessions", "there is no session to judge")
    elif not any(summary.agent_runs or summary.session.crashes for summary in scope.summaries):
        spans = plural(sum(summary.session.spans for summary in scope.summaries), "span")
        yield unmeasured(
            "agents", f"no agent was found in {spans}; `handspan doctor` says what they lack"
        )


def check_crashes(scope: Scope) -> Iterator[Check]:
    crashes: dict[str, list[tuple[str, str]]] = {}
    for summary in scope.summaries:
        for crash in summary.session.crashes:
            name, _, message = crash.partition(": ")
            crashes.setdefault(name, []).append((summary.session.trace_id, message))
    for name, found in crashes.items():
        traces = tuple(dict.fromkeys(trace for trace, _ in found))
        message = f"{name} crashed on {plural(len(traces), 'session')}: {found[0][1]}"
        yield unmeasured(name, message, traces)


def check_reliability(scope: Scope) -> Iterator[Check]:
    """Scores that were due and could not be trusted: a judge failed, or usage was dropped."""
    doubted: dict[str, list[ScoreRow]] = {}
    for summary in scope.summaries:
        for row in summary.scores:
            if row.unreliable:
                doubted.setdefault(row.name, []).append(row)
    for name, rows in doubted.items():
        reason = rows[0].reason or "the trace lost data that it rests on"
        message = f"the {name} score of {plural(len(rows), 'run')} is unknown; "
        yield unmeasured(name, f"{message}{rows[0].agent}: {reason}", traces_of(rows))


def check_rules_are_on(gate: GateSettings, enabled: Collection[str]) -> Iterator[Check]:
    rates = (rule for limits in (gate, *gate.agents.values()) for rule in limits.max_rate)
    for rule in dict.fromkeys([*(gate.fail_on or ()), *rates]):
        if rule not in enabled:
            yield unmeasured(rule, "[gate] names this rule, but it is switched off or not loaded")


def doubts(scope: Scope) -> Iterator[str]:
    """What weakens a verdict without voiding it."""
    gaps = Counter(code for s in scope.summaries for code in sorted({g.code for g in s.gaps}))
    if gaps:
        listed = ", ".join(f"{code} in {plural(n, 'session')}" for code, n in gaps.most_common())
        yield f"The traces have gaps: {listed}. `handspan doctor` says how to close them."
    if running := sum(not summary.session.settled for summary in scope.summaries):
        yield f"{plural(running, 'session')} may still grow, so some rules have not run there."
