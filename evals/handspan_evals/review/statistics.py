"""Means, intervals and tests for many groups at once, with the session as the unit.

The runs of one session rise and fall together, so a session contributes one total and one count,
and the error of a mean comes from how sessions differ (the clustered variance of a ratio).
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from statistics import NormalDist

import numpy as np

from handspan_evals.review.columns import Floats, Ints
from handspan_evals.review.model import Estimate

FALSE_ALARMS = 0.05
FEWEST_FOR_INTERVAL = 5
FEWEST_FOR_TEST = 10
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Sample:
    """What each session, or each agent in a session, adds to a mean. A count of 0 is no data."""

    total: Floats
    count: Floats


@dataclass(frozen=True, slots=True)
class Sums:
    """Of each group's sessions. `spread` is the sum of (total − mean × count)²."""

    sessions: Floats
    total: Floats
    count: Floats
    spread: Floats
    # With these two, the spread around any other mean follows without the sample.
    lean: Floats  # the sum of (total − mean × count) × count
    count_squares: Floats

    @classmethod
    def of(cls, sample: Sample, group: Ints, groups: int) -> Sums:
        def add(values: Floats) -> Floats:
            return np.bincount(group, values, groups).astype(np.float64)

        total, count = add(sample.total), add(sample.count)
        residual = sample.total - ratio(total, count)[group] * sample.count
        spread, lean = add(residual * residual), add(residual * sample.count)
        return cls(add(np.sign(sample.count)), total, count, spread, lean, add(sample.count**2))

    @classmethod
    def of_hits(cls, hits: Floats, sessions: Floats) -> Sums:
        """For a share of sessions."""
        spread = hits * (1 - ratio(hits, sessions))
        return cls(sessions, hits, sessions, spread, np.zeros_like(hits), sessions)

    @property
    def mean(self) -> Floats:
        return ratio(self.total, self.count)

    def halves(self) -> tuple[Sums, Sums]:
        """The first half of the groups, and the second."""
        first, second = zip(
            *(np.split(getattr(self, f.name), 2) for f in fields(self)), strict=True
        )
        return Sums(*first), Sums(*second)

    def spread_around(self, centre: Floats) -> Floats:
        shift = self.mean - centre
        return np.maximum(self.spread + 2 * shift * self.lean + shift**2 * self.count_squares, 0)


def ratio(top: Floats, bottom: Floats) -> Floats:
    quotient: Floats = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
    return quotient


def estimates(sums: Sums, *, bounded: bool) -> list[Estimate]:
    """`bounded` is for values from 0 to 1."""
    mean, n = sums.mean, sums.sessions
    if bounded:
        # Agresti and Coull: add about two sessions at 0 and two at 1, so that a few perfect
        # sessions do not pass for certainty.
        size, extra = ratio(sums.count, n), _Z**2 / 2
        count = sums.count + 2 * extra * size
        centre = ratio(sums.total + extra * size, count)
        spread = sums.spread_around(centre) + extra * size**2 * (centre**2 + (1 - centre) ** 2)
        margin = _Z * ratio(np.sqrt(spread), count)
        low = np.minimum(np.maximum(centre - margin, 0), mean)
        high = np.maximum(np.minimum(centre + margin, 1), mean)
    else:
        margin = _t_of(_Z, np.maximum(n - 1, 1)) * np.sqrt(_own_variance(sums))
        low, high = np.maximum(mean - margin, 0), mean + margin
    columns = (np.round(c, 6).tolist() for c in (mean, low, high, sums.total, sums.count, n))
    return [_estimate(*row) for row in zip(*columns, strict=True)]


def _estimate(
    mean: float, low: float, high: float, total: float, count: float, sessions: float
) -> Estimate:
    if not sessions:
        return Estimate()
    if sessions < FEWEST_FOR_INTERVAL:
        return Estimate(mean, None, None, total, round(count), round(sessions))
    return Estimate(mean, low, high, total, round(count), round(sessions))


def surprise(before: Sums, now: Sums) -> Floats:
    """How far each mean moved, as a normal deviate; NaN where there is nothing to test.

    With rare events or long tails, the pooled variance is too small in one direction and the
    separate variances in the other. Taking the larger keeps the far tail honest.
    """
    centre = ratio(before.total + now.total, before.count + now.count)
    spread = before.spread_around(centre) + now.spread_around(centre)
    pooled = ratio(spread, before.sessions + now.sessions - 1) * (
        ratio(before.sessions, before.count**2) + ratio(now.sessions, now.count**2)
    )
    separate = _own_variance(before) + _own_variance(now)
    fewest = np.minimum(before.sessions, now.sessions)
    move = np.abs(now.mean - before.mean)
    welch = _z_of(ratio(move, np.sqrt(separate + pooled * 1e-12)), np.maximum(fewest - 1, 1))
    deviate = np.minimum(ratio(move, np.sqrt(pooled)), welch)
    varies = pooled > (1e-9 * centre) ** 2
    return np.where((fewest >= FEWEST_FOR_TEST) & varies, deviate, np.nan)


def threshold(tests: int) -> float:
    """The deviate that chance passes in any of so many tests at most once in 20 (Bonferroni)."""
    return NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(tests, 1))


def _own_variance(sums: Sums) -> Floats:
    return ratio(sums.spread * sums.sessions, sums.count**2 * (sums.sessions - 1))


def _z_of(t: Floats, freedom: Floats) -> Floats:
    """Wallace's normal deviate for Student's t."""
    z: Floats = np.sqrt(freedom * np.log1p(t**2 / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return z


def _t_of(z: float, freedom: Floats) -> Floats:
    scaled = z * (8 * freedom + 3) / (8 * freedom + 1)
    t: Floats = np.sqrt(freedom * np.expm1(scaled**2 / freedom))
    return t
