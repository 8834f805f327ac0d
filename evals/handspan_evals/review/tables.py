"""Every measure of every group, in both periods, and which of them moved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from handspan_evals.review.cells import Cells, measure_cells
from handspan_evals.review.columns import Columns, Floats, Ints
from handspan_evals.review.model import Direction, Figure, Group, Measure
from handspan_evals.review.statistics import Sample, Sums, estimates, surprise

# With enough sessions any move is beyond noise. A smaller one than this is not worth a sentence.
_SMALLEST_SHIFT = 0.02
_SMALLEST_GROWTH = 0.10


@dataclass(frozen=True, slots=True)
class Series:
    """One measure, for each group."""

    measure: Measure
    sample: Sample
    before: Sums
    now: Sums
    surprise: Floats


class Table:
    """The figures of some cells' groups; with `together`, of all the cells as one group."""

    def __init__(self, columns: Columns, cells: Cells, together: Table | None = None) -> None:
        self.columns, self.cells = columns, cells
        self.names: list[tuple[str | None, str | None]] = (
            [(None, None)] if together else list(cells.names)
        )
        group = np.zeros_like(cells.group) if together else cells.group
        self._slot: Ints = group + len(self.names) * columns.current[cells.session]
        measured = (
            [(series.measure, series.sample) for series in together.series.values()]
            if together
            else measure_cells(columns, cells)
        )
        self.series: dict[str, Series] = {m.key: self._series(m, sample) for m, sample in measured}

    @cached_property
    def tests(self) -> int:
        return sum(int(np.isfinite(series.surprise).sum()) for series in self.series.values())

    def moves(self, threshold: float) -> Iterator[tuple[Series, int, Direction]]:
        """Each series and group whose mean moved beyond noise, and by enough to matter."""
        for series in self.series.values():
            for group in np.flatnonzero(series.surprise > threshold).tolist():
                before, now = series.before.mean[group], series.now.mean[group]
                if matters(series.measure, before, now):
                    worse = (now > before) == (series.measure.higher_is == "worse")
                    yield series, group, "worse" if worse else "better"

    def groups(self, threshold: float) -> list[Group]:
        moved = {(s.measure.key, group): way for s, group, way in self.moves(threshold)}
        figures: list[dict[str, Figure]] = [{} for _ in self.names]
        for key, series in self.series.items():
            bounded = series.measure.unit in ("score", "share") and key != "budget_use"
            now, before = (estimates(sums, bounded=bounded) for sums in (series.now, series.before))
            for group, pair in enumerate(zip(now, before, strict=True)):
                if any(e.total if key.startswith("rule:") else e.sessions for e in pair):
                    figures[group][key] = Figure(*pair, moved.get((key, group)))
        size = len(self.names)
        sessions = np.bincount(self._slot, minlength=2 * size).tolist()
        delegations = self.series["no_contract"].now.count
        return [
            Group(
                service=service,
                agent=agent,
                sessions=sessions[size + group],
                sessions_before=sessions[group],
                delegations=round(delegations[group]),
                p95_seconds=p95,
                figures=figures[group],
            )
            for group, ((service, agent), p95) in enumerate(
                zip(self.names, self._p95(), strict=True)
            )
        ]

    def _series(self, measure: Measure, sample: Sample) -> Series:
        size = len(self.names)
        before, now = Sums.of(sample, self._slot, 2 * size).halves()
        tested = surprise(before, now) if measure.higher_is else np.full(size, np.nan)
        return Series(measure, sample, before, now, tested)

    def _p95(self) -> Iterator[float | None]:
        cells, size = self.cells, len(self.names)
        rows = self.columns.runs if cells.by_agent else self.columns.sessions
        cell = cells.of_runs if cells.by_agent else cells.session
        seconds, slot = rows.numbers("seconds")[cell >= 0], self._slot[cell[cell >= 0]]
        for group in range(size):
            own = seconds[slot == size + group]
            yield round(float(np.quantile(own, 0.95)), 6) if len(own) else None


def matters(measure: Measure, before: float, now: float) -> bool:
    shift = abs(now - before)
    if measure.unit == "score":
        return shift >= _SMALLEST_SHIFT
    if measure.unit == "share":
        return share_matters(before, now)
    return shift >= _SMALLEST_GROWTH * before


def share_matters(before: float, now: float) -> bool:
    """A rare fault that doubles matters too."""
    return abs(now - before) >= _SMALLEST_SHIFT or max(before, now) >= 2 * min(before, now)
