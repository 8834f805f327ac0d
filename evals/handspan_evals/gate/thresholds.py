"""The checks that `[gate]` asks for: rules that fail it, floors and ceilings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from handspan_collector import display
from handspan_collector.display import plural
from handspan_collector.model.rows import AgentRunRow, FindingRow, SessionRow
from handspan_evals.gate.scope import Scope, below, findings_behind, mean, traces_of
from handspan_evals.gate.verdict import Check, Status
from handspan_evals.settings.gate import GateSettings, Thresholds
from handspan_evals.settings.names import suggest


def check_findings(scope: Scope, fail_on: Sequence[str] | None) -> Iterator[Check]:
    by_rule: dict[str, list[FindingRow]] = {rule: [] for rule in fail_on or ()}
    for finding in scope.findings():
        if finding.rule in fail_on if fail_on is not None else finding.severity == "error":
            by_rule.setdefault(finding.rule, []).append(finding)
    if fail_on is None and not by_rule:
        yield Check(kind="fail_on", subject="errors", status=Status.PASSED, message="no errors")
    for rule, found in by_rule.items():
        traces = traces_of(found)
        where = f"{plural(len(found), 'finding')} in {plural(len(traces), 'session')}"
        yield Check(
            kind="fail_on",
            subject=rule,
            status=Status.FAILED if found else Status.PASSED,
            message=where if found else "no findings",
            value=len(found),
            limit=0,
            findings=tuple(found),
            traces=traces,
        )


def tolerated(scope: Scope, gate: GateSettings) -> Iterator[str]:
    """A first gate has no settings, and would pass over an invented number without a word."""
    if gate.fail_on is not None:
        return
    rules = Counter(
        finding.rule
        for finding in scope.findings()
        if finding.severity == "warning" and finding.rule not in gate.max_rate
    )
    if rules:
        listed = ", ".join(f"{count:,} {rule}" for rule, count in rules.most_common())
        yield (
            f"Warnings alone do not fail the gate: {listed}. "
            "To fail on them, set fail_on or min under [gate] in handspan.toml."
        )


def check_thresholds(scope: Scope, gate: GateSettings) -> Iterator[Check]:
    yield from _check(scope, gate)
    agents = scope.agents()
    for glob in gate.agents:
        if not any(_is_named(agent, glob) for agent in agents):
            message = f"no agent of this name ran; {suggest(glob, agents)}"
            yield Check(kind="agents", subject=glob, status=Status.UNMEASURED, message=message)
    for agent in agents:
        if globs := [glob for glob in gate.agents if _is_named(agent, glob)]:
            yield from _check_agent(scope.of(agent), globs, gate)


def _is_named(agent: str, glob: str) -> bool:
    return agent == glob or fnmatchcase(agent, glob)


def _check_agent(scope: Scope, globs: list[str], gate: GateSettings) -> Iterator[Check]:
    """The most specific glob wins, key by key."""
    globs.sort(key=lambda glob: (glob == scope.agent, len(glob.replace("*", "").replace("?", ""))))
    layers = [gate.agents[glob] for glob in globs]
    # A glob such as "*" also matches leads. It sets no floor on a score that a lead does not owe.
    is_lead = not any(run.delegated for s in scope.summaries for run in s.agent_runs)
    by_glob = is_lead and scope.agent not in globs

    def owed(name: str) -> bool:
        return not by_glob or bool(scope.scores(name))

    def last(values: Iterator[float | None]) -> float | None:
        return next((value for value in reversed(list(values)) if value is not None), None)

    merged = Thresholds(
        min={k: v for layer in layers for k, v in layer.min.items() if owed(k)},
        min_scored={k: v for layer in layers for k, v in layer.min_scored.items() if owed(k)},
        max_rate={k: v for layer in layers for k, v in layer.max_rate.items()},
        max_tokens=last(layer.max_tokens for layer in layers),
        max_cost_usd=last(layer.max_cost_usd for layer in layers),
    )
    yield from _check(scope, merged)


def _check(scope: Scope, limits: Thresholds) -> Iterator[Check]:
    yield from (_floor(scope, name, floor) for name, floor in limits.min.items())
    yield from (_share_scored(scope, name, floor) for name, floor in limits.min_scored.items())
    yield from (_rate(scope, rule, ceiling) for rule, ceiling in limits.max_rate.items())
    if limits.max_tokens is not None:
        yield _ceiling(scope, "max_tokens", limits.max_tokens, _tokens, display.count)
    if limits.max_cost_usd is not None:
        yield _ceiling(scope, "max_cost_usd", limits.max_cost_usd, _cost, display.cost)


def _floor(scope: Scope, name: str, floor: float) -> Check:
    check = partial(Check, kind="min", subject=name, agent=scope.agent, limit=floor)
    found = scope.mean(name)
    if found.value is None:
        return check(status=Status.UNMEASURED, message=_why_unscored(scope, name))
    counted = f"{found.scored:,} scored, {found.unscored:,} unscored"
    if found.value >= floor:
        message = f"mean {found.value:.2f}, floor {floor:g} ({counted})"
        return check(status=Status.PASSED, message=message, value=found.value)
    # Never write that 0.80 is under 0.8.
    places = next(places for places in range(2, 10) if round(found.value, places) < floor)
    low = below(scope, name, floor)
    return check(
        status=Status.FAILED,
        message=f"mean {found.value:.{places}f} is under the floor of {floor:g} ({counted})",
        value=found.value,
        findings=findings_behind(scope, low),
        traces=traces_of(low),
    )


def _why_unscored(scope: Scope, name: str) -> str:
    if name not in scope.score_names():
        return f"no run has a score of this name; {suggest(name, scope.score_names())}"
    reasons = Counter(row.reason for row in scope.scores(name) if row.reason)
    if not reasons:
        return "no delegation was found, so none has this score"
    return f"no delegation has this score: {reasons.most_common(1)[0][0]}"


def _share_scored(scope: Scope, name: str, floor: float) -> Check:
    check = partial(Check, kind="min_scored", subject=name, agent=scope.agent, limit=floor)
    found = scope.mean(name)
    due = found.scored + found.unscored
    if not due:
        return check(status=Status.UNMEASURED, message=_why_unscored(scope, name))
    share = found.scored / due
    message = f"{found.scored:,} of {due:,} scored ({share:.0%}), floor {floor * 100:g}%"
    if share >= floor:
        return check(status=Status.PASSED, message=message, value=share)
    unscored = [row for row in scope.scores(name) if row.value is None]
    for (agent, reason), _ in Counter((r.agent, r.reason) for r in unscored).most_common(1):
        message += f"; {agent}: {reason}"
    return check(status=Status.FAILED, message=message, value=share, traces=traces_of(unscored))


def _rate(scope: Scope, rule: str, ceiling: float) -> Check:
    hit = sum(any(f.rule == rule for f in summary.findings) for summary in scope.summaries)
    rate = hit / len(scope.summaries)
    found = [finding for finding in scope.findings() if finding.rule == rule and rate > ceiling]
    return Check(
        kind="max_rate",
        subject=rule,
        agent=scope.agent,
        status=Status.FAILED if found else Status.PASSED,
        message=f"in {hit:,} of {plural(len(scope.summaries), 'session')} ({rate:.0%}), "
        f"ceiling {ceiling * 100:g}%",
        value=rate,
        limit=ceiling,
        findings=tuple(found),
        traces=traces_of(found),
    )


def _ceiling(
    scope: Scope,
    kind: str,
    ceiling: float,
    measure: Callable[[SessionRow | AgentRunRow], float | None],
    write: Callable[[float], str],
) -> Check:
    check = partial(Check, kind=kind, subject="", agent=scope.agent, limit=ceiling)
    unit = "run" if scope.agent else "session"
    rows: list[SessionRow | AgentRunRow] = [
        row for s in scope.summaries for row in (s.agent_runs if scope.agent else [s.session])
    ]
    known = [(used, row.trace_id) for row in rows if (used := measure(row)) is not None]
    value = mean([used for used, _ in known])
    missing = "a price; set one under [models]" if measure is _cost else "token counts"
    if value is None:
        return check(status=Status.UNMEASURED, message=f"no {unit} has {missing}")
    message = f"mean {write(value)} a {unit}, ceiling {write(ceiling)}"
    if value <= ceiling:
        lacking = [row.trace_id for row in rows if _tokens(row) and measure(row) is None]
        lacking += [g.trace_id for s in scope.summaries for g in s.gaps if g.code == "no-usage"]
        if traces := tuple(dict.fromkeys(lacking)):
            message += f"; but a model call in {plural(len(traces), 'session')} lacks {missing}"
            return check(status=Status.UNMEASURED, message=message, value=value, traces=traces)
        return check(status=Status.PASSED, message=message, value=value)
    over = dict.fromkeys(trace for used, trace in sorted(known, reverse=True) if used > ceiling)
    return check(status=Status.FAILED, message=message, value=value, traces=tuple(over))


def _tokens(row: SessionRow | AgentRunRow) -> float | None:
    return None if row.input_tokens is None else row.input_tokens + (row.output_tokens or 0)


def _cost(row: SessionRow | AgentRunRow) -> float | None:
    return row.cost_usd
