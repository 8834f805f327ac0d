"""Write records as OTLP/JSON lines, which the decoders read back unchanged."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeAlias

import msgspec

from handspan_collector.model.raw import Attributes, Batch, LogRecord, Source, Span, Value
from handspan_collector.otlp.records import R

Json: TypeAlias = dict[str, Any]

# Small enough that any OTLP receiver takes a line as one request.
_LINE_BYTES = 2 * 2**20


def to_json_lines(batch: Batch) -> Iterator[bytes]:
    """Export requests, each ending in a newline: the spans in their order, then the logs."""
    yield from _lines(batch.spans, _span, "resourceSpans", "scopeSpans", "spans")
    yield from _lines(batch.logs, _log, "resourceLogs", "scopeLogs", "logRecords")


def _lines(
    records: Sequence[R], encode: Callable[[R], Json], resources: str, scopes: str, items: str
) -> Iterator[bytes]:
    def resource(source: Source, encoded: list[msgspec.Raw]) -> Json:
        library = _set(
            name=source.scope_name,
            version=source.scope_version,
            attributes=key_values(source.scope_attributes),
        )
        scope = _set(scope=library, schemaUrl=source.scope_schema_url) | {items: encoded}
        described = _set(attributes=key_values(source.resource))
        return _set(resource=described, schemaUrl=source.resource_schema_url) | {scopes: [scope]}

    for line in _fill_lines(records, encode):
        runs = groupby(line, key=lambda each: each[0])
        request = {resources: [resource(source, [raw for _, raw in run]) for source, run in runs]}
        yield msgspec.json.encode(request) + b"\n"


def _fill_lines(
    records: Sequence[R], encode: Callable[[R], Json]
) -> Iterator[list[tuple[Source, msgspec.Raw]]]:
    line: list[tuple[Source, msgspec.Raw]] = []
    size = 0
    for record in records:
        encoded = msgspec.json.encode(encode(record))
        if line and size + len(encoded) > _LINE_BYTES:
            yield line
            line, size = [], 0
        line.append((record.source, msgspec.Raw(encoded)))
        size += len(encoded)
    if line:
        yield line


def _span(span: Span) -> Json:
    return _set(
        traceId=span.trace_id,
        spanId=span.span_id,
        parentSpanId=span.parent_id,
        traceState=span.trace_state,
        flags=span.flags,
        name=span.name,
        kind=span.kind,
        startTimeUnixNano=str(span.start_ns),
        endTimeUnixNano=str(span.end_ns),
        attributes=key_values(span.attributes),
        droppedAttributesCount=span.dropped_attributes,
        events=[
            _set(
                timeUnixNano=str(event.time_ns),
                name=event.name,
                attributes=key_values(event.attributes),
                droppedAttributesCount=event.dropped_attributes,
            )
            for event in span.events
        ],
        droppedEventsCount=span.dropped_events,
        links=[
            _set(
                traceId=link.trace_id,
                spanId=link.span_id,
                traceState=link.trace_state,
                attributes=key_values(link.attributes),
                droppedAttributesCount=link.dropped_attributes,
                flags=link.flags,
            )
            for link in span.links
        ],
        droppedLinksCount=span.dropped_links,
        status=_set(code=span.status_code, message=span.status_message),
    )


def _log(log: LogRecord) -> Json:
    return _set(
        traceId=log.trace_id,
        spanId=log.span_id,
        timeUnixNano=str(log.time_ns),
        observedTimeUnixNano=str(log.observed_ns),
        eventName=log.event_name,
        severityNumber=log.severity_number,
        severityText=log.severity_text,
        body=_value(log.body),
        attributes=key_values(log.attributes),
        droppedAttributesCount=log.dropped_attributes,
        flags=log.flags,
    )


def key_values(attributes: Attributes) -> list[Json]:
    return [{"key": key, "value": _value(value)} for key, value in attributes.items()]


def _value(value: Value) -> Json:
    match value:
        case None:
            return {}
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float() if math.isfinite(value):
            return {"doubleValue": value}
        case float():
            return {"doubleValue": {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")}
        case bytes():
            return {"bytesValue": base64.b64encode(value).decode()}
        case list() | tuple():
            return {"arrayValue": {"values": [_value(item) for item in value]}}
        case dict():
            return {"kvlistValue": {"values": key_values(value)}}
    return {"stringValue": str(value)}


def _set(**fields: Any) -> Json:
    """Protobuf's JSON leaves out the fields that hold their default."""
    return {name: value for name, value in fields.items() if value}
