"""The packed tables back as a batch, equal to the one that was packed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
import pyarrow as pa

from handspan_collector.model.raw import Batch, Event, Link, LogRecord, Source, Span
from handspan_collector.store.arrow import to_tuples
from handspan_collector.store.packing import SCHEMAS, Packed
from handspan_collector.store.values import Unpacker

_from_json = msgspec.json.Decoder().decode


def unpack(packed: Packed) -> Batch:
    """Rows may repeat, and tables may have more columns than their schemas.

    Of two different spans with one id the first is kept, and the second makes a conflict.
    """
    unpackers = unpackers_for(packed.texts)
    source = cache(unpack_source)
    conflicts = dict.fromkeys(_rows("conflicts", packed.conflicts))

    spans: list[Span] = []
    digests: dict[tuple[str, str], int] = {}
    for row in _rows("spans", packed.spans):
        key = row[:2]
        if key not in digests:
            digests[key] = row[-1]
            unpacker = unpackers[row[0]]
            spans.append(_span(row, unpacker, source(row[7])))
        elif digests[key] != row[-1]:
            conflicts[key] = None

    distinct_logs = {(row[0], row[-1]): row for row in _rows("logs", packed.logs)}
    logs = [_log(row, unpackers[row[0]], source(row[6])) for row in distinct_logs.values()]
    return Batch(tuple(spans), tuple(logs), tuple(conflicts))


def unpackers_for(texts: pa.Table) -> dict[str, Unpacker]:
    """One for any trace id, whether or not it has texts."""
    by_trace: dict[str, dict[int, str]] = defaultdict(dict)
    for trace_id, digest, text in _rows("texts", texts):
        by_trace[trace_id][digest] = text
    unpackers = {trace_id: Unpacker(own) for trace_id, own in by_trace.items()}
    return defaultdict(lambda: Unpacker({}), unpackers)


def unpack_source(packed: str) -> Source:
    fields, unpacker = _from_json(packed), Unpacker({})
    for name in ("resource", "scope_attributes"):
        fields[name] = unpacker.attributes(fields[name])
    return Source(**fields)


def unpack_events(packed: str, unpacker: Unpacker) -> Sequence[Event]:
    return tuple(
        Event(name, time_ns, unpacker.attributes(attributes), dropped)
        for name, time_ns, attributes, dropped in _from_json(packed or "[]")
    )


def unpack_links(packed: str, unpacker: Unpacker) -> Sequence[Link]:
    return tuple(
        Link(trace_id, span_id, unpacker.attributes(attributes), *rest)
        for trace_id, span_id, attributes, *rest in _from_json(packed or "[]")
    )


def _rows(name: str, table: pa.Table) -> list[tuple[Any, ...]]:
    return to_tuples(table.select(SCHEMAS[name].names)) if table.num_rows else []


def _span(row: tuple[Any, ...], unpacker: Unpacker, source: Source) -> Span:
    trace_id, span_id, parent_id, name, start_ns, end_ns, attributes = row[:7]
    kind, status_code, status_message, events, links = row[8:13]
    return Span(
        trace_id,
        span_id,
        parent_id,
        name,
        start_ns,
        end_ns,
        unpacker.attributes_of_record(attributes),
        source,
        kind,
        status_code,
        status_message,
        unpack_events(events, unpacker) if events else (),
        unpack_links(links, unpacker) if links else (),
        *row[13:-1],
    )


def _log(row: tuple[Any, ...], unpacker: Unpacker, source: Source) -> LogRecord:
    trace_id, span_id, time_ns, event_name, body, attributes = row[:6]
    return LogRecord(
        trace_id,
        span_id,
        time_ns,
        event_name,
        unpacker.value(_from_json(body)),
        unpacker.attributes_of_record(attributes),
        source,
        *row[7:-1],
    )
