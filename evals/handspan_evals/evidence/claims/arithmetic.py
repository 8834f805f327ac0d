"""Searches for the honest arithmetic behind a number that no input states.

Enough operands can make any number. So each way of deriving one is also tried on decoys, which are
nearby numbers of the same precision: a way that makes the decoys too has shown nothing.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations
from statistics import median

from handspan_evals.evidence.claims.figures import Figure, Figures
from handspan_evals.evidence.numerals import written

Interval = tuple[float, float]
Method = Callable[[float, float], str | None]

_DECOYS = (-23, -11, -7, -3, 3, 7, 13, 19)  # widths of the interval, away from the claim
_MAX_POOL = 160
_MAX_SERIES = 24
_MAX_SUBSET = 10
_MAX_TRIPLE_POOL = 22


@dataclass(frozen=True, slots=True)
class Derivation:
    how: str
    chance: float  # the share of decoys that the same method also derives
    related: bool  # its operands belong together, or the handoff states them


class Pool:
    """Operands, ordered for bisection."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted({value for value in values if 0 < value < 1e30})

    def first(self, low: float, high: float) -> float | None:
        at = bisect_left(self.values, low)
        return self.values[at] if at < len(self.values) and self.values[at] <= high else None

    def add(self, others: Iterable[float], low: float, high: float) -> str | None:
        for a in others:
            if (b := self.first(low - a, high - a)) is not None:
                return f"{written(a)} + {written(b)}"
            if (b := self.first(a + low, a + high)) is not None and b != a:
                return f"{written(b)} − {written(a)}"
            if (b := self.first(a - high, a - low)) is not None and b != a:
                return f"{written(a)} − {written(b)}"
        return None

    def multiply(self, others: Iterable[float], low: float, high: float) -> str | None:
        for a in others if low > 0 else ():
            if (b := self.first(low / a, high / a)) is not None:
                return f"{written(a)} × {written(b)}"
            if (b := self.first(a / high, a / low)) is not None and b != a:
                return f"{written(a)} ÷ {written(b)}"
            if (b := self.first(a * low, a * high)) is not None and b != a:
                return f"{written(b)} ÷ {written(a)}"
        return None

    def share(self, others: Iterable[float], low: float, high: float) -> str | None:
        """As a fraction: a part of a whole, a change, or a part against the rest."""
        for a in others if low > 0 else ():
            for start, end, how in (
                (low, high, "{b} ÷ {a}"),
                (1 + low, 1 + high, "the change from {a} to {b}"),
                (1 - high, 1 - low, "the change from {a} to {b}"),
                (1 / high - 1, 1 / low - 1, "{a} ÷ ({a} + {b})"),
            ):
                if (b := self.first(a * start, a * end)) is not None and b != a:
                    return how.format(a=written(a), b=written(b))
        return None


class Workings:
    """The operands of one handoff."""

    def __init__(self, figures: Figures, given: Sequence[float]) -> None:
        self._figures = figures
        self._given = given  # by the brief

    def derive(
        self, targets: Sequence[Interval], stated: Sequence[float], *, is_share: bool
    ) -> Derivation | None:
        """The most convincing way to a target. `stated` are the handoff's other numbers."""
        best = None
        for method, related, converts in self._methods(Pool([*stated, *self._given]), is_share):
            tried = targets if converts else targets[:1]
            how = next(filter(None, (method(*target) for target in tried)), None)
            if how is not None:
                hits = sum(
                    any(method(*_decoy(target, shift)) for target in tried) for shift in _DECOYS
                )
                found = Derivation(how, hits / len(_DECOYS), related)
                if best is None or _rank(found) < _rank(best):
                    best = found
                if hits <= 1 and related:
                    break
        return best

    def _methods(self, stated: Pool, is_share: bool) -> Iterator[tuple[Method, bool, bool]]:
        """Each with whether its operands are related, and whether to try other units."""
        own, totals = stated.values, self._totals
        yield self._summary, True, True
        yield _pairs(stated, own, is_share), True, True
        yield lambda low, high: _subset(own[-_MAX_SUBSET - 2 :], low, high), True, False
        yield lambda low, high: self._within_series(low, high, is_share), True, False
        yield _pairs(totals, [*own, *totals.values[:_MAX_SERIES]], is_share), True, False
        yield _pairs(self._everything, own, is_share), True, True
        yield _pairs(self._everything, self._everything.values, is_share), False, True
        small = Pool([*own, *(value for row in self._near for value in row)])
        if len(small.values) <= _MAX_TRIPLE_POOL:
            yield _triples(small, is_share), False, False
        elif len(own) <= _MAX_TRIPLE_POOL:
            yield _triples(stated, is_share), False, False

    @cached_property
    def _near(self) -> list[list[float]]:
        return [[figure.value] for figure in self._figures.all if figure.in_focus]

    @cached_property
    def _everything(self) -> Pool:
        values = Pool(value for row in self._near for value in row).values
        return Pool(values if len(values) <= _MAX_POOL else ())

    @cached_property
    def _series(self) -> list[list[float]]:
        near = ([f.signed for f in series if f.in_focus] for series in self._figures.series)
        return [series for series in near if 1 < len(series) <= _MAX_SERIES]

    @cached_property
    def _summaries(self) -> dict[float, str]:
        found: dict[float, str] = {}
        for figures in self._figures.series:
            values = [figure.value for figure in figures]
            for total in (sum(values), abs(sum(figure.signed for figure in figures))):
                found.setdefault(total, f"the sum of {len(values)} values")
                found.setdefault(total / len(values), f"the mean of {len(values)} values")
            found.setdefault(median(values), f"the median of {len(values)} values")
        return found | dict(_products(self._figures.rows))

    @cached_property
    def _summary_pool(self) -> Pool:
        return Pool(self._summaries)

    @cached_property
    def _totals(self) -> Pool:
        return Pool(abs(sum(series)) for series in self._series)

    def _summary(self, low: float, high: float) -> str | None:
        value = self._summary_pool.first(low, high)
        return None if value is None else self._summaries[value]

    @cached_property
    def _series_pools(self) -> list[tuple[list[float], Pool]]:
        return [(series, Pool(map(abs, series))) for series in self._series]

    def _within_series(self, low: float, high: float, is_share: bool) -> str | None:
        for series, pool in self._series_pools:
            total = sum(pool.values)
            if is_share:
                how = pool.share([*pool.values, total] if total else [], low, high)
            else:
                how = pool.add(pool.values, low, high) if low <= 2 * total else None
                how = how or (_subset(series, low, high) if low <= 2 * total else None)
                how = how or (pool.multiply(pool.values, low, high) if len(series) <= 6 else None)
            if how:
                return how
        return None


def _rank(derivation: Derivation) -> tuple[bool, bool, float]:
    return derivation.chance > 0.25, not derivation.related, derivation.chance


def _decoy(target: Interval, shift: int) -> Interval:
    low, high = target
    # A coarse claim has few neighbours of its size, so its decoys stay closer.
    distance = min((high - low) * abs(shift), high * (0.12 + abs(shift) / 50))
    distance = max(distance, high - low) * (1 if shift > 0 else -1)
    return low + distance, high + distance


def _pairs(pool: Pool, others: Sequence[float], is_share: bool) -> Method:
    def method(low: float, high: float) -> str | None:
        if is_share:
            return pool.share(others, low, high) or pool.add(others, low * 100, high * 100)
        return pool.add(others, low, high) or pool.multiply(others, low, high)

    return method


def _triples(pool: Pool, is_share: bool) -> Method:
    """Two steps, as in a price with tax or a rate applied to a difference."""
    steps = Pool(
        step
        for a, b in combinations(pool.values, 2)
        for step in (a + b, b - a, a * b, a / b, b / a)
    )
    rates = [r for p in pool.values if p < 100 for r in _rates(p)]
    last_step = _pairs(steps, pool.values, is_share)

    def method(low: float, high: float) -> str | None:
        return (
            pool.multiply(rates, low, high)
            or last_step(low, high)
            or steps.multiply(rates, low, high)
        )

    return method


def _rates(value: float) -> Iterator[float]:
    share = value if value < 1 else value / 100
    yield from (share, 1 + share, 1 - share)


def _subset(values: Sequence[float], low: float, high: float) -> str | None:
    """A sum of some of the values; of a long series, of consecutive ones or all but one."""
    if len(values) < 3:
        return None
    if len(values) <= _MAX_SUBSET + 2:
        sums = [0.0]
        for value in values:
            sums += [total + value for total in sums]
    else:
        running = list(accumulate(values, initial=0.0))
        sums = [end - start for start, end in combinations(running, 2)]
        sums += [running[-1] - value for value in values]
    return "a sum of several values" if any(low <= abs(s) <= high for s in sums) else None


def _products(rows: list[list[Figure]]) -> Iterator[tuple[float, str]]:
    """Quantity times price over the rows of a table, and the weighted mean that goes with it."""
    tables: dict[tuple[int, int], list[list[Figure]]] = {}
    for row in rows:
        if 2 <= len(row) <= 8:
            tables.setdefault((id(row[0].source), len(row)), []).append(row)
    for (_, width), table in tables.items():
        for a, b in combinations(range(width), 2) if 1 < len(table) <= 200 else ():
            total = sum(row[a].value * row[b].value for row in table)
            yield total, f"a sum of products over {len(table)} rows"
            for column in (a, b):
                if weight := sum(row[column].value for row in table):
                    yield total / weight, f"a weighted mean of {len(table)} rows"
