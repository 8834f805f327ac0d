"""Read each distinct span of a session once, with its log records, by every dialect that fits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from handspan_collector.assembly.gaps import Gaps
from handspan_collector.assembly.growth import stretch_grown
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.registry import dialects
from handspan_collector.dialects.responses import response_id
from handspan_collector.dialects.values import label, mapping
from handspan_collector.model.raw import STATUS_ERROR, Batch, Event, LogRecord, Span, SpanKey
from handspan_collector.model.session import SpanRole

_MAX_ERROR_LENGTH = 2000


def events_by_span(logs: Sequence[LogRecord]) -> dict[SpanKey, list[Event]]:
    """Log records as events of their spans, in order of time, each once."""
    events: defaultdict[SpanKey, list[Event]] = defaultdict(list)
    at_once: defaultdict[tuple[str, str, int, int], list[LogRecord]] = defaultdict(list)
    for record in logs:
        time_ns = record.time_ns or record.observed_ns
        same = at_once[record.trace_id, record.span_id, time_ns, record.observed_ns]
        if record not in same[-50:]:
            same.append(record)
    for (trace_id, span_id, time_ns, _), records in sorted(at_once.items()):
        for record in records:
            name = record.event_name or label(record.attributes.get("event.name")) or ""
            body = mapping(record.body) if name else None
            fields = {**body, **record.attributes} if body else record.attributes
            events[trace_id, span_id].append(Event(name, time_ns, fields))
    return events


def read_spans(
    batch: Batch, logs: dict[SpanKey, list[Event]], content: Content, gaps: Gaps
) -> dict[SpanKey, Reading]:
    """In order of start. Of two different spans with one id, the first to arrive is kept."""
    spans: dict[SpanKey, Span] = {}
    conflicts = set(batch.conflicts)
    for span in batch.spans:
        kept = spans.setdefault((span.trace_id, span.span_id), span)
        if kept is not span and kept != span and repr(kept) != repr(span):  # NaN equals nothing
            conflicts.add((span.trace_id, span.span_id))
    stretch_grown(spans, conflicts)

    readings = {}
    taken: set[str] = set()
    for span in sorted(spans.values(), key=lambda s: (s.start_ns, s.span_id, s.trace_id)):
        key = (span.trace_id, span.span_id)
        if span.span_id in taken:  # by another trace of the session; ids must not clash in it
            span = replace(span, span_id=f"{span.span_id}-{span.trace_id}")
        taken.add(span.span_id)
        events = [*span.events, *logs[key]] if key in logs else span.events
        readings[key] = reading = Reading(span, events)
        _read(reading, content, gaps)
        if key in conflicts:
            gaps.add("conflicting-spans", reading)
    return readings


def _read(reading: Reading, content: Content, gaps: Gaps) -> None:
    span = reading.span
    if span.status_code == STATUS_ERROR or "error.type" in span.attributes:
        reading.failed, reading.error = True, _error_text(reading)
    for dialect in dialects():
        try:
            if dialect.matches(span):
                reading.dialects += (dialect,)
                if dialect.read:
                    dialect.read(reading, content)
        except Exception as error:  # one odd span, or one faulty plug-in, must not lose a session
            gaps.add("unreadable-span", reading, f"{dialect.name}: {error!r:.200}")
    if reading.role is SpanRole.MODEL:
        reading.response_id = reading.response_id or response_id(span)
    if span.dropped_attributes or span.dropped_events or span.dropped_links:
        gaps.add("dropped-data", reading)


def _error_text(reading: Reading) -> str | None:
    raised = next((e.attributes for e in reading.events if e.name == "exception"), {})
    kind = label(raised.get("exception.type")) or label(reading.span.attributes.get("error.type"))
    message = label(raised.get("exception.message")) or reading.span.status_message
    message = message.partition("Traceback (most recent")[0].strip()
    kind = None if kind == "_OTHER" else kind and kind.rpartition(".")[2]
    words = f"{kind}: {message}" if kind and message and kind not in message else message or kind
    return words and words[:_MAX_ERROR_LENGTH]
