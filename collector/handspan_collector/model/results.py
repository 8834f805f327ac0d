"""What scoring says about a session."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from handspan.policy import Policy
from handspan_collector.model.session import Session

BUILT_IN_SCORES = ("handoff", "budget", "contract")


class Severity(StrEnum):
    ERROR = "error"  # certain; fails the default gate
    WARNING = "warning"  # rests on reading text
    NOTE = "note"  # advice


@dataclass(frozen=True, slots=True)
class Evidence:
    span_id: str
    quote: str
    label: str = ""  # what the quote is from, such as a tool's name or `handoff`


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A fault of the agents."""

    id: str  # hashes the rule, the anchor span and the subject, never the wording
    fingerprint: str  # hashes the project, rule, agent path and subject: the same across runs
    rule: str
    severity: Severity
    agent: str
    agent_id: str
    agent_path: str
    span_id: str
    subject: str
    message: str
    evidence: tuple[Evidence, ...]
    help: str
    tier: str = "default"  # or nli, judge, custom
    caused_by: str | None = None  # the id of the finding that this one follows from


@dataclass(frozen=True, slots=True, kw_only=True)
class ScorePart:
    """A part of the handoff score, one limit of a budget, or one obligation of a contract."""

    name: str
    value: float | None
    detail: str = ""
    used: float | None = None
    limit: float | None = None
    span_id: str | None = None  # such as the call that crossed the limit
    finding_ids: tuple[str, ...] = ()  # what explains a value below 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """From 0 to 1; None with a `reason` when it cannot be measured."""

    value: float | None
    reason: str | None = None
    parts: tuple[ScorePart, ...] = ()
    # Something was due to be measured and could not be: a judge failed, or usage was dropped.
    unreliable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Economy:
    """What a delegation saved its parent."""

    tokens_seen: int | None = None
    tokens_handed_up: int | None = None
    kept_out: float | None = None  # the share that never entered the parent's window
    compression: float | None = None  # seen ÷ handed up
    tool_definition_share: float | None = None  # of the child's windows


@dataclass(frozen=True, slots=True)
class Crash:
    """A rule or scorer that raised. What it would have said is unknown."""

    name: str
    message: str


@dataclass(frozen=True, kw_only=True)
class ScoredSession:
    """A session with its findings and scores. The mappings are keyed by run id."""

    session: Session
    findings: tuple[Finding, ...] = ()  # in order of cause, the likely origin first
    scores: Mapping[str, Mapping[str, Score]] = field(default_factory=dict)
    economy: Mapping[str, Economy] = field(default_factory=dict)
    policies: Mapping[str, Policy] = field(default_factory=dict)  # the span's and the settings'
    crashes: tuple[Crash, ...] = ()
    scored_by: str = ""  # the version of the code and settings
