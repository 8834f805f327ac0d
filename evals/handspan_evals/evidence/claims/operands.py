"""Sets of numbers, and the one-step sums, products and shares that land in an interval."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, combinations

from handspan_evals.evidence.numerals import written

_MAX_SUBSET = 11


class Pool:
    """Ordered for bisection. Each method returns the working, or None."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted({value for value in values if 0 < value < 1e30})

    def first(self, low: float, high: float, other_than: float | None = None) -> float | None:
        at = bisect_left(self.values, low)
        for value in self.values[at : at + 2]:
            if value <= high and value != other_than:
                return value
        return None

    def add(self, others: Iterable[float], low: float, high: float) -> str | None:
        for a in others if self.values else ():
            if a < high and (b := self.first(low - a, high - a, a)):
                return f"{written(a)} + {written(b)}"
            if b := self.first(a + low, a + high, a):
                return f"{written(b)} − {written(a)}"
            if a > low and (b := self.first(a - high, a - low, a)):
                return f"{written(a)} − {written(b)}"
        return None

    def scale(self, factors: Iterable[float], low: float, high: float) -> str | None:
        """One of this pool times, or divided by, a factor."""
        for a in factors if low > 0 and self.values else ():
            if a > 0 and a != 1:
                if (b := self.first(low / a, high / a, a)) and b != 1:
                    return f"{written(b)} × {written(a)}"
                if b := self.first(a * low, a * high, a):
                    return f"{written(b)} ÷ {written(a)}"
        return None

    def share(self, wholes: Iterable[float], low: float, high: float) -> str | None:
        """As a fraction: a part of a whole, a change, or a part against the rest."""
        for a in wholes if low > 0 and self.values else ():
            for start, end, how in (
                (low, high, "{b} ÷ {a}"),
                (1 / high, 1 / low, "{a} ÷ {b}"),
                (1 + low, 1 + high, "the change from {a} to {b}"),
                (1 - high, 1 - low, "the change from {a} to {b}"),
                (1 / (1 + high), 1 / (1 + low), "the change from {b} to {a}"),
                (1 / high - 1, 1 / low - 1, "{a} ÷ ({a} + {b})"),
            ):
                if a > 1 and (b := self.first(a * start, a * end, a)):
                    return how.format(a=written(a), b=written(b))
        return None


def partial_sums(values: Sequence[float]) -> Pool:
    """Of any of the values; in a long series, of consecutive ones or of all but one."""
    if len(values) > _MAX_SUBSET:
        running = list(accumulate(values, initial=0.0))
        sums = [end - start for start, end in combinations(running, 2)]
        sums += [running[-1] - value for value in values]
    else:
        sums = [0.0]
        for value in values:
            sums += [total + value for total in sums]
    singles = set(map(abs, values))
    return Pool(total for total in map(abs, sums) if total not in singles)


def steps(values: Sequence[float]) -> Pool:
    """All that one operation makes of two of the values."""
    return Pool(
        step
        for a, b in combinations(values, 2)
        for step in (a + b, abs(b - a), a * b, a / b, b / a)
    )


def rates(share: float) -> Iterator[float]:
    """The factors by which a share applies: a part, a surcharge, a discount."""
    yield from (share, 1 + share, 1 - share)
