"""A batch as four Arrow tables that hold each message once per trace, for any engine.

`values` describes the JSON in `attributes` and `body`. `events` is a JSON list of
[name, time_ns, attributes, dropped_attributes], and `links` one of [trace_id, span_id, attributes,
trace_state, flags, dropped_attributes]; each is empty text where there are none. `source` is a
JSON object of the resource and the scope.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, Link, LogRecord, Source, Span
from handspan_collector.store.arrow import from_tuples
from handspan_collector.store.storable import storable
from handspan_collector.store.values import InlinePacker, Packer

_TEXT, _INT, _UINT = pa.string(), pa.int64(), pa.uint64()
SCHEMAS = {
    "spans": pa.schema(
        {
            "trace_id": _TEXT,
            "span_id": _TEXT,
            "parent_id": _TEXT,
            "name": _TEXT,
            "start_ns": _UINT,
            "end_ns": _UINT,
            "attributes": _TEXT,
            "source": _TEXT,
            "kind": _INT,
            "status_code": _INT,
            "status_message": _TEXT,
            "events": _TEXT,
            "links": _TEXT,
            "dropped_attributes": _INT,
            "dropped_events": _INT,
            "dropped_links": _INT,
            "trace_state": _TEXT,
            "flags": _INT,
            "digest": _UINT,  # of all the columns before it
        }
    ),
    "logs": pa.schema(
        {
            "trace_id": _TEXT,
            "span_id": _TEXT,
            "time_ns": _UINT,
            "event_name": _TEXT,
            "body": _TEXT,
            "attributes": _TEXT,
            "source": _TEXT,
            "observed_ns": _UINT,
            "severity_number": _INT,
            "severity_text": _TEXT,
            "dropped_attributes": _INT,
            "flags": _INT,
            "digest": _UINT,
        }
    ),
    "texts": pa.schema({"trace_id": _TEXT, "hash": _UINT, "text": _TEXT}),
    "conflicts": pa.schema({"trace_id": _TEXT, "span_id": _TEXT}),
}

_RECORD_BYTES = 500  # beside its attributes, once it is an object

_to_json = msgspec.json.Encoder().encode
_to_bytes = msgspec.msgpack.Encoder().encode


class Packed(NamedTuple):
    """Tables with the `SCHEMAS` of their names. Records are in order of arrival."""

    spans: pa.Table
    logs: pa.Table
    texts: pa.Table
    conflicts: pa.Table


@runtime_checkable
class ReadsPacked(Protocol):
    """A store that has this serves `read` over HTTP without unpacking."""

    def read_packed(self, trace_ids: Collection[str]) -> Packed: ...


@dataclass(slots=True)
class Stored:
    """What a store already holds of one trace."""

    spans: dict[str, int] = field(default_factory=dict)  # the digest, by span id
    logs: set[int] = field(default_factory=set)  # digests
    texts: set[int] = field(default_factory=set)  # hashes
    conflicts: set[str] = field(default_factory=set)  # span ids

    @property
    def size(self) -> int:
        return len(self.spans) + len(self.logs) + len(self.texts) + len(self.conflicts)

    def add(self, other: Stored) -> None:
        self.spans.update(other.spans)
        self.logs |= other.logs
        self.texts |= other.texts
        self.conflicts |= other.conflicts


def pack(batch: Batch, stored: Mapping[str, Stored] | None = None) -> Packed:
    """What the batch adds to `stored`, which is by trace id and is left as it is.

    Of two different spans with one id the first is kept, and the second makes a conflict.
    """
    return pack_new(batch, stored or {}).packed


class Addition(NamedTuple):
    packed: Packed
    spans: list[Span]
    logs: list[LogRecord]
    by_trace: dict[str, Stored]  # only traces that gain something
    sizes: Mapping[str, int]  # roughly the bytes that each gains


def pack_new(batch: Batch, stored: Mapping[str, Stored]) -> Addition:
    """As `pack`, and also say which records are new."""
    try:
        return _Packing(stored).run(batch)
    except UnicodeError:
        return _Packing(stored).run(storable(batch))
    except OverflowError as error:
        raise HandspanError(f"A record holds a number that OTLP does not allow: {error}") from None


class _Packing:
    def __init__(self, stored: Mapping[str, Stored]) -> None:
        self._stored = stored
        self._traces: dict[str, tuple[Stored, Stored, Packer]] = {}
        self._sources: dict[int, bytes] = {}

    def run(self, batch: Batch) -> Addition:
        spans, span_rows, logs, log_rows = [], [], [], []
        conflicts = list(batch.conflicts)
        sizes: dict[str, int] = defaultdict(int)
        for span in batch.spans:
            old, new, packer = self._traces.get(span.trace_id) or self._open(span.trace_id)
            first = old.spans.get(span.span_id, new.spans.get(span.span_id))
            if first is None:
                row = self._span_row(span, packer)
                new.spans[span.span_id] = row[-1]
                spans.append(span)
                span_rows.append(row)
                sizes[span.trace_id] += _RECORD_BYTES + len(row[6]) + len(row[11])
            elif first != self._span_row(span, Packer(set()))[-1]:
                conflicts.append((span.trace_id, span.span_id))
        for log in batch.logs:
            old, new, packer = self._traces.get(log.trace_id) or self._open(log.trace_id)
            row = self._log_row(log, packer)
            if row[-1] not in old.logs and row[-1] not in new.logs:
                new.logs.add(row[-1])
                logs.append(log)
                log_rows.append(row)
                sizes[log.trace_id] += _RECORD_BYTES + len(row[4]) + len(row[5])
        for trace_id, span_id in conflicts:
            old, new, _ = self._traces.get(trace_id) or self._open(trace_id)
            if span_id not in old.conflicts:
                new.conflicts.add(span_id)

        text_rows, conflict_rows, by_trace = [], [], {}
        for trace_id, (_, new, packer) in self._traces.items():
            if new.spans or new.logs or new.conflicts:
                by_trace[trace_id] = new
                new.texts.update(packer.fresh)
                sizes[trace_id] += sum(map(len, packer.fresh.values()))
                text_rows += [(trace_id, *text) for text in packer.fresh.items()]
                conflict_rows += [(trace_id, span_id) for span_id in sorted(new.conflicts)]
        rows: tuple[list[Any], ...] = (span_rows, log_rows, text_rows, conflict_rows)
        packed = Packed(*map(from_tuples, rows, SCHEMAS.values()))
        return Addition(packed, spans, logs, by_trace, sizes)

    def _open(self, trace_id: str) -> tuple[Stored, Stored, Packer]:
        old = self._stored.get(trace_id) or Stored()
        self._traces[trace_id] = old, Stored(), Packer(old.texts) if trace_id else InlinePacker()
        return self._traces[trace_id]

    def _span_row(self, span: Span, packer: Packer) -> tuple[Any, ...]:
        events = links = b""
        if span.events:
            events = _to_json(
                [
                    (e.name, e.time_ns, packer.attributes(e.attributes), e.dropped_attributes)
                    for e in span.events
                ]
            )
        if span.links:
            links = _to_json([_link_row(link, packer) for link in span.links])
        row = (
            span.trace_id,
            span.span_id,
            span.parent_id,
            span.name,
            span.start_ns,
            span.end_ns,
            _to_json(packer.attributes(span.attributes)),
            self._source(span.source),
            span.kind,
            span.status_code,
            span.status_message,
            events,
            links,
            span.dropped_attributes,
            span.dropped_events,
            span.dropped_links,
            span.trace_state,
            span.flags,
        )
        return (*row, xxh3_64_intdigest(_to_bytes(row)))

    def _log_row(self, log: LogRecord, packer: Packer) -> tuple[Any, ...]:
        row = (
            log.trace_id,
            log.span_id,
            log.time_ns,
            log.event_name,
            _to_json(packer.value(log.body)),
            _to_json(packer.attributes(log.attributes)),
            self._source(log.source),
            log.observed_ns,
            log.severity_number,
            log.severity_text,
            log.dropped_attributes,
            log.flags,
        )
        return (*row, xxh3_64_intdigest(_to_bytes(row)))

    def _source(self, source: Source) -> bytes:
        if (packed := self._sources.get(id(source))) is None:
            inline = InlinePacker().attributes
            packed = self._sources[id(source)] = _to_json(
                {
                    "resource": inline(source.resource),
                    "scope_name": source.scope_name,
                    "scope_version": source.scope_version,
                    "scope_attributes": inline(source.scope_attributes),
                    "resource_schema_url": source.resource_schema_url,
                    "scope_schema_url": source.scope_schema_url,
                }
            )
        return packed


def _link_row(link: Link, packer: Packer) -> tuple[Any, ...]:
    return (
        link.trace_id,
        link.span_id,
        packer.attributes(link.attributes),
        link.trace_state,
        link.flags,
        link.dropped_attributes,
    )
