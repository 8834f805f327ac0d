"""The flat rows derived from a scored session. The gate, the review, lists and SQL read these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

TableName = Literal["sessions", "agent_runs", "scores", "findings", "gaps"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    """The session's columns, repeated on every row so that no table needs a join to filter."""

    session_id: str
    trace_id: str  # the session's first; unlike `session_id`, unique across projects
    project: str
    service: str | None
    environment: str | None
    version: str | None
    started_at: datetime  # of the session, in UTC


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionRow(Row):
    trace_ids: tuple[str, ...]
    case_id: str  # the declared case, else a hash of the task
    task: str | None  # its start
    seconds: float
    settled: bool
    spans: int
    agents: tuple[str, ...]  # distinct names
    delegations: int
    llm_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    handoff: float | None  # the lowest among its runs, as are the next two
    budget: float | None
    contract: float | None
    errors: int
    warnings: int
    notes: int
    rules: tuple[str, ...]
    worst_rule: str | None
    worst_severity: str | None
    worst_message: str | None
    gaps: int
    crashes: tuple[str, ...]  # of assembly, rules or scorers
    scored_by: str


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentRunRow(Row):
    agent_id: str
    agent: str
    agent_path: str
    parent_id: str | None
    depth: int
    delegated: bool
    model: str | None  # the one it called most
    status: str
    context: str | None
    seconds: float
    llm_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    peak_window_tokens: int | None
    cost_usd: float | None
    has_contract: bool
    budget_use: float | None  # used ÷ limit, for the limit nearest to being passed
    tokens_seen: int | None
    tokens_handed_up: int | None
    tool_definition_share: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreRow(Row):
    """Every delegation has a row for each built-in score; a root has only those measured."""

    agent_id: str
    agent: str
    agent_path: str
    delegated: bool
    model: str | None
    name: str
    value: float | None
    reason: str | None
    unreliable: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingRow(Row):
    id: str
    fingerprint: str
    position: int  # in order of cause, from 0
    rule: str
    severity: str
    tier: str
    agent_id: str
    agent: str
    agent_path: str
    span_id: str
    subject: str
    message: str
    evidence: str  # a JSON list of {span_id, quote, label}
    help: str


@dataclass(frozen=True, slots=True, kw_only=True)
class GapRow(Row):
    code: str
    message: str
    help: str


ROW_TYPES: dict[TableName, type[Row]] = {
    "sessions": SessionRow,
    "agent_runs": AgentRunRow,
    "scores": ScoreRow,
    "findings": FindingRow,
    "gaps": GapRow,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """All the rows of one session."""

    session: SessionRow
    agent_runs: Sequence[AgentRunRow] = ()
    scores: Sequence[ScoreRow] = ()
    findings: Sequence[FindingRow] = ()
    gaps: Sequence[GapRow] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Picks whole sessions. Fields that are set must all match."""

    since: datetime | None = None  # start time, inclusive
    until: datetime | None = None  # exclusive
    project: str | None = None
    service: str | None = None
    environment: str | None = None
    version: str | None = None
    agent: str | None = None  # it has a run of this name
    rule: str | None = None  # it has a finding of this rule
    text: str | None = None  # in its id, task, agent names or worst message, in any case
    failing: bool = False  # it has an error or a warning
    case_id: str | None = None
    trace_ids: tuple[str, ...] | None = None  # its first trace is one of these
