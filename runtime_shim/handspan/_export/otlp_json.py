"""OTLP/JSON lines, for trace files and the spool. The SDK has no exporter that writes them."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from handspan._export.items import Item, SpanItem, event_item
from handspan._messages.plain import to_json
from handspan.secrets import is_sensitive_key, redact, redact_credential

Json = dict[str, Any]
_DROPPED = ("droppedAttributesCount", "droppedEventsCount", "droppedLinksCount")


def to_json_lines(items: Sequence[Item], *, redacted: bool = False) -> bytes:
    """A line of spans and a line of events, each if there are any."""
    writer = _Writer(redacted)
    spans = [item for item in items if isinstance(item, SpanItem)]
    logs = [item for item in items if not isinstance(item, SpanItem)]
    lines = []
    if spans:
        lines.append({"resourceSpans": writer.grouped(spans, "scopeSpans", "spans", writer.span)})
    if logs:
        lines.append({"resourceLogs": writer.grouped(logs, "scopeLogs", "logRecords", writer.log)})
    return "".join(f"{to_json(line)}\n" for line in lines).encode(errors="replace")


def from_json_line(line: bytes) -> list[Item]:
    """Reads back what `to_json_lines` wrote. It is no reader of other programs' files."""
    request = json.loads(line)
    items: list[Item] = []
    for group in request.get("resourceSpans") or request["resourceLogs"]:
        resource = Resource(_read_attributes(group["resource"]))
        for scoped in group.get("scopeSpans", ()):
            named = scoped["scope"]
            scope = InstrumentationScope(
                named.get("name", ""), named.get("version"), scoped.get("schemaUrl")
            )
            items += [_read_span(span, resource, scope) for span in scoped["spans"]]
        for scoped in group.get("scopeLogs", ()):
            items += [_read_log(log, resource) for log in scoped["logRecords"]]
    return items


class _Writer:
    def __init__(self, redacted: bool) -> None:
        self._redacted = redacted
        self._clean: Callable[[str], str] = redact if redacted else str

    def grouped(
        self, items: Sequence[Any], scopes_key: str, items_key: str, write: Callable[[Any], Json]
    ) -> list[Json]:
        groups: dict[tuple[int, int], Json] = {}
        for item in items:
            scope = item.instrumentation_scope or InstrumentationScope("")
            key = (id(item.resource), id(item.instrumentation_scope))
            if key not in groups:
                scoped = _set(scope=_set(name=scope.name, version=scope.version))
                groups[key] = {
                    "resource": {"attributes": self.attributes(item.resource.attributes)},
                    scopes_key: [{"scope": {}, **scoped, **_set(schemaUrl=scope.schema_url)}],
                }
            groups[key][scopes_key][0].setdefault(items_key, []).append(write(item))
        return list(groups.values())

    def span(self, span: SpanItem) -> Json:
        return _set(
            **_ids(span.context),
            parentSpanId=f"{span.parent.span_id:016x}" if span.parent else None,
            traceState=span.context.trace_state.to_header(),
            name=self._clean(span.name),
            kind=span.kind.value + 1,
            startTimeUnixNano=str(span.start_time),
            endTimeUnixNano=str(span.end_time),
            attributes=self.attributes(span.attributes),
            events=[
                {
                    "name": self._clean(event.name),
                    "timeUnixNano": str(event.timestamp),
                    "attributes": self.attributes(event.attributes),
                }
                for event in span.events
            ],
            links=[
                {**_ids(link.context), "attributes": self.attributes(link.attributes)}
                for link in span.links
            ],
            status=_set(
                code=span.status.status_code.value,
                message=self._clean(span.status.description or ""),
            ),
            **dict(zip(_DROPPED, span.dropped, strict=True)),
        )

    def log(self, item: ReadableLogRecord) -> Json:
        log = item.log_record
        return {
            **_ids(log),
            "timeUnixNano": str(log.timestamp),
            "severityNumber": 9,
            "eventName": log.event_name,
            "attributes": self.attributes(log.attributes),
        }

    def attributes(self, attributes: Mapping[str, Any] | None) -> list[Json]:
        pairs = []
        for key, item in sorted((attributes or {}).items()):
            if self._redacted and is_sensitive_key(key):
                item = _without_credentials(item)
            pairs.append({"key": key, "value": self.value(item)})
        return pairs

    def value(self, value: Any) -> Json:
        match value:
            case str():
                return {"stringValue": self._clean(value)}
            case bool():
                return {"boolValue": value}
            case int():
                return {"intValue": str(value)}
            case float():
                return {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
            case bytes():
                cleaned = self._clean(value.decode("latin-1")).encode("latin-1", "replace")
                return {"bytesValue": base64.b64encode(cleaned).decode()}
            case Mapping():
                return {"kvlistValue": {"values": self.attributes(value)}}
            case Sequence():
                return {"arrayValue": {"values": [self.value(item) for item in value]}}
        return {}


def _without_credentials(value: Any) -> Any:
    if isinstance(value, list | tuple):  # as headers are recorded
        return [_without_credentials(item) for item in value]
    return redact_credential(value) if isinstance(value, str) else value


def _set(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _ids(context: Any) -> Json:
    return {"traceId": f"{context.trace_id:032x}", "spanId": f"{context.span_id:016x}"}


def _read_context(source: Json, key: str = "spanId") -> trace.SpanContext:
    state = trace.TraceState.from_header([source.get("traceState", "")])
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.SpanContext(
        int(source["traceId"], 16), int(source[key], 16), False, sampled, state
    )


def _read_span(span: Json, resource: Resource, scope: InstrumentationScope) -> SpanItem:
    status = span.get("status", {})
    item = SpanItem(
        name=span.get("name", ""),
        context=_read_context(span),
        parent=_read_context(span, "parentSpanId") if "parentSpanId" in span else None,
        resource=resource,
        attributes=_read_attributes(span),
        events=[
            Event(event["name"], _read_attributes(event), int(event["timeUnixNano"]))
            for event in span.get("events", ())
        ],
        links=[trace.Link(_read_context(to), _read_attributes(to)) for to in span.get("links", ())],
        kind=trace.SpanKind(span["kind"] - 1),
        status=trace.Status(trace.StatusCode(status.get("code", 0)), status.get("message")),
        start_time=int(span["startTimeUnixNano"]),
        end_time=int(span["endTimeUnixNano"]),
        instrumentation_scope=scope,
    )
    attributes, events, links = (span.get(key, 0) for key in _DROPPED)
    item.dropped = (attributes, events, links)
    return item


def _read_log(log: Json, resource: Resource) -> ReadableLogRecord:
    time_ns, attributes = int(log["timeUnixNano"]), _read_attributes(log)
    return event_item(log["eventName"], time_ns, _read_context(log), attributes, resource)


def _read_attributes(source: Json, key: str = "attributes") -> Json:
    return {pair["key"]: _read_value(pair["value"]) for pair in source.get(key, ())}


def _read_value(value: Json) -> Any:
    match value:
        case {"intValue": digits}:
            return int(digits)
        case {"doubleValue": number}:
            return float(number)
        case {"bytesValue": encoded}:
            return base64.b64decode(encoded)
        case {"kvlistValue": pairs}:
            return _read_attributes(pairs, "values")
        case {"arrayValue": array}:
            return [_read_value(item) for item in array["values"]]
    return next(iter(value.values()), None)
