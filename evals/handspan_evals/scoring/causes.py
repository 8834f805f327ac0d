"""Which finding follows from which, and the order that puts the likely origin first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from handspan_collector.model.results import Finding, Severity
from handspan_collector.model.session import Session

Where = Literal["own", "child", "parent"]

_RANK = {Severity.ERROR: 0, Severity.WARNING: 1, Severity.NOTE: 2}

# On one run, these say nothing that the findings on the right have not said already.
_SAID_BY = {
    "empty-handoff": ("unfinished-run", "truncated-handoff"),
    "dropped-finding": ("unfinished-run", "truncated-handoff", "empty-handoff"),
}

_BROKEN_OFF: tuple[tuple[Where, str], ...] = (
    ("own", "unfinished-run"),
    ("own", "truncated-handoff"),
    ("own", "empty-handoff"),
)
_UNTOLD: tuple[tuple[Where, str], ...] = (
    ("own", "dropped-constraint"),
    ("own", "lost-instructions"),
)

# For each rule, the findings that may lead to it, the likeliest first.
_FOLLOWS_FROM: Mapping[str, tuple[tuple[Where, str], ...]] = {
    "dropped-constraint": (("parent", "lost-instructions"), ("parent", "dropped-constraint")),
    "forbidden-tool": _UNTOLD,
    "scope-violation": _UNTOLD,
    "write-conflict": (("own", "scope-violation"),),
    "tool-loop": (("own", "lost-instructions"),),
    "crowded-window": (("own", "tool-loop"), ("child", "bloated-handoff")),
    "budget-overrun": (
        ("own", "tool-loop"),
        ("child", "bloated-handoff"),
        ("own", "context-mismatch"),
    ),
    "unfinished-run": (("own", "budget-overrun"), ("own", "tool-loop")),
    "truncated-handoff": (("own", "bloated-handoff"),),
    "hidden-failure": (("child", "hidden-failure"), ("child", "unfinished-run")),
    "unsupported-claim": (
        ("own", "hidden-failure"),
        ("child", "undelivered-handoff"),
        ("child", "truncated-handoff"),
        ("child", "empty-handoff"),
    ),
    "dropped-finding": (("own", "hidden-failure"), ("own", "unsupported-claim")),
    "contract-violation": _BROKEN_OFF,
    "uncovered-scope": (*_BROKEN_OFF, ("own", "hidden-failure"), ("own", "dropped-finding")),
    "poisoned-context": (("own", "unsupported-claim"),),
    "conflicting-handoffs": (("child", "unsupported-claim"),),
    "incomplete-task": (
        ("own", "lost-delegation"),
        ("child", "unfinished-run"),
        ("child", "truncated-handoff"),
        ("child", "contract-violation"),
        ("own", "budget-overrun"),
        ("own", "tool-loop"),
    ),
}


def absorb(findings: Sequence[Finding]) -> tuple[list[Finding], dict[str, str]]:
    """Drop findings that repeat a graver one. Also give, for each dropped id, the id that stays."""
    first = {(finding.agent_id, finding.rule): finding for finding in reversed(findings)}
    stands_for = {}
    for finding in findings:
        for rule in _SAID_BY.get(finding.rule, ()):
            other = first.get((finding.agent_id, rule))
            if other and _RANK[other.severity] <= _RANK[finding.severity]:
                stands_for[finding.id] = other.id
                break
    kept = [
        replace(finding, caused_by=stands_for[finding.caused_by])
        if finding.caused_by in stands_for
        else finding
        for finding in findings
        if finding.id not in stands_for
    ]
    return kept, stands_for


def in_order_of_cause(findings: Sequence[Finding], session: Session) -> tuple[Finding, ...]:
    """Each origin, then what follows from it. Origins with followers lead, the earliest first."""
    if not findings:
        return ()
    anchors = {finding.span_id for finding in findings}
    ends = {p.span.span_id: p.span.end_ns for p in session.spans if p.span.span_id in anchors}

    def time(finding: Finding) -> int:
        return ends.get(finding.span_id, session.run_by_id[finding.agent_id].end_ns)

    by_time = sorted(findings, key=lambda f: (time(f), _RANK[f.severity], f.rule, f.id))
    followers: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in _link(by_time, session, {finding.id: time(finding) for finding in findings}):
        followers[finding.caused_by].append(finding)

    def precedence(origin: Finding) -> tuple[bool, int]:
        leads = origin.id in followers and origin.severity is not Severity.NOTE
        return (False, 0) if leads else (True, _RANK[origin.severity])

    ordered = []
    waiting = sorted(followers[None], key=precedence)[::-1]
    while waiting:
        ordered.append(waiting.pop())
        waiting += reversed(followers.get(ordered[-1].id, ()))
    return tuple(ordered)


def _link(
    findings: Sequence[Finding], session: Session, times: Mapping[str, int]
) -> Iterator[Finding]:
    """Set `caused_by`. A cause is never later than its effect, and causes never form a circle."""
    earliest: dict[tuple[str, str | None, str], Finding] = {}
    for finding in findings:
        if finding.severity is not Severity.NOTE:
            parent_id = session.run_by_id[finding.agent_id].parent_id
            earliest.setdefault(("on", finding.agent_id, finding.rule), finding)
            earliest.setdefault(("below", parent_id, finding.rule), finding)

    def candidates(finding: Finding) -> Iterator[str]:
        if finding.caused_by and finding.caused_by in times:
            yield finding.caused_by
        run = session.run_by_id[finding.agent_id]
        for where, rule in _FOLLOWS_FROM.get(finding.rule, ()):
            run_id = run.parent_id if where == "parent" else run.id
            cause = earliest.get(("below" if where == "child" else "on", run_id, rule))
            if cause and _may_lead_to(cause, finding, times):
                yield cause.id

    causes: dict[str, str | None] = {}
    for finding in findings:
        found = (id for id in candidates(finding) if not _descends(id, finding.id, causes))
        cause = causes[finding.id] = next(found, None)
        yield finding if cause == finding.caused_by else replace(finding, caused_by=cause)


def _may_lead_to(cause: Finding, effect: Finding, times: Mapping[str, int]) -> bool:
    # A handoff is one event, though its findings point at several spans around its end.
    about_handoff = effect.rule in ("contract-violation", "uncovered-scope", "dropped-finding")
    return about_handoff or times[cause.id] <= times[effect.id]


def _descends(id: str | None, ancestor: str, causes: Mapping[str, str | None]) -> bool:
    while id is not None and id != ancestor:
        id = causes.get(id)
    return id is not None
