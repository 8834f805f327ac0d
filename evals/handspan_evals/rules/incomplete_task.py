"""Sessions that end with no answer, or over an open failure or unknown."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan import conventions
from handspan.contracts import parse_json
from handspan_collector.display import plain
from handspan_collector.model.results import Evidence, Finding
from handspan_collector.model.session import AgentRun, RunStatus
from handspan_evals.evidence.languages import Language, language_of
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import (
    events_named,
    is_transfer,
    json_object,
    lost_data,
    lost_spans,
    shim_dropped_records,
)
from handspan_evals.rules.context import Context
from handspan_evals.rules.unfinished_run import ADMITS_A_STOP
from handspan_evals.rules.windows import turns

_ADMITS_DOUBT = re.compile(
    r"\b(?:unknown|unclear|unverified|unconfirmed|unresolved|unchecked|uncertain|unavailable|sorry"
    r"|inconclusive|pending|open question|remains?|missing|without|not|no (?:data|result|answer))\b"
    r"|n't\b",
    re.I,
)


@rule(
    "incomplete-task",
    family="contract",
    help="have the lead retry what failed, or say in its answer what is still open",
)
def incomplete_task(context: Context) -> Iterator[Finding]:
    """The session ends with no answer, or with a child's failure or blocking unknown left open.

    Fires on the lead when its last turn failed, was cut off or said nothing. It also fires when a
    child failed, reported a `failed` status, or left an unknown that blocks a conclusion, and the
    lead did no more work and answered as if all were well.

    Not when the lead tried again or carried on by itself; when it recorded a decision after the
    join; when its answer admits a gap; when content was not recorded; or while the session is still
    running. It reads admissions in English only, and is silent on answers in other languages.
    """
    session = context.session
    roots = [run for run in session.runs if run.parent_id is None]
    if not session.settled or not roots:
        return
    lead = max(roots, key=lambda run: run.end_ns)
    if _stopped_amid_work(context, lead):
        yield from _no_answer(context, lead)
        return
    if context.shared(lost_spans):
        return
    if not (session.answer or "").strip():
        yield from _no_answer(context, lead)
        return
    answer = session.answer or ""
    left_open = next(_left_open(context, lead), None)
    if left_open is None or ADMITS_A_STOP.search(answer) or _ADMITS_DOUBT.search(answer):
        return
    if language_of(answer, session.task or "") is Language.ENGLISH:
        subject, what, evidence = left_open
        last = next(reversed(turns(lead)), None)
        yield context.finding(
            lead,
            f"{lead.name} answered as if all were well, though {what}",
            evidence=[evidence, Evidence(last.span_id if last else lead.id, answer, "answer")],
            span_id=last.span_id if last else lead.id,
            subject=subject,
        )


def _stopped_amid_work(context: Context, lead: AgentRun) -> bool:
    """As when its process was killed: what it said before it last delegated is no answer."""
    if lead.status is not RunStatus.CUT_OFF or shim_dropped_records(context.session):
        return False
    spoke = max((call.end_ns for call in turns(lead)), default=0)
    children = context.session.children_by_parent[lead.id]
    return any(c.status is RunStatus.CUT_OFF and c.start_ns >= spoke for c in children)


def _no_answer(context: Context, lead: AgentRun) -> Iterator[Finding]:
    last = next(reversed(turns(lead)), None)
    if lead.status in (RunStatus.FAILED, RunStatus.CUT_OFF):
        why = lead.status_reason or lead.status.value
    elif last and last.reply and lead.status is RunStatus.COMPLETED and not _answered(lead):
        why = "its last reply is empty"
    else:
        return
    if not (last and lost_data(context, last.span_id)):
        yield context.finding(
            lead,
            f"{lead.name} ended with no answer: {plain(why, 160)}",
            evidence=[Evidence(last.span_id if last else lead.id, why, "status")],
            span_id=lead.id,
            subject="no answer",
            help="catch the error or the limit, and have the lead say how far it got",
        )


def _answered(lead: AgentRun) -> bool:
    """Some agents answer with a file, or by the tool that they call last."""
    reply = turns(lead)[-1].reply
    return reply is not None and bool(reply.text.strip() or reply.requests or reply.attachments)


def _left_open(context: Context, lead: AgentRun) -> Iterator[tuple[str, str, Evidence]]:
    """The subject, words and evidence of each thing after which the lead did nothing more."""
    session = context.session
    children = [c for c in session.children_by_parent[lead.id] if not is_transfer(session, c)]
    acts = [c.start_ns for c in lead.tool_calls if not c.is_final_answer and not c.is_pending]
    acts += [child.start_ns for child in children]
    acts += [e.time_ns for run, e in events_named(context, conventions.DECISION) if run is lead]
    last_act = max(acts, default=0)
    for child in children:
        if child.end_ns <= last_act or child.end_ns > lead.end_ns:
            continue
        if child.status in (RunStatus.FAILED, RunStatus.CUT_OFF):
            why = Evidence(child.id, child.status_reason or child.status.value, child.name)
            yield child.name, f"{child.name} did not finish", why
        elif _reports_failure(child.output):
            why = Evidence(child.id, child.output or "", child.name)
            yield child.name, f"{child.name} reported that it had failed", why
    for run, event in events_named(context, conventions.JOIN):
        blocking = json_object(event.attributes.get(conventions.JOIN_RESULT)).get("blocking")
        if run is lead and event.time_ns > last_act and isinstance(blocking, list):
            for item in (item for item in blocking if isinstance(item, dict)):
                text = str(item.get("text"))
                why = Evidence(event.span_id, text, "blocking unknown")
                yield "blocking unknown", f"this was still unknown: {plain(text, 120)}", why


def _reports_failure(handoff: str | None) -> bool:
    """By a `FindingReport`'s status. A `TestReport` that says `failed` may have done its job."""
    if not handoff or '"failed"' not in handoff:
        return False
    try:
        report = parse_json(handoff)
    except ValueError:
        return False
    return isinstance(report, dict) and report.get("status") == "failed" and "unknowns" in report
