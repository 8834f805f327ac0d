"""A transcript that is imported again has grown, but a store keeps the first form of each span."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from handspan_collector.model.raw import TRANSCRIPT_SCOPE, Span, SpanKey


def stretch_grown(spans: dict[SpanKey, Span], conflicts: set[SpanKey]) -> None:
    """An agent or a delegation that went on ends with its last child, and is no conflict."""
    grown = {key for key in conflicts if key in spans and _may_grow(spans[key])}
    if not grown:
        return
    conflicts -= grown
    ends: defaultdict[SpanKey, int] = defaultdict(int)
    for span in spans.values():
        above = (span.trace_id, span.parent_id or "")
        while above in grown and ends[above] < span.end_ns:
            ends[above] = span.end_ns
            above = (span.trace_id, spans[above].parent_id or "")
    for key in grown:
        spans[key] = replace(spans[key], end_ns=max(spans[key].end_ns, ends[key]))


def _may_grow(span: Span) -> bool:
    is_a_model_call = span.attributes.get("gen_ai.operation.name") == "chat"
    return span.source.scope_name == TRANSCRIPT_SCOPE and not is_a_model_call
