"""What a write means for each trace's place in the queue of scoring, on any engine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from handspan_collector.model.raw import session_id_on
from handspan_collector.store.interface import PendingTrace
from handspan_collector.store.packing import Addition

_BYTES_AT_ONCE = 16 * 2**20


@dataclass(slots=True)
class Change:
    trace_id: str
    shard_hash: int  # a trace is in shard `shard_hash % count + 1`; the first root's value holds
    has_root: bool = False
    end_ns: int = 0  # the latest time in its new records
    has_logs: bool = False
    has_conflicts: bool = False
    size_bytes: int = 0  # of its new records as packed: about what reading them takes


def changes_of(addition: Addition) -> list[Change]:
    """One for each trace that gains a record or a conflict."""
    changes = {
        trace_id: Change(
            trace_id,
            xxh3_64_intdigest(trace_id.encode()),
            has_logs=bool(new.logs),
            has_conflicts=bool(new.conflicts),
            size_bytes=addition.sizes[trace_id],
        )
        for trace_id, new in addition.by_trace.items()
    }
    for span in addition.spans:
        change = changes[span.trace_id]
        change.end_ns = max(change.end_ns, span.start_ns, span.end_ns)
        if span.parent_id is None and not change.has_root:
            change.has_root = True
            if session_id := session_id_on(span):
                change.shard_hash = xxh3_64_intdigest(session_id.encode())
    for log in addition.logs:
        change = changes[log.trace_id]
        change.end_ns = max(change.end_ns, log.time_ns or log.observed_ns)
    changes.pop("", None)
    return list(changes.values())


def readable_at_once(due: Iterable[tuple[str, int, int, bool, int]]) -> list[PendingTrace]:
    """The first rows, each ending in its size, that fit a worker's memory; at least one."""
    traces: list[PendingTrace] = []
    room = _BYTES_AT_ONCE
    for id, revision, changed_ns, has_root, size in due:
        if (room := room - size) < 0 and traces:
            break
        root = bool(has_root)
        traces.append(
            PendingTrace(trace_id=id, revision=revision, changed_ns=changed_ns, has_root=root)
        )
    return traces
