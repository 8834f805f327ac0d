"""Lay out a score's daily means for an SVG chart, in hundredths of its width and height."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from handspan_collector import display
from handspan_collector.display import plain, plural
from handspan_evals.review.model import Estimate, Release, Review
from handspan_evals.review.periods import short_date

_MOST_MARKERS = 3

Mark = tuple[float, str]  # a position, and its label


@dataclass(frozen=True, slots=True)
class Point:
    x: float
    y: float
    current: bool
    title: str


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    points: Sequence[Point]
    lines: Sequence[str]  # broken at days with no score
    bands: Sequence[str]
    x_ticks: Sequence[Mark]
    y_ticks: Sequence[Mark]
    markers: Sequence[Mark]


def score_floor(review: Review) -> float:
    """The bottom of the axis, which the three charts share so that their slopes compare."""
    scores = [score for day in review.days for score in day.scores.values()]
    lowest = min((s.low or s.value or 0 for s in scores if s.value is not None), default=0)
    return min(max(math.floor(lowest * 5) / 5, 0), 0.8)


def marked_releases(review: Review) -> list[Release]:
    """Those that a change goes with; with none, a few are still of interest."""
    named = {(change.service, change.version) for change in review.changes}
    blamed = [release for release in review.releases if (release.service, release.version) in named]
    few = review.releases if len(review.releases) <= _MOST_MARKERS else ()
    return list(blamed or few)[:_MOST_MARKERS]


def score_chart(review: Review, name: str) -> Chart:
    floor, days = score_floor(review), review.days

    def x(day: float) -> float:
        return round(100 * (day + 0.5) / len(days), 2)

    def y(value: float | None) -> float:
        return round(100 * (1 - max((value or 0) - floor, 0) / (1 - floor)), 2)

    scores = list(enumerate(day.scores[name] for day in days))

    def stretches(field: str) -> list[list[tuple[int, Estimate]]]:
        runs = groupby(scores, lambda pair: getattr(pair[1], field) is not None)
        return [list(run) for known, run in runs if known]

    def title(day: int, score: Estimate) -> str:
        size = plural(score.sessions, "session")
        return f"{short_date(days[day].date)}: {display.score(score.value)} in {size}"

    bands = [
        [f"{x(n)},{y(s.high)}" for n, s in run] + [f"{x(n)},{y(s.low)}" for n, s in reversed(run)]
        for run in stretches("low")
    ]
    length = review.period.days
    return Chart(
        title=f"{name.capitalize()} score by day",
        points=[Point(x(n), y(s.value), n >= length, title(n, s)) for n, s in scores if s.sessions],
        lines=[" ".join(f"{x(n)},{y(s.value)}" for n, s in run) for run in stretches("value")],
        bands=[" ".join(corners) for corners in bands],
        x_ticks=[(x(n), short_date(days[n].date)) for n in sorted({0, length, len(days) - 1})],
        y_ticks=[(y(value), display.score(value)) for value in (1, (1 + floor) / 2, floor)],
        markers=[
            (x((release.date - review.previous.first).days - 0.5), plain(release.version, 16))
            for release in marked_releases(review)
        ],
    )
