"""Decode OTLP/JSON into redacted records.

Beside the spec's form it reads what protobuf's own JSON printers write: base64 ids, enum names
and snake_case keys.
"""

from __future__ import annotations

import base64
import json
import re
from typing import Any, TypeAlias, cast

import msgspec

from handspan_collector.model.raw import Event, Link, LogRecord, Source, Span, Value
from handspan_collector.otlp import records
from handspan_collector.otlp.records import Decoded, InvalidRecordError, MalformedError, Signal
from handspan_collector.otlp.redaction import Redactor

Json: TypeAlias = dict[str, Any]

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
_HEX = re.compile(r"[0-9a-fA-F]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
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
                document = _camel_case(document)
            for resource in _list(document, "resourceSpans"):
                for scope in _list(resource, "scopeSpans") + _list(resource, _OLD_SCOPES):
                    source = self._source(resource, scope)
                    decoded.collect(decoded.spans, self._span, _list(scope, "spans"), source)
            for resource in _list(document, "resourceLogs"):
                for scope in _list(resource, "scopeLogs"):
                    source = self._source(resource, scope)
                    decoded.collect(decoded.logs, self._log, _list(scope, "logRecords"), source)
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
            _fields(_list(resource.get("resource") or {}, "attributes")),
            _string(library, "name"),
            _string(library, "version"),
            _fields(_list(library, "attributes")),
            _string(resource, "schemaUrl"),
            _string(scope, "schemaUrl"),
        )
        return self._redactor.source(source)

    def _span(self, span: Json, source: Source) -> Span:
        try:
            trace_id, span_id = _id(span, "traceId", 16), _id(span, "spanId", 8)
            parent_id, status = _id(span, "parentSpanId", 8), span.get("status") or {}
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
                _time(span, "startTimeUnixNano"),
                _time(span, "endTimeUnixNano"),
                self._attributes(span),
                source,
                _enum(span, "kind", _KINDS),
                _enum(status, "code", _STATUSES),
                self._redactor.status_message(_string(status, "message")),
                tuple(map(self._event, _list(span, "events"))),
                tuple(map(self._link, _list(span, "links"))),
                _count(span, "droppedAttributesCount"),
                _count(span, "droppedEventsCount"),
                _count(span, "droppedLinksCount"),
                self._text(span, "traceState"),
                _count(span, "flags"),
            )
        except _WRONG_SHAPE:
            raise InvalidRecordError(records.BAD_FIELD) from None

    def _event(self, event: Json) -> Event:
        return Event(
            self._text(event, "name"),
            _time(event, "timeUnixNano"),
            self._attributes(event),
            _count(event, "droppedAttributesCount"),
        )

    def _link(self, link: Json) -> Link:
        return Link(
            _id(link, "traceId", 16) or "",
            _id(link, "spanId", 8) or "",
            self._attributes(link),
            self._text(link, "traceState"),
            _count(link, "flags"),
            _count(link, "droppedAttributesCount"),
        )

    def _log(self, log: Json, source: Source) -> LogRecord:
        try:
            return LogRecord(
                _id(log, "traceId", 16) or "",
                _id(log, "spanId", 8) or "",
                _time(log, "timeUnixNano"),
                self._text(log, "eventName"),
                self._redactor.body(_value(log.get("body"))),
                self._attributes(log),
                source,
                _time(log, "observedTimeUnixNano"),
                _enum(log, "severityNumber", _SEVERITIES),
                self._text(log, "severityText"),
                _count(log, "droppedAttributesCount"),
                _count(log, "flags"),
            )
        except _WRONG_SHAPE:
            raise InvalidRecordError(records.BAD_FIELD) from None

    def _attributes(self, owner: Json) -> dict[str, Value]:
        return self._redactor.attributes(_fields(_list(owner, "attributes")))

    def _text(self, owner: Json, key: str) -> str:
        return self._redactor.text(_string(owner, key))


def _fields(pairs: list[Json], depth: int = 0) -> dict[str, Value]:
    return {_string(pair, "key"): _value(pair.get("value"), depth) for pair in pairs}


def _value(value: Json | None, depth: int = 0) -> Value:
    if depth > records.MAX_NESTING:
        raise MalformedError(records.TOO_DEEP)
    for kind, held in () if value is None else value.items():
        if held is None:
            continue
        match kind:
            case "stringValue":
                return _encodable(held)
            case "intValue":
                # JavaScript sends any whole number this way, however large.
                number = _integer(held)
                return number if -(2**63) <= number < 2**63 else float(number)
            case "doubleValue":
                return float(held)
            case "boolValue":
                return (False, True, "false", "true").index(held) % 2 == 1
            case "bytesValue":
                return _base64(held)
            case "arrayValue":
                return [_value(item, depth + 1) for item in _list(held, "values")]
            case "kvlistValue":
                return _fields(_list(held, "values"), depth + 1)
    return None


def _list(owner: Json, key: str) -> list[Any]:
    items = owner.get(key)
    if items is None or isinstance(items, list):
        return items or []
    raise TypeError(key)


def _string(owner: Json, key: str) -> str:
    text = owner.get(key)
    return "" if text is None else _encodable(text)


def _encodable(text: str) -> str:
    """A sender that cuts UTF-16 text can leave half a pair, which no store can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _integer(value: Any) -> int:
    try:
        number = int(value)
    except ValueError:
        number = int(value := float(value))  # "1e3" and "40.0"
    if isinstance(value, float) and number != value:
        raise ValueError(value)
    return number


def _count(owner: Json, key: str, limit: int = 2**32) -> int:
    if not 0 <= (number := _integer(owner.get(key) or 0)) < limit:
        raise ValueError(key)
    return number


def _time(owner: Json, key: str) -> int:
    if (nanoseconds := _count(owner, key, 2**64)) > records.MAX_TIME_NS:
        raise InvalidRecordError(records.BAD_TIME)
    return nanoseconds


def _enum(owner: Json, key: str, names: tuple[str, ...]) -> int:
    value = owner.get(key) or 0
    if isinstance(value, str) and not value.isdigit():
        return names.index(value.upper().rpartition("_")[2])
    if not -(2**31) <= (number := _integer(value)) < 2**31:
        raise ValueError(key)
    return number


def _id(owner: Json, key: str, size: int) -> str | None:
    """Lower-case hex; empty if absent or zero; None if it is no id of this size."""
    text: str = owner.get(key) or ""
    if text and not (len(text) == 2 * size and _HEX.fullmatch(text)):
        try:
            text = _base64(text).hex()
        except ValueError:
            return None
        if len(text) != 2 * size:
            return None
    return text.lower() if text.strip("0") else ""


def _base64(text: str) -> bytes:
    bare = text.rstrip("=")
    return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)


def _camel_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_camel_case(item) for item in value]
    if isinstance(value, dict):
        return {
            re.sub(r"_(.)", lambda match: match[1].upper(), key): _camel_case(item)
            for key, item in value.items()
        }
    return value
