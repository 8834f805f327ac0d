"""The scores day by day, and the days on which versions arrived."""

from __future__ import annotations

from datetime import timedelta

import numpy as np

from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_evals.review.columns import Columns
from handspan_evals.review.model import Day, Release
from handspan_evals.review.periods import Period
from handspan_evals.review.statistics import Sums, estimates
from handspan_evals.review.tables import Table

_MOST_RELEASES = 100


def days(services: Table, previous: Period) -> tuple[Day, ...]:
    day, length = services.columns.day, 2 * previous.days
    scores = {
        name: estimates(Sums.of(services.series[f"score:{name}"].sample, day, length), bounded=True)
        for name in BUILT_IN_SCORES
    }
    return tuple(
        Day(previous.first + timedelta(n), size, {name: row[n] for name, row in scores.items()})
        for n, size in enumerate(np.bincount(day, minlength=length).tolist())
    )


def releases(columns: Columns, previous: Period) -> tuple[Release, ...]:
    order = np.argsort(columns.started, kind="stable")
    pairs = columns.service.codes * len(columns.version.names) + columns.version.codes
    firsts = order[np.sort(np.unique(pairs[order], return_index=True)[1])].tolist()
    opened: dict[str, int] = {}
    found = []
    for session in firsts:
        service, day = columns.service.at(session), int(columns.day[session])
        if day > opened.setdefault(service, day) and (version := columns.version.at(session)):
            found.append(Release(service, version, previous.first + timedelta(day)))
    return tuple(found[-_MOST_RELEASES:])
