"""Limits on one run, and limits that a tree shares. This rule measures the budget score."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from handspan import conventions
from handspan.policy import declared
from handspan_collector.model.results import Evidence, Finding, ScorePart, Severity
from handspan_collector.model.session import AgentRun, RunStatus
from handspan_evals.rules import spending
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.calls import listing, lost_spans, shim_dropped_records, span_of, subtree
from handspan_evals.rules.context import Context
from handspan_evals.rules.spending import Charge, Use, describe

_SHARED = "shared_"


@dataclass(frozen=True)
class _Limit:
    name: str
    amount: float
    use: Use

    @property
    def words(self) -> str:
        used = "unknown" if self.use.used is None else describe(self.name, self.use.used)
        at_least = "at least " if self.use.unknown and self.use.used else ""
        return f"{at_least}{used} of {describe(self.name, self.amount)}"


@rule(
    "budget-overrun",
    family="budget",
    severity=Severity.ERROR,
    help="narrow the brief, enforce the budget with the shim, or raise the limit",
)
def budget_overrun(context: Context) -> Iterator[Finding | Measure]:
    """An agent passed one of its limits, or a tree passed one that it shares.

    Fires when tokens, the largest window, model calls, tool calls, seconds, cost or the handoff's
    size exceed the limit on the agent's span or in `handspan.toml`. One finding lists all the
    limits that a run passed, and points at the call that crossed the first. A shared limit is
    reported on the agent whose call crossed it.

    Not when exactly the limit is used. Where usage is missing from the trace, it fires only if what
    was recorded is already too much; otherwise the budget score is unknown.
    """
    for run in context.session.runs:
        if context.policies[run.id].budget:
            yield from _own_budget(context, run)
    for tree, limits in _shared_limits(context):
        for name, amount in limits.items():
            yield from _shared_budget(context, tree, name, amount)


def _own_budget(context: Context, run: AgentRun) -> Iterator[Finding | Measure]:
    amounts = declared(context.policies[run.id].budget)
    uses = {name: _own_use(context, run, name, amount) for name, amount in amounts.items()}
    limits = [_Limit(name, amounts[name], use) for name, use in uses.items() if use]
    passed = [(limit.use.crossed_by, limit) for limit in limits if limit.use.crossed_by]
    passed.sort(key=lambda pair: pair[0].time_ns)
    finding = None
    if passed:
        amounts_used = [f"{limit.name} ({limit.words})" for _, limit in passed]
        finding = context.finding(
            run,
            f"{run.name} passed its budget for {listing(amounts_used)}",
            evidence=[_crossing(context, charge, limit) for charge, limit in passed],
            subject=", ".join(sorted(limit.name for _, limit in passed)),
        )
        yield finding
    yield from (_measure(context, run, limit, finding) for limit in limits)


def _own_use(context: Context, run: AgentRun, name: str, amount: float) -> Use | None:
    if name == "seconds":
        return spending.seconds(run, amount)
    if name != "handoff_tokens":
        use = spending.total(name, _charges(context, run, name), amount)
        return _doubted(use) if context.shared(_calls_went_astray) else use
    delegation = context.session.delegation_by_child.get(run.id)
    if delegation is None or (delegation.produced is None and _wrote_nothing(run)):
        return None
    return spending.handoff_tokens(run, delegation, amount)


def _wrote_nothing(run: AgentRun) -> bool:
    """As against a handoff that the trace left out."""
    return run.status is not RunStatus.COMPLETED or run.task is not None


def _shared_limits(context: Context) -> Iterator[tuple[list[AgentRun], Mapping[str, float]]]:
    """Each tree, its top first, with the shared limits that no tree around it holds as strictly."""
    session = context.session
    trees: list[tuple[list[AgentRun], Mapping[str, float]]] = []
    in_force: dict[str | None, Mapping[str, float]] = {None: {}}
    handed_on: dict[str, list[AgentRun]] = {}  # by trace: a tree whose root passed control away
    for run in session.runs:
        above, limits = in_force[run.parent_id], context.policies[run.id].limits
        own = {
            name: amount
            for name, amount in (declared(limits) if limits else {}).items()
            if name.startswith(_SHARED) and amount < above.get(name, float("inf"))
        }
        in_force[run.id] = {**above, **own} if own else above
        if not own:
            continue
        tree = handed_on.pop(run.trace_id, []) if run.parent_id is None else []
        if not tree:
            trees.append((tree, own))
        tree += subtree(session, run)
        if run.parent_id is None and run.status is RunStatus.TRANSFERRED:
            handed_on[run.trace_id] = tree
    return iter(trees)


def _shared_budget(
    context: Context, tree: list[AgentRun], name: str, amount: float
) -> Iterator[Finding | Measure]:
    """Each run answers for the tree's total as of its own last call; the top for all of it."""
    kind = name.removeprefix(_SHARED)
    spent = sorted((c for run in tree for c in _charges(context, run, kind)), key=_time)
    use = spending.total(kind, spent, amount)
    lost = context.session.settled and context.shared(lost_spans)
    whole = _Limit(name, amount, _doubted(use) if lost else use)
    finding = None
    if crossed_by := whole.use.crossed_by:
        spender = context.session.run_by_id[crossed_by.run_id]
        whose = "its" if spender.name == tree[0].name else f"{tree[0].name}'s"
        finding = context.finding(
            spender,
            f"{spender.name} took {whose} tree past {name} ({whole.words})",
            evidence=[_crossing(context, crossed_by, whole)],
            subject=name,
            help="delegate less, give each agent a budget of its own, or raise the limit",
        )
        yield finding
    so_far, by_run = 0.0, {}
    for charge in spent:
        by_run[charge.run_id] = so_far = so_far + (charge.amount or 0)
    for run in tree:
        use = whole.use
        if run is not tree[0] and use.used is not None:
            used = by_run.get(run.id, 0.0)
            use = Use(used, crossed_by if spending.is_past(used, amount) else None, use.unknown)
        yield _measure(context, run, replace(whole, use=use), finding)


def _time(charge: Charge) -> int:
    return charge.time_ns


def _charges(context: Context, run: AgentRun, name: str) -> list[Charge]:
    return spending.charges(
        run, name, calls_recorded=bool(run.model_calls) or _needs_no_model(context, run)
    )


def _needs_no_model(context: Context, run: AgentRun) -> bool:
    """A graph that only routes, or plain code among agents that do record their calls."""
    children = context.session.children_by_parent[run.id]
    if not run.tool_calls and any(child.model_calls for child in children):
        return True
    span = span_of(context, run.id)
    by_shim = span is not None and span.source.scope_name == conventions.SCOPE
    return by_shim and context.shared(_records_model_calls)


def _records_model_calls(context: Context) -> bool:
    return any(run.model_calls for run in context.session.runs)


def _calls_went_astray(context: Context) -> bool:
    """Calls were dropped, or lost their way to their agent, so any run may have made more."""
    session = context.session
    orphaned = bool(session.loose_calls) and session.settled and context.shared(lost_spans)
    return orphaned or shim_dropped_records(session)


def _doubted(use: Use) -> Use:
    return replace(use, unknown=use.unknown or "spans are missing from the trace")


def _crossing(context: Context, charge: Charge, limit: _Limit) -> Evidence:
    span = span_of(context, charge.span_id)
    quote = f"went past {limit.name} = {describe(limit.name, limit.amount)}"
    return Evidence(charge.span_id, quote, span.name if span else "")


def _measure(context: Context, run: AgentRun, limit: _Limit, finding: Finding | None) -> Measure:
    use = limit.use
    part = ScorePart(
        name=limit.name, value=1.0, detail=limit.words, used=use.used, limit=limit.amount
    )
    if use.crossed_by and use.used and finding:
        share, span_id = limit.amount / use.used, use.crossed_by.span_id
        part = replace(part, value=share, span_id=span_id, finding_ids=(finding.id,))
    elif use.unknown:
        part = replace(part, value=None, detail=use.unknown)
    return Measure(run.id, "budget", part, part.value is None and context.has_ended(run))
