"""Claims that rest on nothing, and the faithful part of the handoff score."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from handspan_collector.display import plain, plural
from handspan_collector.model.results import Finding
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.reports import NO_TEXT, from_handoff, from_input, reports

if TYPE_CHECKING:
    from handspan_evals.evidence import RunEvidence
    from handspan_evals.evidence.results import Claim

_NAMED = 3


@rule(
    "unsupported-claim",
    family="handoff",
    part="faithful",
    help="tell the agent to report only what its tools returned, and to say what it could not find",
)
def unsupported_claim(context: Context) -> Iterator[Finding | Measure]:
    """A handoff states something that none of the child's inputs holds.

    Fires when a number, date, time, id, path, URL, name or quotation is in no tool result, no
    child's handoff, the brief or the prompts; when a value is given to the wrong row of a table;
    when a result's status or count says otherwise; or when the handoff says that tests passed or a
    deed was done and no call did it. The child's own words and its `final_answer` call are not
    evidence. In a long result, a small number counts only beside words or a unit that agree. With
    `[nli]`, it also fires on a sentence that the inputs contradict.

    Not when the value is reformatted, rounded, converted, counted, summed or otherwise derived;
    when it is proposed, assumed or estimated; or when the trace lacks some of what the child saw.

    It cannot see a claim that is wrong in words alone (without `[nli]`), a wrong count of a few
    things, or a wrong number that the inputs happen to yield by arithmetic. It reports true common
    knowledge, since no input holds that either.
    """
    for report in reports(context):
        failed = [claim for claim in report.claims if claim.fails]
        for tier in dict.fromkeys(claim.tier for claim in failed):
            yield _finding(context, report, [claim for claim in failed if claim.tier == tier])
        held = sum(claim.holds for claim in report.claims)
        if checked := held + len(failed):
            detail = f"{held} of {plural(checked, 'claim')} supported"
            yield context.part(report.run, "faithful", held / checked, detail)
        else:
            reason = NO_TEXT if report.handoff is None else "it makes no checkable claim"
            yield context.part(report.run, "faithful", None, reason)


def _finding(context: Context, report: RunEvidence, claims: Sequence[Claim]) -> Finding:
    texts = list(dict.fromkeys(plain(claim.text, 80) for claim in claims))
    named = ", ".join(f'"{text}"' for text in texts[:_NAMED])
    if len(texts) > _NAMED:
        named += f" and {len(texts) - _NAMED} more"
    contradicted = all(claim.source is not None for claim in claims)
    verdict = "its inputs contradict" if contradicted else "none of its inputs supports"
    evidence = []
    for claim in claims:
        evidence.append(from_handoff(report, claim.sentence))
        evidence += [from_input(claim.source)] if claim.source else []
    tier = claims[0].tier
    return context.finding(
        report.run,
        f"{report.run.name} reported {named}, which {verdict}",
        evidence=dict.fromkeys(evidence),
        subject="" if tier == "default" else tier,
        tier=tier,
    )
