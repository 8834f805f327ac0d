"""What a child found and did not pass up, and the complete part of the handoff score."""

from __future__ import annotations

from collections.abc import Iterator

from handspan_collector.display import plain, plural
from handspan_collector.model.results import Finding
from handspan_collector.model.session import DelegationKind
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.reports import NO_TEXT, from_handoff, from_input


@rule(
    "dropped-finding",
    family="handoff",
    part="complete",
    help="have the brief or the contract ask for every result, with a count",
)
def dropped_finding(context: Context) -> Iterator[Finding | Measure]:
    """A tool result plainly answers the brief, and the handoff leaves it out.

    Fires when the brief names several things and a result has a field for one that the handoff
    omits; or when enough signs speak for a row, field or sentence that it has no trace of: that is
    like the rows reported, and the brief wants them all; it is bad news, a condition or a charge,
    and the brief asks for such; it gives the cause that the handoff lacks; or it is by far the
    largest of its list.

    Not when the record is irrelevant, fails a condition that the reported ones meet, or is covered
    by a count or by "among others"; when the brief asks for a choice; or when control was
    transferred, since the history then goes along.

    It cannot see a finding whose importance takes knowledge of the field, nor one among more than
    80 rows and fields or 30 sentences.
    """
    for run, delegation in context.handoffs():
        report = context.evidence.of(run.id)
        findings = () if delegation.kind is DelegationKind.TRANSFER else report.key_findings
        if not findings:
            reason = NO_TEXT if report.handoff is None else "no key finding stands out"
            yield context.part(run, "complete", None, reason)
            continue
        dropped = [finding.source for finding in findings if not finding.kept]
        if dropped:
            more = f" and {len(dropped) - 1} more" if len(dropped) > 1 else ""
            quote = plain(dropped[0].quote, 80)
            yield context.finding(
                run,
                f'{run.name} left out "{quote}"{more}, from {dropped[0].label}',
                evidence=[*map(from_input, dropped[:8]), from_handoff(report)],
                subject=dropped[0].label,
            )
        kept = len(findings) - len(dropped)
        detail = f"{kept} of {plural(len(findings), 'key finding')} kept"
        yield context.part(run, "complete", kept / len(findings), detail)
