"""Find the version or model that a change goes with. That is a lead to follow, not a proof."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from handspan_evals.review.columns import Flags, Floats, Ints, Labels
from handspan_evals.review.statistics import FEWEST_FOR_INTERVAL, ratio

_LEAST_EXPLAINED = 0.6
_AS_LIKELY = 7.35  # the likelihood-ratio bound of a 95% confidence set for a change point


@dataclass(frozen=True, slots=True)
class Sessions:
    """The cells behind one figure, in both periods."""

    total: Floats
    count: Floats
    current: Flags
    started: Floats

    def mean(self, among: Flags) -> float:
        count = self.count[among].sum()
        return float(self.total[among].sum() / count) if count else 0.0

    def share(self, members: Flags, among: Flags) -> float:
        return float(self.count[members & among].sum() / self.count[among].sum())


@dataclass(frozen=True, slots=True)
class Split:
    """The sessions that have something, against those that do not."""

    name: str
    inside: float
    outside: float
    fit: float  # how much of the differences between sessions it accounts for
    onward: bool = False  # later versions are inside too
    rivals: tuple[str, ...] = ()  # the versions that fit about as well, and it, in order


def version_behind(sessions: Sessions, versions: Labels) -> Split | None:
    """Try each version, in order of first appearance, together with all that followed it."""
    first_seen = np.full(len(versions.names), np.inf)
    np.minimum.at(first_seen, versions.codes, sessions.started)
    order = np.argsort(first_seen, kind="stable")[: np.isfinite(first_seen).sum()]
    total, count = (sums[order][::-1].cumsum()[::-1] for sums in _sums(sessions, versions))
    fit = _fit(sessions, total, count)
    best = int(np.argmax(fit))
    members = np.isin(versions.codes, order[best:])
    if (split := _explain(sessions, versions.names[order[best]], members)) is None:
        return label_behind(sessions, versions)
    residual = sessions.total - sessions.count * np.where(members, split.inside, split.outside)
    variance = (residual**2).sum() / sessions.count.sum()
    likely = [versions.names[code] for code in order[fit >= fit[best] - _AS_LIKELY * variance]]
    rivals = tuple(filter(None, likely))
    return replace(split, onward=best < len(order) - 1, rivals=rivals if len(rivals) > 1 else ())


def label_behind(sessions: Sessions, labels: Labels) -> Split | None:
    """Try each name that gained ground, alone: a model, or an older version that came back."""
    fit = _fit(sessions, *_sums(sessions, labels))
    now, before = (
        _add(labels.codes, sessions.count * among / sessions.count[among].sum(), labels)
        for among in (sessions.current, ~sessions.current)
    )
    best = int(np.argmax(fit * (now > before)))
    return _explain(sessions, labels.names[best], labels.codes == best)


def _add(codes: Ints, values: Floats, labels: Labels) -> Floats:
    return np.bincount(codes, values, len(labels.names)).astype(np.float64)


def _sums(sessions: Sessions, labels: Labels) -> tuple[Floats, Floats]:
    return _add(labels.codes, sessions.total, labels), _add(labels.codes, sessions.count, labels)


def _fit(sessions: Sessions, total: Floats, count: Floats) -> Floats:
    """The sum of squares between the inside and the outside, for each candidate."""
    all_total, all_count = sessions.total.sum(), sessions.count.sum()
    gap = ratio(total, count) - ratio(all_total - total, all_count - count)
    fit: Floats = gap**2 * count * (all_count - count) / all_count
    return fit


def _explain(sessions: Sessions, name: str, members: Flags) -> Split | None:
    """Accept a split if its growth accounts for most of the change, and the rest stood still."""
    now, before = sessions.current, ~sessions.current
    if not name or min(members.sum(), (~members).sum()) < FEWEST_FOR_INTERVAL:
        return None
    inside, outside = sessions.mean(members), sessions.mean(~members)
    growth = sessions.share(members, now) - sessions.share(members, before)
    change = sessions.mean(now) - sessions.mean(before)
    if growth <= 0 or growth * (inside - outside) / change < _LEAST_EXPLAINED:
        return None
    for side in (members, ~members):
        if min((side & now).sum(), (side & before).sum()) >= 2 * FEWEST_FOR_INTERVAL:
            drift = sessions.mean(side & now) - sessions.mean(side & before)
            if drift / (inside - outside) > _LEAST_EXPLAINED:
                return None
    total, count = (
        np.array([values[members].sum()]) for values in (sessions.total, sessions.count)
    )
    return Split(name, inside, outside, float(_fit(sessions, total, count)[0]))
