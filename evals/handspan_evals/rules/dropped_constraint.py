"""Restrictions of the user's that did not go down with the work."""

from __future__ import annotations

from collections.abc import Iterator

from handspan_collector.display import plain
from handspan_collector.model.results import Evidence, Finding
from handspan_evals.rules.api import rule
from handspan_evals.rules.context import Context


@rule(
    "dropped-constraint",
    family="handoff",
    help="have the parent copy the user's constraints into each brief, word for word",
)
def dropped_constraint(context: Context) -> Iterator[Finding]:
    """A constraint of the user's that bears on a child is in neither its brief nor its window.

    Fires when enough signs say that a clause of the user's task prohibits, excludes, limits or
    requires something, that it bears on this child, and that nothing the child was told carries it.
    It is reported on the child.

    Not when it is paraphrased; when it concerns a sibling's work or the form of the final answer;
    or when the child inherits the conversation.

    It cannot see a constraint that is only implied, or one from a later turn of the user's. Another
    restriction in the brief might be the paraphrase, and counts against it. A paraphrase that
    does not sound like a restriction, as "nonstop" for "no layovers", may be reported as dropped.
    """
    for run, delegation in context.delegations():
        report = context.evidence.of(run.id)
        dropped = [constraint for constraint in report.constraints if not constraint.passed]
        if dropped:
            evidence = [
                Evidence(constraint.span_id, constraint.text, "task") for constraint in dropped
            ]
            brief = Evidence(delegation.span_id or run.id, report.brief, "brief")
            yield context.finding(
                run,
                f'{run.name} was never told "{plain(dropped[0].text, 80)}"',
                evidence=[*evidence, brief],
                span_id=run.model_calls[0].span_id,
            )
