"""Records in the form that the SDK's exporters take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event as SpanEvent
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from handspan import conventions as names
from handspan._recording.content import encodable, resolve
from handspan._recording.records import EndedSpan, Record

_SCOPE = InstrumentationScope(names.SCOPE, "")
_MAX_NOTICES = 1000


class SpanItem(ReadableSpan):
    """A span that we rebuilt, and that still tells what was dropped from it."""

    dropped = (0, 0, 0)

    @property
    def dropped_attributes(self) -> int:
        return self.dropped[0]

    @property
    def dropped_events(self) -> int:
        return self.dropped[1]

    @property
    def dropped_links(self) -> int:
        return self.dropped[2]


Item = SpanItem | ReadableLogRecord


def finish(record: Record) -> Item:
    if not isinstance(record, EndedSpan):
        attributes = resolve(record.attributes, record.content)
        return event_item(record.name, record.time_ns, record.context, attributes, record.resource)
    span, content = record.span, record.content
    status = span.status
    description = encodable(status.description) if content else None
    item = SpanItem(
        name=encodable(span.name),
        context=span.context,
        parent=span.parent,
        resource=record.resource,
        attributes=resolve({**record.attributes, **(span.attributes or {})}, content),
        events=[
            SpanEvent(event.name, resolve(event.attributes or {}, content), event.timestamp)
            for event in span.events
        ],
        links=span.links,
        kind=span.kind,
        status=trace.Status(status.status_code, description),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
    )
    item.dropped = (span.dropped_attributes, span.dropped_events, span.dropped_links)
    return item


def event_item(
    name: str,
    time_ns: int,
    context: trace.SpanContext,
    attributes: Mapping[str, Any],
    resource: Resource,
) -> ReadableLogRecord:
    record = LogRecord(
        timestamp=time_ns,
        observed_timestamp=time_ns,
        context=trace.set_span_in_context(trace.NonRecordingSpan(context), Context()),
        severity_number=SeverityNumber.INFO,
        attributes=attributes,
        event_name=name,
    )
    return ReadableLogRecord(record, resource, _SCOPE)


def without_content(item: Item) -> Item:
    """For a record too large to send. What it loses is counted on it."""
    if isinstance(item, SpanItem):
        smaller = finish(EndedSpan(item, {}, item.resource, content=False))
        assert isinstance(smaller, SpanItem)
        lost = max(1, len(item.attributes) - len(smaller.attributes))
        smaller.dropped = (item.dropped[0] + lost, *item.dropped[1:])
        return smaller
    log = item.log_record
    context = trace.SpanContext(log.trace_id, log.span_id, is_remote=False)
    attributes = resolve(log.attributes or {}, content=False)
    return event_item(log.event_name or "", log.timestamp or 0, context, attributes, item.resource)


def size_of(item: Item) -> int:
    """Roughly, in bytes."""
    if isinstance(item, SpanItem):
        groups = [item.attributes, *(event.attributes or {} for event in item.events)]
    else:
        groups = [item.log_record.attributes or {}]
    values = (value for group in groups for value in group.values())
    return 200 + sum(40 + len(value if isinstance(value, str) else str(value)) for value in values)


def loss_notices(lost: Iterable[Item], reason: str, time_ns: int) -> list[Item]:
    """A `handspan.dropped` event for each trace that these items belonged to."""
    counts: Counter[int] = Counter()
    places: dict[int, tuple[int, Resource]] = {}
    for item in lost:
        ids = item.context if isinstance(item, SpanItem) else item.log_record
        earlier = None if isinstance(item, SpanItem) else item.log_record.attributes
        count = (earlier or {}).get(names.DROPPED_COUNT)
        counts[ids.trace_id] += count if isinstance(count, int) else 1
        places[ids.trace_id] = (ids.span_id, item.resource)
    return [
        event_item(
            names.DROPPED,
            time_ns,
            trace.SpanContext(trace_id, span_id, is_remote=False),
            {names.DROPPED_COUNT: counts[trace_id], names.REASON: reason},
            resource,
        )
        for trace_id, (span_id, resource) in list(places.items())[-_MAX_NOTICES:]
    ]
