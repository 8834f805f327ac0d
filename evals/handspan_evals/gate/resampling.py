"""Tell a drop from noise, with one permutation test over every measure at once.

If nothing changed, the sessions of a case could as well have fallen on either side. So whole
sessions are dealt again within each case, many times, and each deal keeps its largest drop over
all measures, in standard deviations. A real drop must beat 96% of those (Westfall and Young's
max-T), which holds false failures under 5% for the whole comparison, whatever the scores' shape.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handspan_evals.gate.baseline import Measure, Outcome

_LEVEL = 0.04  # the rest of the 5% is room for the error of one fixed set of deals
_SEED = 0
_DEALS = 3_999
_FEWEST_DEALS = 1_499
_MOST_DRAWS = 30_000_000  # deals × distinct outcomes: a few seconds
_DRAWS_AT_ONCE = 2_000_000

Floats = NDArray[np.float64]
Pair = tuple[Counter[Outcome], Counter[Outcome]]  # a case in the baseline, and now


@dataclass(frozen=True, slots=True)
class Shift:
    """Means over the cases on both sides, each case weighing the same on either."""

    before: float
    after: float
    noise: float  # a drop up to this size is put down to chance

    @property
    def drop(self) -> float:
        return round(self.before - self.after, 9)


def measure_shifts(pairs: Sequence[Pair], measures: Sequence[Measure]) -> list[Shift]:
    """Each measure must be on both sides of some case."""
    columns = {measure: column for column, measure in enumerate(measures)}
    cases = [_Case(pair, columns) for pair in pairs]
    weight = np.sum([case.weight for case in cases], axis=0)
    before = np.sum([case.weight * case.before for case in cases], axis=0) / weight
    after = np.sum([case.weight * case.after for case in cases], axis=0) / weight

    varied = [case for case in cases if len(case.sessions) > 1]
    outcomes = sum(len(case.sessions) for case in varied)
    deals = max(_FEWEST_DEALS, min(_DEALS, _MOST_DRAWS // max(outcomes, 1)))
    generator = np.random.default_rng(_SEED)
    drops = np.zeros((deals, len(measures)))
    for case in varied:
        drops += case.deal(generator, deals) / weight

    spread = drops.std(axis=0)
    largest = np.divide(drops, spread, out=np.zeros_like(drops), where=spread > 1e-12).max(axis=1)
    # The real deal counts as one more, which keeps the test exact.
    critical = np.sort(largest)[-int(_LEVEL * (deals + 1))]
    noise = max(critical, 0.0) * spread
    return [
        Shift(round(float(b), 12), round(float(a), 12), round(float(n), 9))
        for b, a, n in zip(before, after, noise, strict=True)
    ]


class _Case:
    """Rows are the distinct outcomes, in a fixed order; columns are the measures."""

    def __init__(self, pair: Pair, columns: dict[Measure, int]) -> None:
        outcomes = sorted(pair[0] | pair[1], key=lambda outcome: sorted(map(repr, outcome)))
        totals = np.zeros((len(outcomes), len(columns)))
        counts = np.zeros_like(totals)
        for row, outcome in enumerate(outcomes):
            for measure, total, count in outcome:
                if (column := columns.get(measure)) is not None:
                    totals[row, column], counts[row, column] = total, count
        then, now = (np.array([side[outcome] for outcome in outcomes]) for side in pair)
        self.sessions = then + now
        self.in_baseline = int(then.sum())
        self.before = _ratio(then @ totals, then @ counts)
        self.after = _ratio(now @ totals, now @ counts)
        # With these weights, weight × (before − after) is the sum of the baseline's residuals.
        self.weight = _ratio((then @ counts) * (now @ counts), self.sessions @ counts)
        self.residuals = totals - counts * _ratio(self.sessions @ totals, self.sessions @ counts)

    def deal(self, generator: np.random.Generator, deals: int) -> Floats:
        """The weighted drop of each measure, in each of these random deals."""
        step = max(1, _DRAWS_AT_ONCE // len(self.sessions))
        sizes = (min(step, deals - start) for start in range(0, deals, step))
        draw = generator.multivariate_hypergeometric
        return np.vstack([draw(self.sessions, self.in_baseline, n) @ self.residuals for n in sizes])


def _ratio(top: Floats, bottom: Floats) -> Floats:
    ratio: Floats = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
    return ratio
