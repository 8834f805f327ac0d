"""The built-in result contracts, as classes to hand back and as JSON Schemas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

Status = Literal["complete", "partial", "failed"]


@dataclass(frozen=True)
class Finding:
    """A claim with the text that shows it. `join` compares the values of equal subjects."""

    claim: str
    evidence: str
    subject: str | None = None
    value: str | float | bool | None = None


@dataclass(frozen=True, kw_only=True)
class FindingReport:
    """What an explorer or a reviewer found, where it looked, and what it still does not know."""

    status: Status
    checked_paths: Sequence[str] = ()
    findings: Sequence[Finding | Mapping[str, Any]] = ()
    risks: Sequence[str] = ()
    unknowns: Sequence[str] = ()
    confidence: Literal["low", "medium", "high"]


@dataclass(frozen=True, kw_only=True)
class TestReport:
    """What a test run did. `status` is of the task: a run with failing tests is complete."""

    __test__: ClassVar[bool] = False  # pytest collects classes by this name

    status: Status
    command: str
    exit_code: int
    failing_tests: Sequence[str] = ()
    environment_notes: str | Sequence[str] = ""


def _object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "required": list(properties), "properties": properties}


_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": "array", "items": {"type": "string"}}

SCHEMAS: Mapping[str, Mapping[str, Any]] = {
    "FindingReport": _object(
        status={"enum": ["complete", "partial", "failed"]},
        checked_paths=_TEXTS,
        findings={"type": "array", "items": _object(claim=_TEXT, evidence=_TEXT)},
        risks=_TEXTS,
        unknowns=_TEXTS,
        confidence={"enum": ["low", "medium", "high"]},
    ),
    "TestReport": _object(
        status=_TEXT,  # runners also say passed, failed or error
        command=_TEXT,
        exit_code={"type": "integer"},
        failing_tests=_TEXTS,
        environment_notes={"type": ["string", "array"], "items": {"type": "string"}},
    ),
}
