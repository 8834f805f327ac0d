"""Handoffs that undo the point of delegating."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan.tokens import estimate_tokens
from handspan_collector.display import count, percent
from handspan_collector.model.results import Finding
from handspan_collector.model.session import DelegationKind
from handspan_evals.rules.api import rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.reports import from_handoff, from_input

_ASKS_FOR_IT = re.compile(
    r"verbatim|\braw\b|unmodified|word for word|as[ -]is\b"
    r"|(?:full|entire|complete|whole|exact) (?:\w+ )?(?:text|content|output|file|log|transcript"
    r"|diff)"
)


@rule(
    "bloated-handoff",
    family="handoff",
    help="ask for a summary, and set a handoff_tokens budget",
)
def bloated_handoff(
    context: Context, *, tokens: int = 500, share: float = 0.6
) -> Iterator[Finding]:
    """Raw transcript or tool output goes up in place of a summary.

    Fires when a handoff has more than `tokens` tokens, and at least `share` of it is tool output
    copied character for character, or when it is a transcript of the child's own turns.

    Not when it is long but in the child's own words; when the brief asks for the raw or full text;
    or when control was transferred.

    It cannot see output that was pasted with its layout changed.
    """
    for run, delegation in context.handoffs():
        report = context.evidence.of(run.id)
        size = estimate_tokens(report.handoff or "")
        if size <= tokens or delegation.kind is DelegationKind.TRANSFER:
            continue
        paste = report.paste
        if paste is None or paste.share < share or _ASKS_FOR_IT.search(report.brief.lower()):
            continue
        what = "its own transcript"
        evidence = [from_handoff(report)]
        if paste.source is not None:
            what = f"{percent(paste.share)} of them copied from tool output"
            evidence.append(from_input(paste.source))
        message = f"{run.name} handed back about {count(size)} tokens, {what}"
        yield context.finding(run, message, evidence=evidence)
