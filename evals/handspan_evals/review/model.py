"""What a review holds. Its JSON is these fields, by these names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from handspan_evals.review.periods import Period

Unit = Literal["score", "share", "tokens", "usd", "seconds"]
Direction = Literal["worse", "better"]
Trend = Literal["new", "growing", "steady", "shrinking", "gone", "unknown"]


@dataclass(frozen=True, slots=True)
class Measure:
    key: str  # such as `score:handoff`, `rule:tool-loop` or `tokens`
    label: str
    unit: Unit
    higher_is: Direction | None  # None: it is shown, and not tested


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean with its 95% interval. With too few sessions there is no interval."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    total: float = 0
    count: int = 0  # what the total is divided by: delegations, runs, sessions or tokens
    sessions: int = 0


@dataclass(frozen=True, slots=True)
class Figure:
    now: Estimate = Estimate()
    before: Estimate = Estimate()
    change: Direction | None = None  # set only when it is beyond noise


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    """All sessions, those of a service, or one agent's runs in a service."""

    service: str | None
    agent: str | None
    sessions: int
    sessions_before: int
    delegations: int
    p95_seconds: float | None
    figures: Mapping[str, Figure]  # by measure; one with no data in either period is absent

    def figure(self, key: str) -> Figure:
        return self.figures.get(key, Figure())


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """A figure that moved beyond noise, and what the move goes with."""

    service: str | None
    agent: str | None
    measure: str
    direction: Direction
    before: float
    now: float
    sentence: str
    cause: str | None = None  # a sentence about the rest
    version: str | None = None
    likely_versions: tuple[str, ...] = ()  # where the runs cannot single one out
    model: str | None = None
    mostly_agent: str | None = None  # for a change of a whole service


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    id: str
    trace_id: str
    session_id: str
    started_at: datetime
    rule: str
    severity: str
    message: str
    quotes: tuple[tuple[str, str], ...]  # each with what it is from
    help: str
    url: str
    verdict: str | None = None
    verdict_by: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """The findings that share a fingerprint."""

    fingerprint: str
    rule: str
    severity: str | None  # None, as is the next, once no finding of it is stored
    agent_path: str | None
    subject: str
    trend: Trend
    sessions: int
    sessions_before: int
    share: float | None  # of the sessions in which that agent ran
    share_before: float | None
    owner: str | None = None
    status: str | None = None
    carried_over: bool = False  # it was left open before this period began
    recurred: bool = False  # it was seen after it was marked as fixed
    examples: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class Note:
    author: str
    text: str
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """A session to read, and what reviewers have said of it."""

    trace_id: str
    session_id: str
    service: str | None
    version: str | None
    started_at: datetime
    task: str | None
    reason: str
    url: str
    findings: tuple[Finding, ...]
    notes: tuple[Note, ...]
    pinned: bool


@dataclass(frozen=True, slots=True)
class Precision:
    """Of a rule, over every verdict ever given."""

    rule: str
    confirmed: int
    dismissed: int
    share: Estimate


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    sessions: int
    scores: Mapping[str, Estimate]


@dataclass(frozen=True, slots=True)
class Release:
    """A version that first appeared after its service did."""

    service: str
    version: str
    date: date


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    period: Period
    previous: Period
    filters: Mapping[str, str]
    url: str
    summary: str
    notices: tuple[str, ...]  # that the period is empty or partial, and the like
    tests: int  # comparisons made; together they raise a false alarm in at most 1 review of 20
    changes: tuple[Change, ...]
    measures: Mapping[str, Measure]
    overall: Group
    groups: tuple[Group, ...]  # each service, followed by its agents
    problems: tuple[Problem, ...]
    other_problems: int  # seen once, or past the limit of the list
    queue: tuple[Reading, ...]
    pinned: tuple[Reading, ...]
    precision: tuple[Precision, ...]
    days: tuple[Day, ...]  # of both periods
    releases: tuple[Release, ...]
