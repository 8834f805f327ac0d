"""Calls that go round with nothing new to show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec

from handspan_collector.model.results import Evidence, Finding
from handspan_collector.model.session import AgentRun, ToolCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import listing, quote_call
from handspan_evals.rules.context import Context
from handspan_evals.rules.repeats import invites_a_retry, request_key, same_result

_LONGEST_CYCLE = 4
_USUAL_ATTEMPTS = 3


@rule(
    "tool-loop",
    family="budget",
    help="tell the agent when to stop, or have the tool say that nothing has changed",
)
def tool_loop(
    context: Context, *, repeats: Annotated[int, msgspec.Meta(ge=2)] = 3
) -> Iterator[Finding]:
    """A call, or a short cycle of calls, repeats with no new information.

    Fires when the same call, or a cycle of up to four, gets the same results `repeats` times in a
    row. Request ids, time stamps and timings in a result are not new information, and a query's
    words in another order are not a new call.

    Not when paging or polling progresses, or a retry works in the end; when a call that fails or is
    told to wait is tried only three times; when one task goes to several children at once; or when
    results were not recorded.
    """
    for run in context.session.runs:
        if len(run.tool_calls) < repeats:
            continue
        reported = set()
        for cycle, rounds in _loops(context, run, repeats):
            subject = ", ".join(sorted({call.name for call in cycle}))
            if subject not in reported:
                reported.add(subject)
                yield _finding(context, run, cycle, rounds, subject)


def _finding(
    context: Context, run: AgentRun, cycle: Sequence[ToolCall], rounds: int, subject: str
) -> Finding:
    names = listing([call.name for call in cycle])
    evidence = []
    for call in cycle:
        evidence += [quote_call(call), Evidence(call.span_id, call.result or "(nothing)", "result")]
    what = f"called {names}" if len(cycle) == 1 else f"went through {names}"
    return context.finding(
        run,
        f"{run.name} {what} {rounds} times with the same arguments and the same result",
        evidence=evidence,
        subject=subject,
    )


def _loops(
    context: Context, run: AgentRun, repeats: int
) -> Iterator[tuple[Sequence[ToolCall], int]]:
    """The second round of each loop, and how many rounds it had."""
    calls = _steps(run)
    requests = _request_numbers(calls, repeats)
    if len(set(requests)) > len(requests) - repeats + 1:
        return
    for period in range(1, _LONGEST_CYCLE + 1):
        for start, end in _stretches(calls, requests, period):
            rounds = (end - start) // period
            if rounds < repeats:
                continue
            if period > 1 and len(set(requests[start : start + period])) == 1:
                continue
            if end < len(calls) and requests[end] == requests[end - period]:
                continue  # the next try got something new
            cycle = calls[start + period : start + 2 * period]
            may_go_on = end == len(calls) and not context.has_ended(run)
            if not ((rounds <= _USUAL_ATTEMPTS or may_go_on) and all(map(invites_a_retry, cycle))):
                yield cycle, rounds


def _steps(run: AgentRun) -> list[ToolCall]:
    """The calls that ran, with delegations made side by side as one."""
    steps: list[ToolCall] = []
    for call in run.tool_calls:
        beside = (
            call.child_ids and steps and steps[-1].child_ids and call.start_ns < steps[-1].end_ns
        )
        if not (call.is_pending or call.is_final_answer or beside):
            steps.append(call)
    return steps


def _request_numbers(calls: Sequence[ToolCall], repeats: int) -> list[int]:
    """Equal numbers for equal requests."""
    uses = Counter(call.name for call in calls)
    numbers: dict[tuple[str, str | bytes | None], int] = {}
    return [
        numbers.setdefault(request_key(call), position)
        if uses[call.name] >= repeats and (call.result is not None or call.arguments is not None)
        else position
        for position, call in enumerate(calls)
    ]


def _stretches(
    calls: Sequence[ToolCall], requests: Sequence[int], period: int
) -> Iterator[tuple[int, int]]:
    """The longest ranges in which each call repeats the one `period` before it."""
    start = 0
    for at in range(period, len(calls) + 1):
        before = at - period
        if (
            at < len(calls)
            and requests[at] == requests[before]
            and same_result(calls[at], calls[before])
        ):
            continue
        if before > start:
            yield start, at
        start = before + 1
