"""Did the parent get what the child produced?"""

from __future__ import annotations

from collections.abc import Iterator

from handspan_collector.display import percent
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import (
    AgentRun,
    Delegation,
    DelegationKind,
    Delivery,
)
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.calls import lost_data, quote_handoff
from handspan_evals.rules.context import Context
from handspan_evals.rules.cuts import Cut, find_cut, holds, share_of_words
from handspan_evals.rules.windows import turns


@rule(
    "undelivered-handoff",
    family="handoff",
    severity=Severity.ERROR,
    part="delivered",
    help="return the subagent's result from the delegating tool, and wait for background runs",
)
def undelivered_handoff(context: Context) -> Iterator[Finding | Measure]:
    """A child's result never reached its parent.

    Fires when the child produced a result and none of the parent's later windows holds it. The
    parent then works from an empty string, an error or a launch notice.

    Not when the result comes in an envelope, in other words, or later from a background run; when
    control was transferred; when the parent's windows were not recorded whole; or while the
    session is still running.
    """
    for run, delegation in context.handoffs():
        produced, instead = delegation.produced or "", delegation.received or ""
        if delegation.delivery is not Delivery.UNDELIVERED or not produced.strip():
            continue
        if not context.session.settled:
            yield context.part(run, "delivered", None, "the session is still running")
            continue
        parent = context.session.run_by_id[delegation.parent_id]
        if parent.id in context.shared(_muddled):
            yield context.part(run, "delivered", None, "the trace lost part of the parent's run")
            continue
        seen_at = delegation.received_span_id or delegation.span_id or parent.id
        yield context.part(run, "delivered", 0.0, f"{parent.name} never saw it")
        yield context.finding(
            run,
            f"{run.name} produced a result that never reached {parent.name}",
            evidence=[
                quote_handoff(run, delegation),
                Evidence(seen_at, instead.strip() or "(nothing)", "received"),
            ],
        )


def _muddled(context: Context) -> set[str | None]:
    """The runs with a damaged span, whose requests and results may be paired wrongly."""
    return {p.run_id for p in context.session.spans if lost_data(context, p.span.span_id)}


@rule(
    "truncated-handoff",
    family="handoff",
    severity=Severity.ERROR,
    part="delivered",
    help="ask the subagent for a shorter summary, or raise the cap that cut it",
)
def truncated_handoff(context: Context) -> Iterator[Finding | Measure]:
    """A child's result was cut short, as it was written or on its way up.

    Fires when the child's last reply stopped at the token ceiling, or when the parent got only its
    start, or its start and its end. Where the parent got an excerpt that may have been chosen on
    purpose, the finding is a warning.

    Not when only wrapping was removed (a code fence, a stop word, reasoning before the answer);
    when the result was reworded; when the parent read the rest later; or when it was the trace that
    cut the text.
    """
    for run, delegation in context.handoffs():
        if _hit_the_ceiling(run, delegation):
            yield _ceiling_finding(context, run, delegation)
        yield from _on_the_way_up(context, run, delegation)


def _hit_the_ceiling(run: AgentRun, delegation: Delegation) -> bool:
    if not delegation.is_capped:
        return False
    last = next(reversed(turns(run)), None)
    if last is None or last.finish_reason != "length":
        # A harness's mark also stands for a cut on the way up, which has a finding of its own.
        return not find_cut(delegation.produced or "", delegation.received or "")
    written = last.reply.text if last.reply else ""
    return not written or not delegation.produced or holds(delegation.produced, written[-60:])


def _ceiling_finding(context: Context, run: AgentRun, delegation: Delegation) -> Finding:
    ending = (delegation.produced or "")[-160:] or "stopped at the token ceiling"
    return context.finding(
        run,
        f"{run.name}'s handoff stopped at the token ceiling",
        evidence=[quote_handoff(run, delegation, ending)],
        subject="ceiling",
        help="raise the model's output limit, or ask the subagent for a shorter summary",
    )


def _on_the_way_up(
    context: Context, run: AgentRun, delegation: Delegation
) -> Iterator[Finding | Measure]:
    produced, received = delegation.produced, delegation.received
    if not produced or delegation.kind is DelegationKind.TRANSFER:
        return
    if delegation.delivery is Delivery.UNDELIVERED:
        return
    # Else `received` is only what the delegating tool returned, which the trace may have cut.
    seen = delegation.delivery is Delivery.DELIVERED or (
        received is not None and delegation.received_span_id != delegation.span_id
    )
    if received is None or (not seen and holds(received, produced)):
        yield context.part(run, "delivered", None, "the parent's next window was not recorded")
    elif holds(received, produced):
        yield context.part(run, "delivered", 1.0, "in full")
    elif lost_data(context, delegation.received_span_id, delegation.produced_span_id):
        yield context.part(run, "delivered", None, "the trace lost some of the text")
    elif (cut := find_cut(produced, received)) is None:
        whole = share_of_words(produced, received) > 0.9
        yield context.part(run, "delivered", 1.0 if whole else None, "it was reworded on its way")
    elif _read_later(context, run, delegation, cut):
        yield context.part(run, "delivered", 1.0, "the parent read the rest later")
    else:
        parent = context.session.run_by_id[delegation.parent_id]
        share = percent(min(cut.share, 0.99))
        yield context.part(run, "delivered", cut.share, f"{share} of it arrived")
        yield context.finding(
            run,
            f"{parent.name} received only {share} of {run.name}'s handoff",
            evidence=[
                Evidence(delegation.produced_span_id or run.id, cut.lost, "lost"),
                Evidence(delegation.received_span_id or parent.id, received[-160:], "received"),
            ],
            subject="on the way up",
            severity=None if cut.certain and seen else Severity.WARNING,
        )


def _read_later(context: Context, run: AgentRun, delegation: Delegation, cut: Cut) -> bool:
    """Some harnesses pass up a preview, and leave the whole in a file for the parent to read."""
    later = (
        call.result
        for call in context.session.run_by_id[delegation.parent_id].tool_calls
        if call.start_ns >= run.end_ns and not call.child_ids
    )
    return any(result and holds(result, cut.lost[-200:]) for result in later)
