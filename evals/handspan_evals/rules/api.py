"""The decorators that make a function a rule or a score."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from handspan_collector.model.results import BUILT_IN_SCORES, Finding, Score, ScorePart, Severity
from handspan_collector.model.session import AgentRun

if TYPE_CHECKING:
    from handspan_evals.rules.context import Context

Family = Literal["handoff", "budget", "contract", "context", "custom"]
HandoffPart = Literal["delivered", "faithful", "complete", "candid"]

_NAME = re.compile(r"[a-z][a-z0-9]*(?:[-_.][a-z0-9]+)*")


@dataclass(frozen=True, slots=True)
class Measure:
    """One part of one of a run's built-in scores, as a rule measured it."""

    run_id: str
    score: str
    part: ScorePart
    unreliable: bool = False


Check: TypeAlias = Callable[..., Iterable[Finding | Measure] | None]
Compute: TypeAlias = "Callable[[Context, AgentRun], float | Score | None]"


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    check: Check
    severity: Severity
    help: str
    family: Family
    part: HandoffPart | None
    after: tuple[str, ...]
    version: int

    @property
    def text(self) -> str:
        """What `handspan explain` prints: the function's docstring."""
        return inspect.getdoc(self.check) or ""

    @property
    def summary(self) -> str:
        return " ".join(self.text.partition("\n\n")[0].split())

    @property
    def options(self) -> Mapping[str, Any]:
        """The keyword-only arguments that `[rules]` may set, with their defaults."""
        return getattr(inspect.unwrap(self.check), "__kwdefaults__", None) or {}

    @property
    def source_file(self) -> str | None:
        return _source_file(self.check)


@dataclass(frozen=True, kw_only=True)
class Scorer:
    name: str
    compute: Compute
    version: int

    @property
    def source_file(self) -> str | None:
        return _source_file(self.compute)


def rule(
    name: str,
    *,
    severity: Severity | Literal["error", "warning", "note"] = Severity.WARNING,
    help: str = "",
    family: Family = "custom",
    part: HandoffPart | None = None,
    after: tuple[str, ...] = (),
    version: int = 1,
) -> Callable[[Check], Rule]:
    """Make a rule of a function that takes a `Context` and yields findings.

    Its docstring is what `handspan explain` prints, and its keyword-only arguments are its options
    in `handspan.toml`. `help` says what to do about a finding. A finding holds `part` of the run's
    handoff score to 0.5 or less. The rules named in `after` run first, for `Context.found`. Raise
    `version` when the rule's verdicts change, so that stored sessions are scored again.
    """
    _check_name(name, "rule")
    level = Severity(severity)

    def decorate(check: Check) -> Rule:
        return Rule(
            name=name,
            check=check,
            severity=level,
            help=help,
            family=family,
            part=part,
            after=after,
            version=version,
        )

    return decorate


def scorer(name: str, *, version: int = 1) -> Callable[[Compute], Scorer]:
    """Make a score of a function that takes a `Context` and an agent run.

    It returns a number from 0 to 1, a `Score`, or None where the score does not apply.
    """
    _check_name(name, "scorer")
    if name in BUILT_IN_SCORES:
        raise ValueError(f"{name!r} is a built-in score; choose another name")
    return lambda compute: Scorer(name=name, compute=compute, version=version)


def _source_file(function: Callable[..., object]) -> str | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code.co_filename if code else None


def _check_name(name: object, decorator: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f'give it a name, as in @{decorator}("my-name")')
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a name: use lower-case words joined by hyphens")
