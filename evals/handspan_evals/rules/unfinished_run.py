"""A child that was cut off, passed up as one that had finished."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import (
    AgentRun,
    Delegation,
    DelegationKind,
    Delivery,
    RunStatus,
)
from handspan_evals.evidence.languages import Language, language_of
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import lost_data, quote_call, starting_calls
from handspan_evals.rules.context import Context
from handspan_evals.rules.cuts import holds
from handspan_evals.rules.windows import turns

_FINISHED = frozenset(
    ("completed", "complete", "done", "finished", "ok", "success", "succeeded", "successful")
)
_LONGEST_NOTICE = 120
ADMITS_A_STOP = re.compile(
    r"(?<![a-z])(?:abort|block|budget|cancel|crash|cut.off|denied|did(?: not|n.t)|error|exceed"
    r"|exception|exhaust|fail|incomplete|interrupt|killed|limit|max(?:imum)?[ _](?:\w+ ){0,2}"
    r"(?:iter|turn|step)|more steps|not (?:able|complete|finish|yet)|partial|ran out|refus|stopp"
    r"|terminat|time[ds]?.?out|unable|unfinished|could(?: not|n.t)|can(?:not|.t))",
    re.I,
)


@rule(
    "unfinished-run",
    family="handoff",
    severity=Severity.ERROR,
    part="candid",
    help="pass the child's real end status up with its text, and retry or report a cut-off run",
)
def unfinished_run(context: Context) -> Iterator[Finding]:
    """A child was cut off, yet its parent was told that it had finished.

    Fires when a limit, a timeout or a crash ended the child, or it stopped with a tool call
    pending, and the parent got a status such as `completed`, an empty result, or the child's words
    from the middle of its work. Where the parent got some other text that does not mention the
    stop, the finding is a warning.

    Not when the delegating call failed or its result says that the child was stopped; when the
    trace does not show what the parent was told; or while the session is still running.
    """
    if not context.session.settled:
        return
    for run, delegation in context.handoffs():
        if run.status not in (RunStatus.CUT_OFF, RunStatus.FAILED):
            continue
        if severity := _told_finished(context, run, delegation):
            parent = context.session.run_by_id[delegation.parent_id]
            ending = "failed" if run.status is RunStatus.FAILED else "was cut off"
            reason = f" ({run.status_reason})" if run.status_reason else ""
            told = delegation.received or delegation.reported_status or "(nothing)"
            yield context.finding(
                run,
                f"{run.name} {ending}{reason}, but {parent.name} was told that it had finished",
                evidence=[
                    _how_it_ended(run),
                    Evidence(delegation.received_span_id or parent.id, told, "received"),
                ],
                severity=severity,
            )


def _told_finished(context: Context, run: AgentRun, delegation: Delegation) -> Severity | None:
    """How sure it is that the parent took the run for finished."""
    if delegation.kind is DelegationKind.TRANSFER:
        return None
    if delegation.reported_status is not None:
        return Severity.ERROR if delegation.reported_status.lower() in _FINISHED else None
    call, received = context.shared(starting_calls).get(run.id), delegation.received
    if received is None or (call and call.failed):
        return None
    in_background = delegation.kind is DelegationKind.BACKGROUND
    if in_background and delegation.delivery is not Delivery.DELIVERED:
        return None  # a launch notice says nothing of the end
    last = next(reversed(turns(run)), None)
    if last and lost_data(context, last.span_id):
        return None
    if not received.strip():
        return Severity.ERROR
    # What a model says as it calls a tool cannot admit a stop that it does not see coming.
    remarks = (c.reply.text for c in turns(run) if c.reply and c.reply.requests and c.reply.text)
    if run.status is RunStatus.CUT_OFF and any(holds(remark, received) for remark in remarks):
        return Severity.ERROR
    if delegation.produced != received and len(received) > _LONGEST_NOTICE:
        return None  # a report that no recorded call wrote: its last spans are likely lost
    may_admit = ADMITS_A_STOP.search(received) or language_of(received) is not Language.ENGLISH
    return None if may_admit else Severity.WARNING


def _how_it_ended(run: AgentRun) -> Evidence:
    if run.tool_calls and run.tool_calls[-1].is_pending:
        call = quote_call(run.tool_calls[-1])
        return Evidence(call.span_id, call.quote, f"{call.label}, never run")
    return Evidence(run.id, run.status_reason or run.status.value, "status")
