"""The runs whose words the text rules judge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from handspan_collector.model.results import Evidence
from handspan_collector.model.session import RunStatus
from handspan_evals.rules.context import Context

if TYPE_CHECKING:
    from handspan_evals.evidence import RunEvidence
    from handspan_evals.evidence.results import Citation

NO_TEXT = "the trace does not hold the handoff's text"


def reports(context: Context) -> Iterator[RunEvidence]:
    """Each child that has ended, and each root that said something as it transferred control."""
    for run, _ in context.handoffs():
        yield context.evidence.of(run.id)
    for run in context.session.runs:
        if run.parent_id is None and run.status is RunStatus.TRANSFERRED and run.output:
            yield context.evidence.of(run.id)


def from_handoff(report: RunEvidence, quote: str | None = None) -> Evidence:
    return Evidence(report.handoff_span_id, quote or (report.handoff or "").strip(), "handoff")


def from_input(citation: Citation) -> Evidence:
    return Evidence(citation.span_id, citation.quote, citation.label)
