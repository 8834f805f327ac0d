"""What runs used of each limit, and the call that took them past it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from handspan.tokens import estimate_tokens
from handspan_collector import display
from handspan_collector.model.session import AgentRun, Delegation, ModelCall, Usage, total_tokens

_ROUNDING = 1e-9  # prices add up in floating point, and using exactly the limit is within it


@dataclass(frozen=True, slots=True)
class Charge:
    span_id: str
    run_id: str
    time_ns: int
    amount: float | None  # None: the trace does not say


@dataclass(frozen=True, slots=True)
class Use:
    used: float | None = None
    crossed_by: Charge | None = None
    unknown: str | None = None  # why `used` is missing, or only a lower bound


def is_past(used: float, limit: float) -> bool:
    return used > limit + _ROUNDING


def describe(name: str, amount: float) -> str:
    if name.endswith("cost_usd"):
        return f"${amount:.6f}".rstrip("0") if 0 < amount < 0.1 else display.cost(amount)
    return f"{round(amount, 3):,.10g} s" if name == "seconds" else display.count(amount)


_AMOUNTS: Mapping[str, Callable[[Usage], float | None]] = {
    "tokens": total_tokens,
    "window_tokens": lambda usage: usage.input_tokens,
    "iterations": lambda usage: 1,
    "cost_usd": lambda usage: usage.cost_usd,
}


def charges(run: AgentRun, name: str, *, calls_recorded: bool) -> list[Charge]:
    """What each of the run's own calls used of one limit."""
    if name == "tool_calls":
        ran = (call for call in run.tool_calls if not call.is_pending)
        return [Charge(call.span_id, run.id, call.start_ns, 1) for call in ran]
    if not calls_recorded:
        total = _AMOUNTS[name](run.usage) if name in ("tokens", "cost_usd") else None
        return [Charge(run.id, run.id, run.end_ns, total)]
    return [Charge(c.span_id, run.id, c.end_ns, _amount(c, name)) for c in run.model_calls]


def _amount(call: ModelCall, name: str) -> float | None:
    amount = _AMOUNTS[name](call.usage)
    return (
        0 if amount is None and call.finish_reason == "error" else amount
    )  # a refused request is free


def total(name: str, spent: Sequence[Charge], limit: float) -> Use:
    """Add the charges up in order; for a window, take the largest."""
    used, crossed_by, unknown = 0.0, None, 0
    for charge in spent:
        if charge.amount is None:
            unknown += 1
            continue
        used = max(used, charge.amount) if name == "window_tokens" else used + charge.amount
        if crossed_by is None and is_past(used, limit):
            crossed_by = charge
    if not unknown:
        return Use(used, crossed_by)
    return Use(used if unknown < len(spent) else None, crossed_by, _why_unknown(name, spent))


def _why_unknown(name: str, spent: Iterable[Charge]) -> str:
    blanks = [charge for charge in spent if charge.amount is None]
    if blanks[0].span_id == blanks[0].run_id:
        return "an agent's model calls were not recorded"
    calls = display.plural(len(blanks), "model call")
    if name.endswith("cost_usd"):
        return f"the cost of {calls} is unknown: it has no usage, or no price under [models]"
    return f"the trace has no token counts for {calls}"


def seconds(run: AgentRun, limit: float) -> Use:
    used = (run.end_ns - run.start_ns) / 1e9
    if not is_past(used, limit):
        return Use(used)
    deadline = run.start_ns + limit * 1e9
    late = [(c.end_ns, c.span_id) for c in run.model_calls if c.end_ns > deadline]
    late += [(c.end_ns, c.span_id) for c in run.tool_calls if c.end_ns > deadline]
    time_ns, span_id = min(late, default=(run.end_ns, run.id))
    return Use(used, Charge(span_id, run.id, time_ns, used))


def handoff_tokens(run: AgentRun, delegation: Delegation, limit: float) -> Use:
    """By the estimate that the shim enforces."""
    if delegation.produced is None:
        return Use(unknown="the handoff was not recorded")
    span_id = delegation.produced_span_id or run.id
    size = Charge(span_id, run.id, run.end_ns, estimate_tokens(delegation.produced))
    return total("handoff_tokens", [size], limit)
