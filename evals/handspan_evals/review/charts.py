"""Lay out a score's daily means for an SVG chart, in hundredths of its width and height."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from handspan_collector import display
from handspan_collector.display import plain, plural
from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_evals.review.model import Estimate, Release, Review
from handspan_evals.review.periods import short_date

_MOST_MARKERS = 3

LEGEND = "A band is the 95% interval of a period's mean. A dotted line is a new version."

Mark = tuple[float, str]  # a position, and its label


@dataclass(frozen=True, slots=True)
class Point:
    x: float
    y: float
    current: bool
    title: str


@dataclass(frozen=True, slots=True)
class Band:
    """The 95% interval of a period's mean. It is half the chart wide."""

    x: float
    y: float
    height: float


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    points: Sequence[Point]
    lines: Sequence[str]  # broken at days with no score
    bands: Sequence[Band]
    x_ticks: Sequence[Mark]
    y_ticks: Sequence[Mark]
    markers: Sequence[Mark]


def score_floor(review: Review) -> float:
    """The bottom of the axis, which the three charts share so that their slopes compare."""
    figures = [review.overall.figure(f"score:{name}") for name in BUILT_IN_SCORES]
    lows = [side.low for figure in figures for side in (figure.before, figure.now)]
    lows += [score.value for day in review.days for score in day.scores.values()]
    lowest = min((low for low in lows if low is not None), default=0)
    return min(max(math.floor(lowest * 10 - 0.2) / 10, 0), 0.8)


def marked_releases(review: Review) -> list[Release]:
    """Those that a change goes with; with none, a few are still of interest."""
    by_name = {(release.service, release.version): release for release in review.releases}
    named = ((change.service or "", change.version or "") for change in review.changes)
    blamed = [by_name[name] for name in named if name in by_name]
    few = review.releases if len(review.releases) <= _MOST_MARKERS else ()
    marked: list[Release] = []
    for release in blamed or few:
        gaps = (abs((release.date - other.date).days) for other in marked)
        if all(gap > len(review.days) / 5 for gap in gaps):  # or their labels would collide
            marked.append(release)
    return marked[:_MOST_MARKERS]


def score_chart(review: Review, name: str) -> Chart:
    floor, days = score_floor(review), review.days

    def x(day: float) -> float:
        return round(100 * (day + 0.5) / len(days), 2)

    def y(value: float | None) -> float:
        return round(100 * (1 - max((value or 0) - floor, 0) / (1 - floor)), 2)

    scores = list(enumerate(day.scores[name] for day in days))

    stretches = [list(run) for known, run in groupby(scores, lambda s: s[1].sessions > 0) if known]
    figure = review.overall.figure(f"score:{name}")

    def title(day: int, score: Estimate) -> str:
        size = plural(score.sessions, "session")
        return f"{short_date(days[day].date)}: {display.score(score.value)} in {size}"

    length = review.period.days
    return Chart(
        title=f"{name.capitalize()} score by day",
        points=[Point(x(n), y(s.value), n >= length, title(n, s)) for n, s in scores if s.sessions],
        lines=[" ".join(f"{x(n)},{y(s.value)}" for n, s in run) for run in stretches],
        bands=[
            Band(left, y(side.high), y(side.low) - y(side.high))
            for left, side in ((0, figure.before), (50, figure.now))
            if side.low is not None
        ],
        x_ticks=[(x(n), short_date(days[n].date)) for n in sorted({0, length, len(days) - 1})],
        y_ticks=[(y(value), display.score(value)) for value in (1, (1 + floor) / 2, floor)],
        markers=[
            (x((release.date - review.previous.first).days - 0.5), plain(release.version, 16))
            for release in marked_releases(review)
        ],
    )
