"""Two runs of one task, aligned by agent path, and where they first differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from typing import TYPE_CHECKING, Any, TypeVar

from handspan_collector.model.rows import Selection
from handspan_collector.model.session import AgentRun, Session
from handspan_evals.summary import case_id
from handspan_evals.views.moments import Moment, moments_of, says_the_same

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

T = TypeVar("T")

_CANDIDATES = 200


class Match(StrEnum):
    SAME = "same"
    REWORDED = "reworded"
    UNKNOWN = "unknown"  # one of the two traces did not record it
    DIFFERENT = "different"
    ONLY_A = "only-a"
    ONLY_B = "only-b"

    @property
    def diverges(self) -> bool:
        return self in (Match.DIFFERENT, Match.ONLY_A, Match.ONLY_B)


@dataclass(frozen=True, slots=True)
class MomentPair:
    a: Moment | None
    b: Moment | None
    match: Match
    time_ns: int  # when it happened in A, or would have


@dataclass(frozen=True, slots=True)
class RunPair:
    path: str
    a: AgentRun | None
    b: AgentRun | None
    moments: tuple[MomentPair, ...]


@dataclass(frozen=True, slots=True)
class RunComparison:
    runs: tuple[RunPair, ...]
    first: tuple[RunPair, MomentPair] | None  # the earliest divergence


def compare_runs(a: Session, b: Session) -> RunComparison:
    runs = [_run_pair(a, b, *pair) for pair in _pair_runs(a, b)]
    divergences = [(run, pair) for run in runs for pair in run.moments if pair.match.diverges]
    first = min(divergences, key=lambda found: found[1].time_ns, default=None)
    return RunComparison(tuple(runs), first)


def other_runs(store: Store, session: Session) -> list[dict[str, Any]]:
    """The session rows of the same task: those with the fewest faults first, then the newest."""
    selection = Selection(project=session.project, case_id=case_id(session))
    rows = store.table("sessions", selection, limit=_CANDIDATES).to_pylist()
    others = [row for row in rows if row["trace_id"] not in session.trace_ids]
    others.sort(key=lambda row: row["started_at"], reverse=True)
    return sorted(others, key=lambda r: (not r["settled"], r["errors"] + r["warnings"], r["gaps"]))


def _pair_runs(a: Session, b: Session) -> Iterator[tuple[AgentRun | None, AgentRun | None]]:
    """Runs of one path pair up by their briefs, and then in order."""
    by_path: dict[str, tuple[list[AgentRun], list[AgentRun]]] = defaultdict(lambda: ([], []))
    for side, session in enumerate((a, b)):
        for run in session.runs:
            by_path[run.path][side].append(run)
    for ours, theirs in by_path.values():
        by_brief: dict[str | None, list[AgentRun]] = defaultdict(list)
        for run in theirs:
            by_brief[run.task].append(run)
        twins = [by_brief[run.task].pop(0) if by_brief[run.task] else None for run in ours]
        taken = {twin.id for twin in twins if twin}
        rest = (run for run in theirs if run.id not in taken)
        for run, twin in zip(ours, twins, strict=True):
            yield run, twin or next(rest, None)
        for run in rest:
            yield None, run


def _run_pair(a: Session, b: Session, ours: AgentRun | None, theirs: AgentRun | None) -> RunPair:
    left = moments_of(a, ours) if ours else []
    right = moments_of(b, theirs) if theirs else []
    now = ours.start_ns if ours else _start_in(a, b, theirs)
    pairs = []
    for x, y in _align(left, right, [lambda m: (m.kind, m.name, m.arguments), _name]):
        now = x.time_ns if x else now
        if any(m and (m.text is not None or m.kind == "call") for m in (x, y)):
            pairs.append(MomentPair(x, y, _match(x, y), now))
    path = next(run.path for run in (ours, theirs) if run)
    return RunPair(path, ours, theirs, tuple(pairs))


def _name(moment: Moment) -> Hashable:
    return moment.kind, moment.name


def _start_in(a: Session, b: Session, run: AgentRun | None) -> int:
    """When a run of B's would have started in A: as far through it, and before A's own end."""
    share = (run.start_ns - b.start_ns) / max(1, b.end_ns - b.start_ns) if run else 0
    return a.start_ns + int(share * (a.end_ns - a.start_ns))


def _align(
    left: Sequence[T], right: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
) -> Iterator[tuple[T | None, T | None]]:
    """Pairs by the first key, and what that leaves over by the next."""
    if not keys:
        yield from ((item, None) for item in left)
        yield from ((None, item) for item in right)
        return
    matcher = SequenceMatcher(None, list(map(keys[0], left)), list(map(keys[0], right)))
    for action, i, j, k, m in matcher.get_opcodes():
        if action == "equal":
            yield from zip(left[i:j], right[k:m], strict=True)
        else:
            yield from _align(left[i:j], right[k:m], keys[1:])


def _match(a: Moment | None, b: Moment | None) -> Match:
    if a is None or b is None:
        return Match.ONLY_B if a is None else Match.ONLY_A
    if (a.text, a.arguments, a.failed) == (b.text, b.arguments, b.failed):
        return Match.SAME
    if (a.text is None or b.text is None) and a.failed == b.failed:
        return Match.UNKNOWN
    return Match.REWORDED if says_the_same(a, b) else Match.DIFFERENT
