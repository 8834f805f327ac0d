"""Decode OTLP/JSON into redacted records.

Beside the spec's form it reads what protobuf's own JSON printers write: base64 ids, enum names
and snake_case keys.
"""

from __future__ import annotations

import json
from typing import Any, cast

import msgspec

from handspan_collector.model.raw import Event, Link, LogRecord, Source, Span, Value
from handspan_collector.otlp import records
from handspan_collector.otlp.json_fields import (
    Json,
    camel_case,
    read_count,
    read_enum,
    read_fields,
    read_id,
    read_list,
    read_string,
    read_time,
    read_value,
)
from handspan_collector.otlp.records import Decoded, InvalidRecordError, MalformedError, Signal
from handspan_collector.otlp.redaction import Redactor

_KINDS = ("UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")
_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
_SEVERITIES = ("UNSPECIFIED", *(level + step for level in _LEVELS for step in ("", "2", "3", "4")))
_STATUSES = ("UNSET", "OK", "ERROR")
_SIGNALS: dict[str, Signal] = {
    "resourceSpans": "traces",
    "resource_spans": "traces",
    "resourceLogs": "logs",
    "resource_logs": "logs",
    "resourceMetrics": "metrics",
    "resource_metrics": "metrics",
}
_OLD_SCOPES = "instrumentationLibrarySpans"  # before OTLP 0.15, and in Grafana's downloads
_WRONG_SHAPE = (AttributeError, TypeError, ValueError, OverflowError)


def signals_in(document: object) -> set[Signal]:
    """Empty if this is not an export request."""
    keys = document if isinstance(document, dict) else ()
    return {signal for key, signal in _SIGNALS.items() if key in keys}


def unwrap(document: Json) -> Json:
    """The request inside a trace that was saved from Jaeger's or Tempo's API."""
    for key in ("result", "trace"):
        if signals_in(inner := document.get(key)):
            return cast(Json, inner)
    match document.get("batches"):
        case [{"resource": _}, *_] as resources:
            return {"resourceSpans": resources}
    return document


def _parse(body: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(body)
        except ValueError:
            # Slower, but it takes NaN, a byte-order mark and half a surrogate pair.
            return json.loads(body.decode("utf-8-sig", "replace"))
    except ValueError as error:
        raise MalformedError(f"not JSON: {error}") from None
    except RecursionError:
        raise MalformedError(records.TOO_DEEP) from None


class JsonDecoder:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def decode(self, body: bytes, signal: Signal) -> Decoded:
        """Raises `MalformedError`. Metrics are discarded unread."""
        if signal == "metrics" or not body:
            return Decoded()
        document = _parse(body)
        if (found := signals_in(document)) and signal not in found:
            raise MalformedError(f"these are {found.pop()}, but they were sent as {signal}")
        return self.read(document)

    def read(self, document: Any) -> Decoded:
        """The records of one parsed export request."""
        decoded = Decoded()
        try:
            if "resource_spans" in document or "resource_logs" in document:
                document = camel_case(document)
            for resource in read_list(document, "resourceSpans"):
                for scope in read_list(resource, "scopeSpans") + read_list(resource, _OLD_SCOPES):
                    source = self._source(resource, scope)
                    decoded.collect(decoded.spans, self._span, read_list(scope, "spans"), source)
            for resource in read_list(document, "resourceLogs"):
                for scope in read_list(resource, "scopeLogs"):
                    source = self._source(resource, scope)
                    decoded.collect(decoded.logs, self._log, read_list(scope, "logRecords"), source)
        except (*_WRONG_SHAPE, InvalidRecordError):
            raise MalformedError(
                "not OTLP/JSON: expected an object with lists of resources, scopes and records"
            ) from None
        except RecursionError:
            raise MalformedError(records.TOO_DEEP) from None
        return decoded

    def _source(self, resource: Json, scope: Json) -> Source:
        library = scope.get("scope") or scope.get("instrumentationLibrary") or {}
        source = Source(
            read_fields(read_list(resource.get("resource") or {}, "attributes")),
            read_string(library, "name"),
            read_string(library, "version"),
            read_fields(read_list(library, "attributes")),
            read_string(resource, "schemaUrl"),
            read_string(scope, "schemaUrl"),
        )
        return self._redactor.source(source)

    def _span(self, span: Json, source: Source) -> Span:
        try:
            trace_id, span_id = read_id(span, "traceId", 16), read_id(span, "spanId", 8)
            parent_id, status = read_id(span, "parentSpanId", 8), span.get("status") or {}
            if not trace_id:
                raise InvalidRecordError(records.BAD_TRACE_ID)
            if not span_id:
                raise InvalidRecordError(records.BAD_SPAN_ID)
            if parent_id is None:
                raise InvalidRecordError(records.BAD_PARENT_ID)
            return Span(
                trace_id,
                span_id,
                parent_id or None,
                self._text(span, "name"),
                read_time(span, "startTimeUnixNano"),
                read_time(span, "endTimeUnixNano"),
                self._attributes(span),
                source,
                read_enum(span, "kind", _KINDS),
                read_enum(status, "code", _STATUSES),
                self._redactor.status_message(read_string(status, "message")),
                tuple(map(self._event, read_list(span, "events"))),
                tuple(map(self._link, read_list(span, "links"))),
                read_count(span, "droppedAttributesCount"),
                read_count(span, "droppedEventsCount"),
                read_count(span, "droppedLinksCount"),
                self._text(span, "traceState"),
                read_count(span, "flags"),
            )
        except _WRONG_SHAPE:
            raise InvalidRecordError(records.BAD_FIELD) from None

    def _event(self, event: Json) -> Event:
        return Event(
            self._text(event, "name"),
            read_time(event, "timeUnixNano"),
            self._attributes(event),
            read_count(event, "droppedAttributesCount"),
        )

    def _link(self, link: Json) -> Link:
        return Link(
            read_id(link, "traceId", 16) or "",
            read_id(link, "spanId", 8) or "",
            self._attributes(link),
            self._text(link, "traceState"),
            read_count(link, "flags"),
            read_count(link, "droppedAttributesCount"),
        )

    def _log(self, log: Json, source: Source) -> LogRecord:
        try:
            return LogRecord(
                read_id(log, "traceId", 16) or "",
                read_id(log, "spanId", 8) or "",
                read_time(log, "timeUnixNano"),
                self._text(log, "eventName"),
                self._redactor.body(read_value(log.get("body"))),
                self._attributes(log),
                source,
                read_time(log, "observedTimeUnixNano"),
                read_enum(log, "severityNumber", _SEVERITIES),
                self._text(log, "severityText"),
                read_count(log, "droppedAttributesCount"),
                read_count(log, "flags"),
            )
        except _WRONG_SHAPE:
            raise InvalidRecordError(records.BAD_FIELD) from None

    def _attributes(self, owner: Json) -> dict[str, Value]:
        return self._redactor.attributes(read_fields(read_list(owner, "attributes")))

    def _text(self, owner: Json, key: str) -> str:
        return self._redactor.text(read_string(owner, key))
