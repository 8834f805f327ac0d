"""Group findings by fingerprint into recurring problems, and say which way each is going."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from handspan_collector.model.reviews import ReviewEntry
from handspan_evals.review.cells import Cells
from handspan_evals.review.columns import NO_SERVICE, Columns, Floats, Ints, distinct
from handspan_evals.review.details import Details
from handspan_evals.review.ledger import Ledger
from handspan_evals.review.model import Group, Problem, Trend
from handspan_evals.review.statistics import Sums, surprise
from handspan_evals.review.tables import share_matters

MOST_PROBLEMS = 25
_MOST_ABSENT = 5
SEVERITIES = ("error", "warning", "note")
HARM = (3.0, 1.0, 0.001)  # of a finding of each severity
_EXAMPLES = 3
_FEWEST_TO_TEST = 8  # sessions in both periods: fewer cannot be beyond noise


@dataclass(frozen=True, slots=True)
class Candidate:
    """A problem before its text is fetched."""

    fingerprint: str
    rule: str
    agent: str
    severity: int  # its place in `SEVERITIES`
    trend: Trend
    sessions: Ints  # of this period, the newest first
    sessions_before: Ints
    share: float | None
    share_before: float | None

    @property
    def rank(self) -> tuple[bool, float, int, str]:
        """Growing problems first, then by how many sessions they harm and how badly."""
        harm = len(self.sessions) * HARM[self.severity] * (2 if self.trend == "new" else 1)
        urgent = self.trend == "growing" and SEVERITIES[self.severity] != "note"
        return not urgent, -harm, -len(self.sessions_before), self.fingerprint

    @property
    def examples(self) -> Ints:
        return (self.sessions if len(self.sessions) else self.sessions_before)[:_EXAMPLES]


class Recurrences:
    """In how many sessions each fingerprint was found, of those in which its agent ran."""

    def __init__(self, columns: Columns, agents: Cells) -> None:
        self._columns = columns
        findings = columns.findings
        self.fingerprints = findings.labels("fingerprint")
        self._rule, self._agent = findings.labels("rule"), findings.labels("agent")
        codes, size = self.fingerprints.codes, len(self.fingerprints.names)
        self._row = np.zeros(size, dtype=np.int64)  # any will do: they share a rule and an agent
        self._row[codes] = np.arange(len(codes))
        self._severity = np.full(size, len(SEVERITIES) - 1)
        np.minimum.at(self._severity, codes, findings.labels("severity", SEVERITIES).codes)

        problem, self._session = np.divmod(
            distinct(codes * columns.size + findings.session), max(columns.size, 1)
        )
        self._starts = np.searchsorted(problem, np.arange(size + 1))
        hits = np.bincount(problem + size * columns.current[self._session], minlength=2 * size)
        self._hits: Floats = hits.reshape(2, size).astype(np.float64)
        self._exposed = np.maximum(self._exposure(agents), self._hits)
        before, now = map(Sums.of_hits, self._hits, self._exposed)
        testable = self._hits.sum(axis=0) >= _FEWEST_TO_TEST
        self._surprise = np.where(testable, surprise(before, now), np.nan)
        self.tests = int(np.isfinite(self._surprise).sum())

    def candidates(
        self, threshold: float, seen_earlier: Collection[str], tracked: Collection[str]
    ) -> list[Candidate]:
        """The most urgent first. A fingerprint that is not `tracked` may miss the cut."""
        names = self.fingerprints.names
        harm = self._hits * np.array(HARM)[self._severity]
        chosen = set(np.argsort(-harm, kind="stable")[:, : 5 * MOST_PROBLEMS].ravel().tolist())
        chosen.update(np.flatnonzero(self._surprise > threshold).tolist())
        chosen.update(code for code, name in enumerate(names) if name in tracked)
        found = [self._candidate(n, threshold, names[n] in seen_earlier) for n in chosen]
        return sorted(found, key=lambda candidate: candidate.rank)

    def _exposure(self, agents: Cells) -> Floats:
        """Sessions of the services where a problem was found, in which its agent ran."""
        groups, size = len(agents.names), len(self.fingerprints.names)
        slots = agents.group + groups * self._columns.current[agents.session]
        sessions = np.bincount(slots, minlength=2 * groups).reshape(2, groups)
        known = agents.of_findings >= 0
        pairs = self.fingerprints.codes[known] * groups + agents.group[agents.of_findings[known]]
        problem, group = np.divmod(distinct(pairs), max(groups, 1))
        return np.array([np.bincount(problem, side[group], size) for side in sessions], np.float64)

    def _candidate(self, code: int, threshold: float, seen_earlier: bool) -> Candidate:
        sessions = self._session[self._starts[code] : self._starts[code + 1]]
        sessions = sessions[np.argsort(-self._columns.started[sessions], kind="stable")]
        current = self._columns.current[sessions]
        before, now = (
            round(float(hits / exposed), 6) if exposed else None
            for hits, exposed in zip(self._hits[:, code], self._exposed[:, code], strict=True)
        )
        trend: Trend = "steady"
        if now is None:
            trend = "unknown"
        elif not now:
            trend = "gone"
        elif not before and not seen_earlier:
            trend = "new"
        elif self._surprise[code] > threshold and share_matters(before or 0, now):
            trend = "growing" if now > (before or 0) else "shrinking"
        return Candidate(
            fingerprint=self.fingerprints.names[code],
            rule=self._rule.at(self._row[code]),
            agent=self._agent.at(self._row[code]),
            severity=int(self._severity[code]),
            trend=trend,
            sessions=sessions[current],
            sessions_before=sessions[~current],
            share=now,
            share_before=before,
        )


def shortlist(candidates: list[Candidate], ledger: Ledger) -> list[Candidate]:
    """Those that recur, up to the limit, and all that somebody tracks."""
    recurring = [c for c in candidates if len(c.sessions) + len(c.sessions_before) > 1]
    present = [c.fingerprint for c in recurring if len(c.sessions)]
    absent = [c.fingerprint for c in recurring if not len(c.sessions)]
    listed = {*present[:MOST_PROBLEMS], *absent[:_MOST_ABSENT]}
    return [c for c in candidates if c.fingerprint in listed or ledger.tracking(c.fingerprint)]


def dormant(entry: ReviewEntry, details: Details, groups: Iterable[Group]) -> Candidate:
    """An open problem that was found in neither period. It is gone only if its agent ran."""
    row = details.row_of(entry.trace_id or "", entry.target)
    trend: Trend = "unknown"
    if row:
        services = {g.service for g in groups if g.agent == row["agent"] and g.sessions}
        service = row["service"] or NO_SERVICE
        if services & {service, f"{row['project']}/{service}"}:
            trend = "gone"
    nowhere = np.zeros(0, dtype=np.int64)
    return Candidate(entry.target, entry.rule or "", "", 0, trend, nowhere, nowhere, None, None)


def describe(
    candidate: Candidate, traces: list[str], details: Details, ledger: Ledger, start: datetime
) -> Problem:
    """`traces` hold its examples, the newest first; `start` is that of the period."""
    fingerprint = candidate.fingerprint
    rows = [row for trace in traces if (row := details.row_of(trace, fingerprint))]
    status, entry = ledger.status(fingerprint), ledger.tracking(fingerprint)
    owner = ledger.owners.get(fingerprint)
    marked = entry.created_at if entry else start
    return Problem(
        fingerprint=fingerprint,
        rule=candidate.rule,
        severity=rows[0]["severity"] if rows else None,
        agent_path=rows[0]["agent_path"] if rows else None,
        subject=rows[0]["subject"] if rows else "",
        trend=candidate.trend,
        sessions=len(candidate.sessions),
        sessions_before=len(candidate.sessions_before),
        share=candidate.share,
        share_before=candidate.share_before,
        owner=owner.value if owner else None,
        status=status,
        carried_over=status == "open" and marked < start,
        recurred=status == "fixed" and any(row["started_at"] > marked for row in rows),
        examples=tuple(map(details.finding, rows)),
    )
