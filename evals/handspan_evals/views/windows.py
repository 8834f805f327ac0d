"""What one model call was given, what filled it, and how it differs from the window before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from handspan_collector.errors import NotFoundError
from handspan_collector.model.messages import Message, Origin
from handspan_collector.model.session import AgentRun, ModelCall, Session
from handspan_evals.views.window_changes import WindowChange, changes_between


@dataclass(frozen=True, slots=True, kw_only=True)
class Window:
    """`change` is None when this window, or the one to compare it with, was not recorded."""

    call: ModelCall
    number: int  # among its run's calls, from 1
    tokens: int | None  # as reported, else estimated
    make_up: Mapping[Origin, int]  # estimates, scaled to the reported total
    against: Literal["previous", "parent"] | None = None
    baseline: ModelCall | None = None
    change: WindowChange | None = None

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.call.window or ()

    @property
    def cached_share(self) -> float | None:
        usage = self.call.usage
        if usage.cached_tokens is None or not usage.input_tokens:
            return None
        return usage.cached_tokens / usage.input_tokens


def window_at(session: Session, run: AgentRun | None, index: int) -> Window:
    """The window of a run's call, counted from 0. No run means the calls outside any agent.

    A run's first call is compared with the window from which its parent delegated. A call
    that a tool made is no turn of the conversation, and is compared with nothing.
    """
    calls = run.model_calls if run else session.loose_calls
    if not 0 <= index < len(calls):
        owner = run.name if run else "the session, outside its agents,"
        raise NotFoundError(f"There is no call {index + 1}: {owner} made {len(calls)} model calls")
    call = calls[index]
    turns = (calls[earlier] for earlier in reversed(range(index)) if not calls[earlier].is_aside)
    previous = None if call.is_aside else next(turns, None)
    baseline = None if call.is_aside else previous or delegating_call(session, run)
    shares = make_up(call)
    reported = call.usage.input_tokens
    return Window(
        call=call,
        number=index + 1,
        tokens=reported if reported is not None else sum(shares.values()) or None,
        make_up=shares,
        against="previous" if previous else "parent" if baseline else None,
        baseline=baseline,
        change=changes_between(baseline, call, same_run=bool(previous)) if baseline else None,
    )


def delegating_call(session: Session, run: AgentRun | None) -> ModelCall | None:
    """The last model call that the parent began before this run did."""
    parent = session.run_by_id.get(run.parent_id or "") if run else None
    if run is None or parent is None:
        return None
    earlier = (call for call in reversed(parent.model_calls) if call.start_ns <= run.start_ns)
    return next((call for call in earlier if not call.is_aside), None)


def make_up(call: ModelCall) -> dict[Origin, int]:
    """Tokens by origin. They add up to the reported input, where the estimates were scaled."""
    if call.window is None:
        return {}
    estimates: Counter[Origin] = Counter()
    estimates[Origin.TOOL_DEFINITIONS] = sum(tool.tokens for tool in call.tools)
    for message in call.window:
        estimates[message.origin] += message.tokens
    shares, running, given = {}, 0, 0
    for origin in Origin:
        if estimates[origin]:
            # Rounding the running total keeps the parts from drifting away from the whole.
            running += estimates[origin]
            shares[origin] = round(running * call.token_scale) - given
            given += shares[origin]
    return shares
