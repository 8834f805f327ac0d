"""Choose the ten sessions most worth reading: varied, and the same each time it is asked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from handspan_collector import display
from handspan_collector.display import plural
from handspan_evals.review.columns import Columns, Floats, Ints
from handspan_evals.review.problems import HARM, SEVERITIES, Candidate
from handspan_evals.review.statistics import ratio
from handspan_evals.review.tables import Table

LENGTH = 10
_OUTLIER = 3  # times the median

Pick = tuple[int, str]  # a session, and why


def choose(columns: Columns, services: Table, candidates: Sequence[Candidate]) -> dict[int, str]:
    """One session of each problem, then a second, and so on; and room for what no rule saw."""
    severity = columns.findings.labels("severity", SEVERITIES).codes
    weight = np.bincount(columns.findings.session, np.floor(HARM)[severity], columns.size)
    harm: Floats = weight + 1 - _lowest_score(services)
    unflagged = np.flatnonzero(columns.current & (weight == 0)).tolist()
    # Sessions are in order of trace id, which is as good as random.
    spot_checks = [(n, "A spot check: no rule found a fault.") for n in unflagged[:LENGTH]]
    unseen = dict(_outliers(columns, services))
    _fill(unseen, iter(spot_checks), len(unseen) + 1)

    problems = [c for c in candidates if len(c.sessions) and SEVERITIES[c.severity] != "note"]
    worst = [_worst(problem, harm) for problem in problems[: 5 * LENGTH]]
    chosen: dict[int, str] = {}
    for picks in worst * LENGTH:
        _fill(chosen, picks, min(len(chosen) + 1, LENGTH - len(unseen)))
    _fill(chosen, iter(unseen.items()), LENGTH)
    flagged = _by_harm(np.flatnonzero(columns.current & (harm > 0)), harm)[: 2 * LENGTH].tolist()
    _fill(chosen, ((n, "Among the lowest scores.") for n in flagged), LENGTH)
    _fill(chosen, iter(spot_checks), LENGTH)
    return chosen


def _fill(chosen: dict[int, str], picks: Iterator[Pick], length: int) -> None:
    while len(chosen) < length and (pick := next(picks, None)):
        chosen.setdefault(*pick)


def _lowest_score(services: Table) -> Floats:
    samples = [s.sample for s in services.series.values() if s.measure.unit == "score"]
    means = [np.where(s.count > 0, ratio(s.total, s.count), 1) for s in samples]
    lowest: Floats = np.min(means, axis=0)
    return lowest


def _by_harm(sessions: Ints, harm: Floats) -> Ints:
    return sessions[np.lexsort((sessions, -harm[sessions]))]


def _worst(problem: Candidate, harm: Floats) -> Iterator[Pick]:
    size = plural(len(problem.sessions), "session")
    reason = f"{problem.rule} in {problem.agent}: a {problem.trend} problem, in {size}."
    if len(problem.sessions) + len(problem.sessions_before) == 1:
        reason = f"{problem.rule} in {problem.agent}: seen only here."
    return ((n, reason) for n in _by_harm(problem.sessions, harm)[:LENGTH].tolist())


def _outliers(columns: Columns, services: Table) -> Iterator[Pick]:
    for key, verb, write in (
        ("tokens", "used", lambda tokens: plural(round(tokens), "token")),
        ("seconds", "took", display.duration),
    ):
        sample = services.series[key].sample
        known = np.flatnonzero(columns.current & (sample.count > 0))
        if not len(known):
            continue
        most = int(known[np.argmax(sample.total[known])])
        peers = known[columns.service.codes[known] == columns.service.codes[most]]
        median, used = float(np.median(sample.total[peers])), float(sample.total[most])
        if used > _OUTLIER * median > 0:
            yield most, f"It {verb} {write(used)}, {used / median:.0f} times its service's median."
