"""Join a session's spans into a tree, whatever is missing or wrong in their parent ids."""

from __future__ import annotations

from collections.abc import Iterable

from handspan_collector.assembly.gaps import Gaps
from handspan_collector.dialects.base import Reading
from handspan_collector.model.raw import SpanKey
from handspan_collector.model.session import PlacedSpan, SpanRole

_SKEW_NS = 50_000_000  # some exporters round to milliseconds, and clocks drift a little


class Tree:
    """`order` lists parents first. It, `owner` and `tool` are as of the last `refresh`."""

    def __init__(self, readings: dict[SpanKey, Reading], gaps: Gaps) -> None:
        self.by_key = readings
        self.order: list[Reading] = []
        self.orphans: list[Reading] = []
        self._shape: list[tuple[Reading | None, SpanRole]] = []
        self._all = list(readings.values())
        for reading in self._all:
            span = reading.span
            parent = span.parent_id and readings.get((span.trace_id, span.parent_id))
            if parent:
                reading.parent = parent
                parent.children.append(reading)
                if span.start_ns < parent.span.start_ns - _SKEW_NS and not parent.is_inferred:
                    gaps.add("clock-skew", reading)
            elif span.parent_id:
                self.orphans.append(reading)
                gaps.add("missing-parent", reading)
            if 0 < span.end_ns < span.start_ns - _SKEW_NS:
                gaps.add("clock-skew", reading)
        self.refresh()
        if len(self.order) < len(self._all):
            self._cut_cycles(gaps)

    def refresh(self) -> None:
        shape = [(reading.parent, reading.role) for reading in self._all]
        if shape == self._shape:
            return
        self._shape = shape
        self.order = order = []
        stack = sorted((r for r in self._all if r.parent is None), key=_start, reverse=True)
        while stack:
            reading = stack.pop()
            order.append(reading)
            parent = reading.parent
            if parent is None:
                reading.owner = reading.tool = None
            elif parent.role is SpanRole.AGENT:
                reading.owner, reading.tool = parent, None
            else:
                reading.owner = parent.owner
                reading.tool = parent if parent.role is SpanRole.TOOL else parent.tool
            if children := reading.children:
                if len(children) > 1:
                    children.sort(key=_start)
                stack += children[::-1]

    def having(self, role: SpanRole) -> list[Reading]:
        return [reading for reading in self.order if reading.role is role]

    def move(self, reading: Reading, parent: Reading) -> bool:
        """Refuses, and returns False, where that would make a cycle."""
        if reading.children:
            above: Reading | None = parent
            while above is not None and above is not reading:
                above = above.parent
            if above is reading:
                return False
        if reading.parent is not None:
            reading.parent.children.remove(reading)
        reading.parent = parent
        parent.children.append(reading)
        return True

    def insert(self, reading: Reading, parent: Reading | None, children: Iterable[Reading]) -> None:
        """Add a reading that has no span of its own. `children` are `parent`'s until now."""
        reading.is_inferred = True
        reading.parent, reading.children = parent, list(children)
        for child in reading.children:
            child.parent = reading
        if parent is not None:
            parent.children = [c for c in parent.children if c.parent is parent] + [reading]
        self._all.append(reading)

    def placed(self) -> tuple[PlacedSpan, ...]:
        places: dict[Reading | None, tuple[str | None, int]] = {None: (None, 0)}
        placed = []
        for reading in self.order:
            parent_id, depth = places[reading] = places[reading.parent]
            if not reading.is_inferred:
                run = reading if reading.role is SpanRole.AGENT else reading.owner
                run_id = run.span.span_id if run else None
                placed.append(PlacedSpan(reading.span, reading.role, parent_id, run_id, depth))
                places[reading] = (reading.span.span_id, depth + 1)
        return tuple(placed)

    def _cut_cycles(self, gaps: Gaps) -> None:
        seen = set(self.order)
        for start in self._all:
            path: dict[Reading, None] = {}
            reading: Reading | None = start
            while reading is not None and reading not in seen:
                seen.add(reading)
                path[reading] = None
                reading = reading.parent
            if reading is not None and reading in path:
                members = list(path)
                earliest = min(members[members.index(reading) :], key=_start)
                assert earliest.parent is not None
                earliest.parent.children.remove(earliest)
                earliest.parent = None
                gaps.add("parent-cycle", earliest)
        self.refresh()


def _start(reading: Reading) -> tuple[int, str]:
    return reading.span.start_ns, reading.span.span_id
