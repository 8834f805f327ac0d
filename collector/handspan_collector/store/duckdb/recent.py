"""What the writer knows of stored traces, so that most batches need no look at the tables."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Mapping

from handspan_collector.store.duckdb.statements import Cursor
from handspan_collector.store.duckdb.whereabouts import Whereabouts
from handspan_collector.store.packing import Stored

_BUDGET = 100_000  # ids and hashes, at about 100 bytes each
_TRACE_OVERHEAD = 10
_FILTER_BITS = 2**25
_LOOK_UPS_BEFORE_FILTER = 3  # an embedded connection writes once, and should not pay to fill it


class RecentTraces:
    """Only the sole writer may use it, and must `forget` when records may have changed unseen."""

    def __init__(self) -> None:
        # With a batch number that is not after the trace's first.
        self._traces: OrderedDict[str, tuple[Stored, int]] = OrderedDict()
        self._size = 0
        self._look_ups = 0
        self._filter: _IdFilter | None = None

    def recall(self, cursor: Cursor, trace_ids: Collection[str], number: int) -> dict[str, Stored]:
        """What each trace holds before the batch `number`."""
        unknown = [trace_id for trace_id in trace_ids if trace_id not in self._traces]
        if candidates := self._may_be_stored(cursor, unknown):
            where = Whereabouts(cursor, candidates)
            for trace_id, stored in where.stored().items():
                self._traces[trace_id] = stored, where.first or number
                self._size += stored.size
        for trace_id in trace_ids:
            if trace_id not in self._traces:
                self._traces[trace_id] = Stored(), number
            self._traces.move_to_end(trace_id)
        return {trace_id: self._traces[trace_id][0] for trace_id in trace_ids}

    def earliest_batch(self, trace_ids: Collection[str]) -> int:
        return min(self._traces[trace_id][1] for trace_id in trace_ids)

    def learn(self, added: Mapping[str, Stored]) -> None:
        """The traces that were just recalled have gained these records."""
        for trace_id in added.keys() & self._traces.keys():
            self._traces[trace_id][0].add(added[trace_id])
            self._size += added[trace_id].size
        while len(self._traces) > 1 and self._size + _TRACE_OVERHEAD * len(self._traces) > _BUDGET:
            _, (oldest, _) = self._traces.popitem(last=False)
            self._size -= oldest.size

    def forget(self) -> None:
        self._traces.clear()
        self._size = 0

    def _may_be_stored(self, cursor: Cursor, trace_ids: list[str]) -> list[str]:
        if self._filter is None:
            self._look_ups += bool(trace_ids)
            if self._look_ups <= _LOOK_UPS_BEFORE_FILTER:
                return trace_ids
            self._filter = _IdFilter(cursor)
        return [trace_id for trace_id in trace_ids if self._filter.add(trace_id)]


class _IdFilter:
    """A bit for each trace id ever seen. Ids may share a bit, which only costs a look-up."""

    def __init__(self, cursor: Cursor) -> None:
        self._bits = bytearray(_FILTER_BITS // 8)
        cursor.execute("SELECT trace_id FROM store.traces")
        while some := cursor.fetchmany(10_000):
            for (trace_id,) in some:
                self.add(trace_id)

    def add(self, trace_id: str) -> bool:
        """Say whether it may have been there already."""
        index, bit = divmod(hash(trace_id) % _FILTER_BITS, 8)
        before = self._bits[index]
        self._bits[index] = before | 1 << bit
        return bool(before >> bit & 1)
