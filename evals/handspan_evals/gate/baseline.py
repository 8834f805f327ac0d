"""The baseline: each session's scores, by case, in a small file that holds no trace text."""

from __future__ import annotations

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import Summary
from handspan_evals.gate.scope import counts_toward

FORMAT = 1
# Ten pairs can be dealt in at least 1,024 ways, so a collapse stands out among 40 measures.
FEWEST_PAIRS = 10
_ALL_AGENTS = "*"


class Measure(NamedTuple):
    """A score over all agents, or of one."""

    score: str
    agent: str | None = None


# What one session scored: for each measure, the sum of its values and their number.
Outcome = frozenset[tuple[Measure, float, int]]


@dataclass(frozen=True, slots=True)
class Baseline:
    scored_by: tuple[str, ...]
    cases: Mapping[str, Counter[Outcome]]  # how many sessions of each case had each outcome

    @property
    def sessions(self) -> int:
        return sum(outcomes.total() for outcomes in self.cases.values())


def baseline_of(summaries: Sequence[Summary]) -> Baseline:
    cases: dict[str, Counter[Outcome]] = {}
    for summary in summaries:
        if outcome := _outcome(summary):
            cases.setdefault(case_key(summary.session.case_id), Counter())[outcome] += 1
    return Baseline(tuple(sorted({summary.session.scored_by for summary in summaries})), cases)


def case_key(case_id: str) -> str:
    """A declared case or a test's parameters may be trace text, so the file holds a hash."""
    return hashlib.sha256(case_id.encode(errors="replace")).hexdigest()[:12]


def _outcome(summary: Summary) -> Outcome:
    values: dict[Measure, list[float]] = {}
    for row in summary.scores:
        if row.value is not None:
            if row.agent != _ALL_AGENTS:
                values.setdefault(Measure(row.name, row.agent), []).append(row.value)
            if counts_toward(row, None):
                values.setdefault(Measure(row.name), []).append(row.value)
    return frozenset((measure, round(math.fsum(v), 3), len(v)) for measure, v in values.items())


_Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
_Sum = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]


class _Line(msgspec.Struct):
    case: str
    sessions: _Count
    scores: dict[str, dict[str, tuple[_Sum, _Count]]]  # by score, then by agent


class _Header(msgspec.Struct):
    handspan_baseline: int


class _File(_Header):
    scored_by: tuple[str, ...]
    outcomes: list[_Line]


def to_text(baseline: Baseline) -> str:
    """Sorted, one outcome a line, with no times or ids: the same scores give the same bytes."""
    lines = []
    for case, outcomes in baseline.cases.items():
        for outcome, sessions in outcomes.items():
            scores: dict[str, dict[str, tuple[float, int]]] = {}
            for measure, total, count in outcome:
                agent = _ALL_AGENTS if measure.agent is None else measure.agent
                scores.setdefault(measure.score, {})[agent] = (total, count)
            line = {"case": case, "scores": scores, "sessions": sessions}
            lines.append("    " + json.dumps(line, sort_keys=True))
    return (
        f'{{\n  "handspan_baseline": {FORMAT},\n'
        f'  "scored_by": {json.dumps(baseline.scored_by)},\n'
        '  "outcomes": [\n' + ",\n".join(sorted(lines)) + "\n  ]\n}\n"
    )


def read_baseline(path: Path) -> Baseline:
    remake = "make one with --save-baseline"
    try:
        text = json.loads(path.read_bytes())  # detects a byte-order mark, and UTF-16
        if (found := msgspec.convert(text, _Header).handspan_baseline) > FORMAT:
            raise HandspanError(f"{path} is a baseline of format {found}: upgrade Handspan")
        file = msgspec.convert(text, _File)
    except OSError as error:
        raise HandspanError(f"cannot read {path}: {error.strerror}; {remake}") from None
    except (ValueError, RecursionError) as error:
        raise HandspanError(f"{path} is not a baseline ({error}); {remake}") from None
    cases: dict[str, Counter[Outcome]] = {}
    for line in file.outcomes:
        outcome = frozenset(
            (Measure(score, None if agent == _ALL_AGENTS else agent), total, count)
            for score, agents in line.scores.items()
            for agent, (total, count) in agents.items()
        )
        cases.setdefault(line.case, Counter())[outcome] += line.sessions
    return Baseline(file.scored_by, cases)
