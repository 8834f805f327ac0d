"""Delegations that were asked for and never started."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan import conventions
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import AgentRun, RunStatus, ToolCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.broken_lifecycle import lifecycles
from handspan_evals.rules.calls import (
    attribute,
    delegation_tools,
    json_object,
    lost_spans,
    quote_call,
    starting_calls,
)
from handspan_evals.rules.context import Context
from handspan_evals.rules.windows import turns

_NO_SUCH_AGENT = re.compile(
    r"(?:cannot|could not|can't|unable to) (?:invoke|start|spawn|delegate|launch)"
    r"|(?:unknown|no such|invalid) (?:sub)?agent"
    r"|(?:agent|coworker)\b.{0,60}(?:not found|not exist)",
    re.I,
)
_ROLE_KEYS = ("agent", "agent_name", "subagent_type", "coworker", "role")


@rule(
    "lost-delegation",
    family="handoff",
    severity=Severity.ERROR,
    help="run every tool call of a reply, and give the parent an error for one that cannot start",
)
def lost_delegation(context: Context) -> Iterator[Finding]:
    """The parent asked for a delegation that never started. It is reported on the parent.

    Fires when the parent's model requested a tool that starts subagents, nothing ran it, and the
    parent carried on; or when the shim validated a delegation that never started. It is a warning
    when the tool answered that there is no such agent and the parent did not try again, or when a
    batch of tasks started fewer children than it names.

    Not when the tool returned a result, since its agent may simply not be traced; when a policy
    refused it; when the parent stopped there, as for approval; or when spans are missing.
    """
    if not context.session.settled or context.shared(lost_spans):
        return
    tools = context.shared(delegation_tools)
    reported = set()
    for run in context.session.runs:
        last_start = max((call.start_ns for call in run.tool_calls if call.child_ids), default=0)
        for call in run.tool_calls:
            if call.name in tools or (call.is_pending and _looks_like_one(context, call)):
                for finding in _check_call(context, run, call, last_start):
                    reported.add((run.id, finding.subject))
                    yield finding
    yield from (f for f in _never_started(context) if (f.agent_id, f.subject) not in reported)


def _check_call(
    context: Context, run: AgentRun, call: ToolCall, last_start: int
) -> Iterator[Finding]:
    def lost(what: str, severity: Severity | None, *more: Evidence) -> Finding:
        return context.finding(
            run,
            f"{run.name} asked for {what}",
            evidence=[quote_call(call), *more],
            subject=_role(call) or call.name,
            severity=severity,
        )

    if call.child_ids:
        if '"tasks"' in (call.arguments or ""):
            tasks = json_object(call.arguments).get("tasks")
            if isinstance(tasks, list) and len(tasks) > len(call.child_ids):
                started = len(call.child_ids)
                yield lost(f"{len(tasks)} delegations, and {started} started", Severity.WARNING)
    elif call.is_pending:
        if _carried_on(run, call):
            yield lost(f"a delegation to {_role(call) or call.name} that never started", None)
    elif (
        call.start_ns > last_start
        and _NO_SUCH_AGENT.search((call.result or "")[:200])
        and attribute(context, call.span_id, conventions.REFUSED) is None
    ):
        answer = Evidence(call.span_id, call.result or "", "received")
        what = f"a delegation to {_role(call) or call.name} that could not start, and let it go"
        yield lost(what, Severity.WARNING, answer)


def _carried_on(run: AgentRun, call: ToolCall) -> bool:
    """A later window was recorded whole, so the missing result is no loss of the trace's."""
    last = next(reversed(turns(run)), None)
    return (
        last is not None
        and last.span_id != call.span_id
        and last.start_ns >= call.start_ns
        and last.window is not None
        and not last.window_is_partial
    )


def _never_started(context: Context) -> Iterator[Finding]:
    runs = context.session.run_by_id
    started = {attribute(context, run_id, conventions.DELEGATION_ID) for run_id in runs}
    for state in context.shared(lifecycles):
        parent = runs.get(state.parent_span_id or "")
        waiting = state.stage in ("proposed", "validated") and state.id not in started
        if waiting and parent and parent.status is RunStatus.COMPLETED:
            role = state.role or "an agent"
            yield context.finding(
                parent,
                f"{parent.name} asked for a delegation to {role} that never started",
                evidence=[Evidence(state.span_id or parent.id, state.package or role, "package")],
                subject=role,
            )


def _looks_like_one(context: Context, call: ToolCall) -> bool:
    """With a tool for each agent, `ask_editor(task)` shows what `ask_printer(task)` is."""
    keys = frozenset(json_object(call.arguments))
    shapes = context.shared(_tool_shapes)
    return "subagent_type" in keys or any(
        keys == known and call.name.startswith(before) and call.name.endswith(after)
        for before, after, known in shapes
    )


def _tool_shapes(context: Context) -> set[tuple[str, str, frozenset[str]]]:
    """What stands before and after the agent's name in a delegating tool's, and its arguments."""
    shapes = set()
    for child_id, call in context.shared(starting_calls).items():
        before, name, after = call.name.partition(context.session.run_by_id[child_id].name or " ")
        if name and (before or after):
            shapes.add((before, after, frozenset(json_object(call.arguments))))
    return shapes


def _role(call: ToolCall) -> str | None:
    arguments = json_object(call.arguments)
    return next((arguments[k] for k in _ROLE_KEYS if isinstance(arguments.get(k), str)), None)
