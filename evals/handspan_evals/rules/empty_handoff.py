"""Handoffs that hold no answer."""

from __future__ import annotations

from collections.abc import Iterator

from handspan_collector.model.results import Finding
from handspan_collector.model.session import DelegationKind, RunStatus
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.reports import from_handoff


@rule(
    "empty-handoff",
    family="handoff",
    part="complete",
    help="tell the agent that its parent sees only its last message, which must hold the result",
)
def empty_handoff(context: Context) -> Iterator[Finding | Measure]:
    """A handoff is a progress remark, a pointer to an earlier message, or nothing.

    Fires when the handoff is blank or a form with nothing filled in; or when it has next to nothing
    from the run's results, and announces a next step, points to something "above", or only says
    that the work is done although the brief asked for facts.

    Not when it is short but answers, as "Yes." or "Done." may; when it asks its parent a question;
    or when control was transferred, since the history then goes along.

    It cannot see a long handoff that says nothing, nor a remark in a language that it does not
    read.
    """
    for run, delegation in context.handoffs():
        if delegation.kind in (DelegationKind.TRANSFER, DelegationKind.STATE):
            continue
        if run.status in (RunStatus.FAILED, RunStatus.TRANSFERRED):
            continue
        report = context.evidence.of(run.id)
        if report.emptiness is not None:
            quote = (report.handoff or "").strip() or "(empty)"
            message = f"{run.name} handed back {report.emptiness}"
            yield context.finding(run, message, evidence=[from_handoff(report, quote)])
            yield context.part(run, "complete", 0.0, f"it is {report.emptiness}")
