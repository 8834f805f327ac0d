"""Searches for the honest arithmetic behind a number that no input states.

Enough operands can make any number. So operands must agree in their units, and each way of
deriving a number is also tried on decoys, which are nearby numbers of the same precision: a way
that makes the decoys too has shown nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import combinations, product
from statistics import median

from handspan_evals.evidence.claims.figures import Figure, Figures
from handspan_evals.evidence.claims.operands import Pool, partial_sums, rates, steps
from handspan_evals.evidence.numerals import written
from handspan_evals.evidence.units import MONEY, SHARE, TIME, Unit

Interval = tuple[float, float]
_Method = Callable[[float, float], str | None]

_DECOYS = (-23, -11, -7, -3, 3, 7, 13, 19)  # widths of the interval, away from the claim
_MANY_DECOYS = (*_DECOYS, -31, -17, -14, -9, -5, 5, 9, 16, 22, 29)  # the loosest ways need more
_MAX_POOL = 160
_MAX_QUANTITIES = 6
_MAX_SERIES = 24
_MAX_TWO_STEP_POOL = 20


class Kinship(IntEnum):
    """How closely the operands belong to the claim and to each other."""

    CLOSE = 0  # the handoff states them, or they are a whole series
    RELATED = 1  # some of a series, or one stated and one from an input
    ANY = 2


@dataclass(frozen=True, slots=True)
class Derivation:
    how: str
    kinship: Kinship
    chance: float  # the share of decoys that the same method also derives


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    unit: Unit | None = None

    def within(self, unit: Unit | None) -> float | None:
        """In another unit, if it can be added to amounts of that."""
        if self.unit is None or unit is None:
            return self.value if self.unit is unit else None
        if self.unit.dimension != unit.dimension:
            return None
        return self.value * self.unit.factor / unit.factor

    def factors(self) -> Iterator[float]:
        is_share = self.unit is not None and self.unit.dimension == SHARE
        yield from rates(self.value * self.unit.factor) if self.unit and is_share else [self.value]


@dataclass(frozen=True, slots=True)
class Sought:
    interval: Interval
    unit: Unit | None
    converted: Sequence[Interval]  # in the other units that a source may use
    stated: Sequence[Amount]  # by the handoff or the brief


class Workings:
    """The operands that a run's inputs offer."""

    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        self._pools: dict[Unit | None, Pool] = {}

    def derivations(self, sought: Sought, loosest: Kinship) -> Iterator[Derivation]:
        """Each way that leads to the number, the most convincing kinds first."""
        if len(sought.stated) + len(self._figures.data) < 2:
            return
        is_share = sought.unit is not None and sought.unit.dimension == SHARE
        for kinship, method, targets in (self._shares if is_share else self._amounts)(sought):
            if kinship > loosest:
                return
            if how := next(filter(None, (method(*target) for target in targets)), None):
                shifts = _MANY_DECOYS if kinship is Kinship.ANY else _DECOYS
                decoys = (any(method(*_decoy(t, shift)) for t in targets) for shift in shifts)
                yield Derivation(how, kinship, sum(decoys) / len(shifts))

    def _amounts(self, sought: Sought) -> Iterator[tuple[Kinship, _Method, Sequence[Interval]]]:
        unit, own = sought.unit, [sought.interval]
        like = [value for a in sought.stated if (value := a.within(unit)) is not None]
        if unit is None:  # "9.5 short" leaves out the unit of "30.5 hours"
            like += [amount.value for amount in sought.stated if amount.unit is not None]
        stated = Pool(like)
        unlike = [a for a in sought.stated if unit is None or a.within(unit) is None]
        factors = [factor for amount in unlike for factor in amount.factors()]
        in_cents = [(own[0][0] * 100, own[0][1] * 100)] if unit and unit.dimension == MONEY else []
        given, everything = self._like(unit), self._everything
        is_precise = own[0][1] - own[0][0] < own[0][1] / 100

        yield Kinship.CLOSE, self._summary, own
        yield Kinship.CLOSE, lambda *span: stated.add(stated.values, *span), own
        yield Kinship.CLOSE, _sum_of(like), own
        yield Kinship.CLOSE, lambda *span: stated.scale(factors, *span), own
        if sought.converted:
            yield Kinship.RELATED, self._summary, sought.converted
        if unit is not None:
            yield Kinship.RELATED, _by_a_rate(sought.stated, unit), own
        yield Kinship.RELATED, lambda *span: self._in_series(unit, *span), [*own, *in_cents]
        yield Kinship.RELATED, lambda *span: given.add([*like, *self._totals.values], *span), own
        yield (
            Kinship.RELATED,
            lambda *span: self._totals.add([*like, *self._totals.values], *span),
            own,
        )
        yield Kinship.RELATED, lambda *span: given.scale(factors, *span), own
        yield Kinship.RELATED, lambda *span: stated.scale(everything.values, *span), own
        yield Kinship.RELATED, self._in_row, own
        if unit is not None and unit.dimension == MONEY:
            yield Kinship.RELATED, lambda *span: self._as_a_bill(factors, *span), own
        if any(amount.value == 100 for amount in sought.stated):  # as in litres per 100 km
            per_hundred = [(own[0][0] / 100, own[0][1] / 100)]
            yield Kinship.RELATED, lambda *span: stated.scale(factors, *span), per_hundred
        yield (
            Kinship.ANY,
            lambda *span: self._totals.scale([*factors, *everything.values], *span),
            own,
        )
        yield Kinship.ANY, lambda *span: given.add(given.values, *span), [*own, *in_cents]
        yield (
            Kinship.ANY,
            lambda *span: given.scale(everything.values, *span),
            [*own, *(sought.converted if is_precise else ())],
        )
        if (pool := self._small_pool(sought)) is not None:
            yield Kinship.ANY, _two_steps(pool), own

    def _shares(self, sought: Sought) -> Iterator[tuple[Kinship, _Method, Sequence[Interval]]]:
        assert sought.unit is not None
        factor, points = sought.unit.factor, [sought.interval]
        fraction = [(sought.interval[0] * factor, sought.interval[1] * factor)]
        like = [value for a in sought.stated if (value := a.within(sought.unit)) is not None]
        percents = Pool([*like, 1 / factor])
        amounts = [a for a in sought.stated if a.within(sought.unit) is None]
        stated = Pool(a.value * (a.unit.factor if a.unit else 1) for a in amounts)
        wholes = [*stated.values, *self._totals.values]
        given, everything = self._like(sought.unit), self._everything

        yield Kinship.CLOSE, lambda *span: stated.share(stated.values, *span), fraction
        yield Kinship.CLOSE, lambda *span: percents.add(percents.values, *span), points
        yield Kinship.CLOSE, _sum_of(like), points
        yield Kinship.CLOSE, self._summary, [*points, *fraction]
        yield Kinship.CLOSE, lambda *span: self._totals.share(wholes, *span), fraction
        yield Kinship.RELATED, self._share_in_series, fraction
        if len(stated.values) <= _MAX_QUANTITIES:
            pairs = Pool(map(sum, combinations(stated.values, 2)))
            yield Kinship.RELATED, lambda *span: pairs.scale(stated.values, *span), fraction
        yield Kinship.RELATED, lambda *span: everything.share(wholes, *span), fraction
        yield Kinship.RELATED, lambda *span: given.add(percents.values, *span), points
        yield (
            Kinship.RELATED,
            lambda *span: self._in_series(sought.unit, *span),
            [*points, *fraction],
        )
        yield Kinship.RELATED, self._share_of_rows, fraction
        yield Kinship.ANY, lambda *span: everything.share(everything.values, *span), fraction
        if (pool := self._small_pool(sought)) is not None:
            yield Kinship.ANY, lambda *span: steps(pool.values).share(pool.values, *span), fraction

    @cached_property
    def _near(self) -> list[Figure]:
        near = [figure for figure in self._figures.data if figure.in_focus and figure.value != 1]
        return near if len({figure.value for figure in near}) <= _MAX_POOL else []

    @cached_property
    def _everything(self) -> Pool:
        return Pool(figure.value for figure in self._near)

    def _like(self, unit: Unit | None) -> Pool:
        """The figures that may be amounts of a unit: those that say so, and bare ones."""
        if unit is None:
            return self._everything
        if unit not in self._pools:
            amounts = (Amount(figure.value, figure.unit or unit) for figure in self._near)
            self._pools[unit] = Pool(amount.within(unit) or 0 for amount in amounts)
        return self._pools[unit]

    def _small_pool(self, sought: Sought) -> Pool | None:
        stated = [amount.value for amount in sought.stated]
        for values in ([*stated, *self._everything.values], stated):
            if 3 <= len((pool := Pool(values)).values) <= _MAX_TWO_STEP_POOL:
                return pool
        return None

    @cached_property
    def _series(self) -> list[_Series]:
        near = ([figure for figure in series if figure.in_focus] for series in self._figures.series)
        return [_Series(figures) for figures in near if 1 < len(figures) <= _MAX_SERIES]

    @cached_property
    def _totals(self) -> Pool:
        columns = [series for series in self._series if not series.is_mixed]
        return Pool([abs(sum(series.values)) for series in columns][:_MAX_POOL])

    @cached_property
    def _summaries(self) -> tuple[Pool, dict[float, str]]:
        found: dict[float, str] = {}
        for figures in self._figures.series:
            values = [figure.value for figure in figures]
            if any(figure.in_focus for figure in figures):
                for total in (sum(values), abs(sum(figure.signed for figure in figures))):
                    found.setdefault(total, f"the sum of {len(values)} values")
                    found.setdefault(total / len(values), f"the mean of {len(values)} values")
                repeats = [(figure.value, figure.source.times) for figure in figures]
                total = sum(value * times for value, times in repeats)
                found.setdefault(total, f"the sum of {sum(n for _, n in repeats)} values")
                found.setdefault(median(values), f"the median of {len(values)} values")
        found = dict(_products(self._figures.rows)) | found
        return Pool(found), found

    def _summary(self, low: float, high: float) -> str | None:
        pool, descriptions = self._summaries
        value = pool.first(low, high)
        return None if value is None else descriptions[value]

    def _in_series(self, unit: Unit | None, low: float, high: float) -> str | None:
        for series in self._series:
            if low <= series.size and series.may_be(unit):
                how = series.pool.add(series.pool.values, low, high)
                if how or (len(series.values) > 2 and series.sums.first(low, high)):
                    return how or "a sum of several values"
        return None

    def _in_row(self, low: float, high: float) -> str | None:
        """Such as a quantity times its price, or a price less its discount."""
        rows = (series for series in self._series if len(series.values) <= 6)
        return next(filter(None, (row.pool.scale(row.factors, low, high) for row in rows)), None)

    def _as_a_bill(self, quantities: Sequence[float], low: float, high: float) -> str | None:
        """Two prices of one row, for a stated quantity: both by the unit, or one of them once."""
        for row in (series.pool for series in self._series if len(series.values) <= 6):
            for quantity, price in product(filter(None, quantities[:_MAX_QUANTITIES]), row.values):
                by_unit, cost = (low / quantity - price, high / quantity - price), price * quantity
                if other := row.first(*by_unit, price):
                    return f"({written(price)} + {written(other)}) × {written(quantity)}"
                if other := row.first(low - cost, high - cost, price):
                    return f"{written(price)} × {written(quantity)} + {written(other)}"
        return None

    def _share_in_series(self, low: float, high: float) -> str | None:
        pools = (series.pool for series in self._series)
        return next(filter(None, (pool.share(pool.values, low, high) for pool in pools)), None)

    def _share_of_rows(self, low: float, high: float) -> str | None:
        """Such as 3 of 8 records."""
        for count in sorted({len(series.values) for series in self._series}):
            if low <= round(high * count) / count <= high and high * count >= 1:
                return f"{round(high * count)} of {count} records"
        return None


class _Series:
    def __init__(self, figures: list[Figure]) -> None:
        self._figures = figures
        self.values = [figure.signed for figure in figures]
        self.pool = Pool(figure.value for figure in figures if figure.value != 1)
        self.size = sum(figure.value for figure in figures)

    @property
    def is_mixed(self) -> bool:
        """Neighbours under different keys may be added, but their sum is no total to build on."""
        first, second = self._figures[:2]
        return (
            first.label != second.label
            and second.start - first.end < 40
            and ("\n" not in first.source.folded[first.end : second.start])
        )

    @cached_property
    def factors(self) -> list[float]:
        amounts = (Amount(figure.value, figure.unit) for figure in self._figures)
        return sorted({*self.pool.values, *(f for amount in amounts for f in amount.factors())})

    @cached_property
    def sums(self) -> Pool:
        return partial_sums(self.values)

    def may_be(self, unit: Unit | None) -> bool:
        units = [figure.unit for figure in self._figures[:3]]
        if unit is None or any(u is not None and u.dimension == unit.dimension for u in units):
            return True
        # Bare figures under different keys may be a price and its tax, but hardly milliseconds.
        return None in units and (unit.dimension == MONEY or not self.is_mixed)


def _decoy(target: Interval, shift: int) -> Interval:
    low, high = target
    # A coarse claim has few neighbours of its size, so its decoys stay closer.
    distance = min((high - low) * abs(shift), high * (0.12 + abs(shift) / 50))
    distance = max(distance, high - low) * (1 if shift > 0 else -1)
    return low + distance, high + distance


def _sum_of(values: Sequence[float]) -> _Method:
    sums = partial_sums(list(dict.fromkeys(values))[:8] if len(values) > 8 else values)
    return lambda low, high: "a sum of stated values" if sums.first(low, high) else None


def _by_a_rate(stated: Sequence[Amount], unit: Unit) -> _Method:
    """Two amounts of other kinds, as a size and a speed make a time."""
    written = Pool(a.value for a in stated)
    in_base = Pool(a.value * a.unit.factor for a in stated if a.unit and a.within(unit) is None)

    def method(low: float, high: float) -> str | None:
        base = (low * unit.factor, high * unit.factor)
        others = [a.value for a in stated if a.within(unit) is None or unit.dimension == MONEY]
        how = Pool(others).scale(written.values if unit.dimension == MONEY else others, low, high)
        return how or (in_base.scale(in_base.values, *base) if unit.dimension == TIME else None)

    return method


def _two_steps(pool: Pool) -> _Method:
    """As in a price with tax, a rate applied to a difference, or compound interest."""
    first = steps(pool.values)
    factors = [
        r for value in pool.values if value < 100 for r in rates(value / (100 if value >= 1 else 1))
    ]

    periods = [int(value) for value in pool.values if value <= 50 and value % 1 == 0]
    compounded = [factor**count for factor in factors if factor > 1 for count in periods]

    def method(low: float, high: float) -> str | None:
        return (
            pool.scale([*factors, *compounded], low, high)
            or first.add(pool.values, low, high)
            or first.scale([*pool.values, *factors], low, high)
        )

    return method


def _products(rows: list[list[Figure]]) -> Iterator[tuple[float, str]]:
    """Quantity times price over the rows of a table, and the weighted mean that goes with it."""
    tables: dict[tuple[int, int], list[list[Figure]]] = {}
    for row in rows:
        if 2 <= len(row) <= 8 and row[0].in_focus:
            tables.setdefault((id(row[0].source), len(row)), []).append(row)
    for (_, width), table in tables.items():
        for a, b in combinations(range(width), 2) if 1 < len(table) <= 200 else ():
            total = sum(row[a].value * row[b].value for row in table)
            yield total, f"a sum of products over {len(table)} rows"
            for column in (a, b):
                if weight := sum(row[column].value for row in table):
                    yield total / weight, f"a weighted mean of {len(table)} rows"
