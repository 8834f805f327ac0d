"""Unsupported claims that others went on to use."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_collector.display import plain
from handspan_collector.model.results import Evidence, Finding
from handspan_evals.evidence.results import Claim, ClaimKind, Place, Sighting
from handspan_evals.rules.api import rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.reports import from_handoff

_MAX_FOLLOWED = 5
_STEPS = {
    Place.BRIEF: "the brief of {name}",
    Place.WINDOW: "the window of {name}",
    Place.HANDOFF: "the handoff of {name}",
    Place.ANSWER: "the final answer",
}


@rule(
    "poisoned-context",
    family="context",
    after=("unsupported-claim",),
    help="mend the claim at its source, and have parents pass on only facts that have evidence",
)
def poisoned_context(context: Context) -> Iterator[Finding]:
    """An unsupported claim spreads to other windows or the final answer.

    Fires when a value that `unsupported-claim` reports turns up again in another agent's brief,
    window or handoff, or in the final answer. It shows the path, and is reported on the agent that
    made the claim.

    Not when the parent receives the claim and does not use it, or when a tool gave the same value
    to another agent.

    It cannot see a claim that spreads in other words, or a conclusion that was drawn from it. In a
    long session it looks at the run's ancestors and the sixteen runs that end next.
    """
    for origin in {f.agent_id: f for f in reversed(context.found("unsupported-claim"))}.values():
        report = context.evidence.of(origin.agent_id)
        claims = [claim for claim in report.claims if claim.fails][:_MAX_FOLLOWED]
        paths = [(context.evidence.spread(_wording(claim), report.run), claim) for claim in claims]
        path, claim = max(paths, key=lambda pair: len(pair[0]), default=([], None))
        if claim is None or not path:
            continue
        steps = [_step(context, sighting) for sighting in path]
        evidence = [Evidence(s.span_id, s.quote, step) for s, step in zip(path, steps, strict=True)]
        yield context.finding(
            report.run,
            f'"{plain(_wording(claim), 60)}" has no source, and spread from {report.run.name} to '
            + ", then ".join(steps[:5]),
            evidence=[from_handoff(report, claim.sentence), *evidence],
            span_id=path[-1].span_id,
            caused_by=origin.id,
            tier=claim.tier,
        )


def _wording(claim: Claim) -> str:
    """A bare `35` elsewhere may be any 35, so it is followed together with its noun."""
    if claim.kind is not ClaimKind.NUMBER or len(claim.text) > 2:
        return claim.text
    found = re.search(rf"\b{re.escape(claim.text)} \w{{3,}}", claim.sentence)
    return found[0] if found else ""


def _step(context: Context, sighting: Sighting) -> str:
    return _STEPS[sighting.place].format(name=context.session.run_by_id[sighting.run_id].name)
