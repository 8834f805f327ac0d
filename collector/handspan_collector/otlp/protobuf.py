"""Decode OTLP protobuf into redacted records."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from handspan_collector.model.raw import Event, Link, LogRecord, Source, Span, Value
from handspan_collector.otlp import records
from handspan_collector.otlp.memo import Memo
from handspan_collector.otlp.records import Decoded, InvalidRecordError, MalformedError, Signal
from handspan_collector.otlp.redaction import Redactor


def _lazy_messages(*names: str) -> list[Any]:
    """The official messages, with attributes and string values left as bytes.

    A history repeats the same attributes on every call, and as bytes they can be looked up
    instead of parsed. Bytes also let a string that was cut inside a character be mended, where
    the official messages would refuse the whole request.
    """
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, trace_pb2, logs_pb2):
        file = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for message in file.message_type:
            for field in (f for each in (message, *message.nested_type) for f in each.field):
                if field.name in ("attributes", "string_value"):
                    field.type = field.TYPE_BYTES
                    field.ClearField("type_name")
        pool.Add(file)
    found = (pool.FindMessageTypeByName(f"opentelemetry.proto.{name}") for name in names)
    return [message_factory.GetMessageClass(descriptor) for descriptor in found]


_Traces, _Logs, _KeyValue = _lazy_messages(
    "trace.v1.TracesData", "logs.v1.LogsData", "common.v1.KeyValue"
)
_NO_TRACE, _NO_SPAN = bytes(16), bytes(8)


class ProtobufDecoder:
    """Keep one for many requests: it remembers the attributes that it has seen."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._attribute = Memo(self._parse_attribute).__getitem__

    def decode(self, body: bytes, signal: Signal) -> Decoded:
        """Raises `MalformedError`. Metrics are discarded unread."""
        decoded = Decoded()
        try:
            if signal == "traces":
                for resource in _Traces.FromString(body).resource_spans:
                    for scope in resource.scope_spans:
                        source = self._source(resource, scope)
                        decoded.collect(decoded.spans, self._span, scope.spans, source)
            elif signal == "logs":
                for resource in _Logs.FromString(body).resource_logs:
                    for scope in resource.scope_logs:
                        source = self._source(resource, scope)
                        decoded.collect(decoded.logs, self._log, scope.log_records, source)
        except DecodeError:
            raise MalformedError(
                f"not OTLP protobuf {signal}: it is cut off or damaged, or {records.TOO_DEEP}"
            ) from None
        return decoded

    def _source(self, resource: Any, scope: Any) -> Source:
        def plain(attributes: Any) -> dict[str, Value]:
            pairs = map(_KeyValue.FromString, attributes)
            return {pair.key: _value(pair.value) for pair in pairs}

        return self._redactor.source(
            Source(
                plain(resource.resource.attributes),
                scope.scope.name,
                scope.scope.version,
                plain(scope.scope.attributes),
                resource.schema_url,
                scope.schema_url,
            )
        )

    def _span(self, span: Any, source: Source) -> Span:
        trace_id, span_id, parent_id = span.trace_id, span.span_id, span.parent_span_id
        start, end = span.start_time_unix_nano, span.end_time_unix_nano
        if len(trace_id) != 16 or trace_id == _NO_TRACE:
            raise InvalidRecordError(records.BAD_TRACE_ID)
        if len(span_id) != 8 or span_id == _NO_SPAN:
            raise InvalidRecordError(records.BAD_SPAN_ID)
        if parent_id and len(parent_id) != 8:
            raise InvalidRecordError(records.BAD_PARENT_ID)
        if start | end > records.MAX_TIME_NS:
            raise InvalidRecordError(records.BAD_TIME)
        text, status, events, links = self._redactor.text, span.status, span.events, span.links
        return Span(
            trace_id.hex(),
            span_id.hex(),
            parent_id.hex() if parent_id and parent_id != _NO_SPAN else None,
            text(span.name),
            start,
            end,
            self._attributes(span),
            source,
            span.kind,
            status.code,
            self._redactor.status_message(status.message),
            tuple(map(self._event, events)) if events else (),
            tuple(map(self._link, links)) if links else (),
            span.dropped_attributes_count,
            span.dropped_events_count,
            span.dropped_links_count,
            text(span.trace_state),
            span.flags,
        )

    def _event(self, event: Any) -> Event:
        return Event(
            self._redactor.text(event.name),
            _time(event.time_unix_nano),
            self._attributes(event),
            event.dropped_attributes_count,
        )

    def _link(self, link: Any) -> Link:
        return Link(
            _optional_id(link.trace_id, 16),
            _optional_id(link.span_id, 8),
            self._attributes(link),
            self._redactor.text(link.trace_state),
            link.flags,
            link.dropped_attributes_count,
        )

    def _log(self, log: Any, source: Source) -> LogRecord:
        return LogRecord(
            _optional_id(log.trace_id, 16),
            _optional_id(log.span_id, 8),
            _time(log.time_unix_nano),
            self._redactor.text(log.event_name),
            self._redactor.body(_value(log.body)),
            self._attributes(log),
            source,
            _time(log.observed_time_unix_nano),
            log.severity_number,
            self._redactor.text(log.severity_text),
            log.dropped_attributes_count,
            log.flags,
        )

    def _attributes(self, owner: Any) -> dict[str, Value]:
        # A slice is much faster than iterating over the container.
        return self._redactor.without_content(dict(map(self._attribute, owner.attributes[:])))

    def _parse_attribute(self, data: bytes) -> tuple[str, Value]:
        pair = _KeyValue.FromString(data)
        value = pair.value
        text = value.string_value
        return self._redactor.attribute(
            pair.key, text.decode(errors="replace") if text else _value(value)
        )


def _value(value: Any, depth: int = 0) -> Value:
    if depth > records.MAX_NESTING:
        raise MalformedError(records.TOO_DEEP)
    match value.WhichOneof("value"):
        case "string_value":
            return str(value.string_value, "utf-8", "replace")
        case "int_value" | "double_value" | "bool_value" | "bytes_value" as kind:
            scalar: Value = getattr(value, kind)
            return scalar
        case "array_value":
            return [_value(item, depth + 1) for item in value.array_value.values]
        case "kvlist_value":
            return {pair.key: _value(pair.value, depth + 1) for pair in value.kvlist_value.values}
    return None


def _optional_id(data: bytes, size: int) -> str:
    return data.hex() if len(data) == size and any(data) else ""


def _time(nanoseconds: int) -> int:
    if nanoseconds > records.MAX_TIME_NS:
        raise InvalidRecordError(records.BAD_TIME)
    return nanoseconds
