"""Siblings that disagree, under a parent that does not notice."""

from __future__ import annotations

from collections.abc import Iterator

from handspan_collector.display import plain
from handspan_collector.model.results import Finding
from handspan_evals.rules.api import rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.reports import from_handoff


@rule(
    "conflicting-handoffs",
    family="context",
    help="tell the parent to compare its children's results, and to report any disagreement",
)
def conflicting_handoffs(context: Context) -> Iterator[Finding]:
    """Siblings give incompatible values for one thing, and their parent does not notice.

    Fires when two handoffs on one subject give different numbers, dates, times, versions or names
    for what seems one thing, or one affirms what the other denies, and the parent goes on without
    a word about it. It is reported on the parent.

    Not when the values agree after rounding or conversion; when they are of different things, such
    as two regions, or gross and net; or when the parent gives both or names the disagreement.

    It cannot see a conflict between handoffs that describe their subject in different words.
    """
    for run in context.session.runs:
        if len(context.session.children_by_parent[run.id]) < 2 or not context.has_ended(run):
            continue
        parent = context.evidence.of(run.id)
        for conflict in parent.conflicts[:1]:
            first, second = (context.evidence.of(run_id) for run_id in conflict.run_ids)
            said = [plain(value, 60) for value in conflict.values]
            yield context.finding(
                run,
                f'{first.run.name} reported "{said[0]}" and {second.run.name} "{said[1]}" '
                f"for {plain(conflict.subject, 60) or 'one thing'}, and {run.name} did not notice",
                evidence=map(from_handoff, (first, second), conflict.sentences),
                subject=" ".join(sorted((first.run.name, second.run.name))),
                span_id=parent.handoff_span_id,
            )
