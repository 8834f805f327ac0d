"""What an agent and its tree have spent, against what they may. Safe across threads and tasks."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from handspan._guard import warn_once
from handspan._messages.replies import Reply
from handspan.errors import BudgetError
from handspan.policy import Budget, Limits


@dataclass
class Spent:
    """An agent's own use, without its subagents'."""

    tokens: int = 0
    iterations: int = 0
    tool_calls: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0


@dataclass
class _Account:
    """One set of limits, and all that has been charged to it."""

    owner: str
    prefix: str  # of the limits' names
    limits: dict[str, float]
    spent: Spent


class Ledger:
    def __init__(
        self,
        name: str,
        budget: Budget | None,
        limits: Limits | None,
        parent: Ledger | None,
        clock: Callable[[], int],
    ) -> None:
        self.lock: threading.RLock = parent.lock if parent else threading.RLock()
        self._own = _Account(name, "", _set(budget, ""), Spent())
        self._shared: list[_Account] = list(parent._shared) if parent else []
        if shared := _set(limits, "shared_"):
            self._shared.append(_Account(f"the tree of {name}", "shared_", shared, Spent()))
        self._accounts = [self._own, *self._shared]
        self._limited = {name for account in self._accounts for name in account.limits}
        self._clock = clock
        self._started_ns = clock()
        self._stopped_ns: int | None = None
        self._recent_ids: deque[str] = deque(maxlen=64)

    @property
    def counts_tokens(self) -> bool:
        return not self._limited.isdisjoint(("tokens", "window_tokens"))

    def start(self) -> None:
        self._started_ns = self._clock()

    def stop(self) -> None:
        self._stopped_ns = self._clock()

    def spent(self) -> Spent:
        with self.lock:
            seconds = ((self._stopped_ns or self._clock()) - self._started_ns) / 1e9
            return replace(self._own.spent, seconds=seconds)

    def begin_model_call(self, window_tokens: int, *, enforce: bool) -> BudgetError | None:
        """Checks and charges in one step, so that two children cannot both take the last place.

        The window's estimated tokens stay charged until `end_model_call` knows better.
        """
        with self.lock:
            wanted = {"iterations": 1, "tokens": window_tokens, "window_tokens": window_tokens}
            objection = next(self._objections(wanted), None)
            if not (objection and enforce):
                self._charge(iterations=1, tokens=window_tokens)
            return objection

    def end_model_call(self, reserved: int, used: int, reply: Reply) -> None:
        cost = self._cost(reply)
        with self.lock:
            if reply.id is not None and reply.id in self._recent_ids:
                self._recent_ids.remove(reply.id)  # another instrumentor has charged it
                self._charge(iterations=-1, tokens=-reserved)
            else:
                self._charge(tokens=used - reserved, cost_usd=cost)

    def debit_unasked(self, reply: Reply) -> None:
        """A call that another instrumentor recorded, and that we hear of once it has ended."""
        tokens, cost = (reply.input_tokens or 0) + (reply.output_tokens or 0), self._cost(reply)
        with self.lock:
            self._charge(iterations=1, tokens=tokens, cost_usd=cost)
            if reply.id is not None:
                self._recent_ids.append(reply.id)

    def begin_tool_call(self, *, enforce: bool) -> BudgetError | None:
        with self.lock:
            objection = next(self._objections({"tool_calls": 1}), None) if self._limited else None
            if not (objection and enforce):
                self._own.spent.tool_calls += 1
            return objection

    def _charge(self, *, iterations: int = 0, tokens: int = 0, cost_usd: float = 0.0) -> None:
        for account in self._accounts:
            account.spent.iterations += iterations
            account.spent.tokens += tokens
            account.spent.cost_usd += cost_usd

    def _objections(self, wanted: dict[str, int]) -> Iterator[BudgetError]:
        """A limit that is already passed stops every call; one that is reached, only a new cost."""
        self._own.spent.seconds = (self._clock() - self._started_ns) / 1e9
        for account in self._accounts:
            for name, limit in account.limits.items():
                used, more = round(getattr(account.spent, name, 0), 9), wanted.get(name, 0)
                exhausted = name == "cost_usd" and "iterations" in wanted and used >= limit
                if name != "handoff_tokens" and (used + more > limit or exhausted):
                    subject = account.prefix + name
                    message = f"{account.owner} has used {used:,.10g} of {subject} = {limit:,}"
                    message += f", and this call needs {more:,} more" if more else ""
                    if name == "window_tokens":
                        message = f"the window has about {more:,} tokens, over {name} = {limit:,}"
                    yield BudgetError(message, "budget", subject)

    def _cost(self, reply: Reply) -> float:
        if reply.cost_usd is not None or "cost_usd" not in self._limited:
            return reply.cost_usd or 0.0
        if reply.input_tokens is None:
            return 0.0
        try:
            from genai_prices import Usage, calc_price

            usage = Usage(
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                cache_read_tokens=reply.cached_tokens,
                cache_write_tokens=reply.cache_write_tokens,
            )
            return float(calc_price(usage, reply.model or "").total_price)
        except (ImportError, LookupError, ValueError):
            warn_once(
                "%s has no known price, so its calls do not count toward the cost limit; "
                "install genai-prices, or pass cost_usd to record()",
                reply.model,
            )
            return 0.0


def _set(limits: Budget | Limits | None, prefix: str) -> dict[str, float]:
    amounts = vars(limits).items() if limits else ()
    return {
        name.removeprefix(prefix): amount
        for name, amount in amounts
        if amount is not None and name.startswith(prefix)
    }
