"""What the gate decided, and on what evidence. Every output is drawn from this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from handspan_collector.model.rows import FindingRow
from handspan_evals.settings.gate import Waiver


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNMEASURED = "unmeasured"


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """One condition. Its `name` is the same from run to run, so that CI can track it."""

    kind: str  # a key of `[gate]`, or `command` or `data`
    subject: str  # the score or rule
    status: Status
    message: str
    agent: str | None = None
    value: float | None = None
    limit: float | None = None
    findings: tuple[FindingRow, ...] = ()  # that explain a failure
    traces: tuple[str, ...] = ()  # the first trace of each session at fault, the worst first

    @property
    def name(self) -> str:
        name = f"{self.kind} {self.subject}".rstrip()
        return f"{name} ({self.agent})" if self.agent else name


@dataclass(frozen=True, slots=True)
class Mean:
    value: float | None
    scored: int
    unscored: int


@dataclass(frozen=True, slots=True)
class Waived:
    waiver: Waiver
    findings: tuple[FindingRow, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    sessions: int
    delegations: int
    checks: tuple[Check, ...]
    scores: Mapping[str, Mean] = field(default_factory=dict)
    waived: tuple[Waived, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        """A failed command comes first, since it explains missing data; then doubt; then faults."""
        if any(c.kind == "command" and c.status is Status.FAILED for c in self.checks):
            return Status.FAILED
        statuses = {check.status for check in self.checks}
        return next((s for s in (Status.UNMEASURED, Status.FAILED) if s in statuses), Status.PASSED)

    @property
    def exit_status(self) -> int:
        return {Status.PASSED: 0, Status.FAILED: 1, Status.UNMEASURED: 2}[self.status]

    @property
    def failing_traces(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(trace for check in self.checks for trace in check.traces))
