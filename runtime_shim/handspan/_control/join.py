"""Merges the evidence of finished subagents. It does not vote, and it does not decide."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from handspan._control.handoff import Handoff
from handspan._control.wording import frame_of, mentions, stems
from handspan._messages.plain import as_text, plain, to_json

if TYPE_CHECKING:
    from handspan._control.agent import Agent


@dataclass(frozen=True, kw_only=True)
class Result:
    """One subagent's part of the goal."""

    id: str  # its package's
    role: str
    objective: str | None
    status: str  # complete, partial or failed
    handoff: Handoff | None


@dataclass(frozen=True)
class Statement:
    """Something that a subagent said."""

    source: str  # its role, with its package's id where several have that role
    text: str
    evidence: str = ""


@dataclass(frozen=True)
class Conflict:
    subject: str
    positions: tuple[Statement, ...]


@dataclass(frozen=True, kw_only=True)
class Join:
    """What the finished subagents found together. `str()` of it is fit for the parent's model."""

    goal: str | None
    results: tuple[Result, ...] = ()
    findings: tuple[Statement, ...] = ()
    risks: tuple[Statement, ...] = ()  # that the subagents raised
    covered: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # key risk: sources
    uncovered: tuple[str, ...] = ()
    unknowns: tuple[Statement, ...] = ()
    # Failures, unfinished work and its unknowns, and unknowns about a key risk.
    blocking: tuple[Statement, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    pending: tuple[str, ...] = ()  # still running, and left for a later join
    _on_decision: Callable[[str, str | None], None] = field(repr=False, compare=False)

    @property
    def conclusive(self) -> bool:
        return not (self.uncovered or self.blocking or self.conflicts or self.pending)

    def decide(self, decision: str, *, reason: str | None = None) -> None:
        """Records what the parent made of it."""
        self._on_decision(decision, reason)

    def __str__(self) -> str:
        lines = [
            f"{r.role} ({r.status}): {r.handoff or 'nothing handed back'}" for r in self.results
        ]
        lines += [f"Not covered: {risk}" for risk in self.uncovered]
        lines += [f"Open ({item.source}): {item.text}" for item in self.blocking]
        for conflict in self.conflicts:
            positions = "; ".join(f"{item.source} says {item.text}" for item in conflict.positions)
            lines.append(f"Conflict on {conflict.subject}: {positions}")
        return "\n".join(lines + [f"Still running: {role}" for role in self.pending])

    def _to_json(self) -> str:
        results = [{k: v for k, v in vars(r).items() if k != "handoff"} for r in self.results]
        shown = ("goal", "covered", "uncovered", "blocking", "conflicts", "pending")
        return to_json(plain({"results": results, **{name: getattr(self, name) for name in shown}}))


def merge(children: Sequence[Agent], key_risks: Sequence[str]) -> dict[str, Any]:
    """The fields of a `Join` that come from its children."""
    roles = [child.name for child in children]
    reports = [_Report(child, shared_role=roles.count(child.name) > 1) for child in children]
    contracts = (child._policy.contract for child in children)
    topics = dict.fromkeys([*key_risks, *(t for each in contracts if each for t in each.cover)])
    covered = {topic: tuple(r.source for r in reports if r.covers(topic)) for topic in topics}
    return {
        "results": tuple(report.result for report in reports),
        "findings": tuple(item for report in reports for item, _ in report.findings),
        "risks": tuple(item for report in reports for item in report.listed("risks")),
        "covered": {topic: sources for topic, sources in covered.items() if sources},
        "uncovered": tuple(topic for topic, sources in covered.items() if not sources),
        "unknowns": tuple(item for report in reports for item in report.listed("unknowns")),
        "blocking": tuple(item for report in reports for item in report.blocking(list(topics))),
        "conflicts": tuple(_conflicts(reports)),
    }


class _Report:
    def __init__(self, child: Agent, *, shared_role: bool) -> None:
        self._child = child
        handoff = child.handoff
        self._data = handoff.data if handoff and isinstance(handoff.data, dict) else {}
        package_id = child.package.id if child.package else child._scope.span_id
        self.source = f"{child.name} {package_id}" if shared_role else child.name
        status = self._data.get("status")
        if child.status != "completed" or handoff is None or not handoff.ok:
            status = "failed"
        self.result = Result(
            id=package_id,
            role=child.name,
            objective=child.task,
            status=status if status in ("partial", "failed") else "complete",
            handoff=handoff,
        )
        self.findings = [
            (
                Statement(self.source, as_text(item["claim"]), as_text(item.get("evidence", ""))),
                item,
            )
            for item in self._list("findings")
            if isinstance(item, dict) and "claim" in item
        ]

    def listed(self, key: str) -> list[Statement]:
        return [Statement(self.source, as_text(item)) for item in self._list(key)]

    def covers(self, topic: str) -> bool:
        """By its words. Naming a topic among the unknowns or the risks does not cover it."""
        if self.result.status == "failed":
            return False
        if "findings" in self._data:
            return any(mentions(as_text(item), topic) for item in self._list("findings"))
        known = {key: item for key, item in self._data.items() if key not in ("unknowns", "risks")}
        return mentions(as_text(known) if self._data else str(self.result.handoff), topic)

    def blocking(self, topics: Sequence[str]) -> list[Statement]:
        unknowns, handoff = self.listed("unknowns"), self.result.handoff
        if self.result.status == "complete":
            return [item for item in unknowns if any(mentions(item.text, t) for t in topics)]
        reason = self._child._reason or ("; ".join(handoff.problems) if handoff else "no handoff")
        if reason or not unknowns:
            unknowns.insert(
                0, Statement(self.source, reason or f"its work is {self.result.status}")
            )
        return unknowns

    def positions(self) -> Iterator[tuple[object, str, object, Statement]]:
        """A key that is equal for one subject, that subject, the value, and who said so."""
        for statement, item in self.findings:
            if item.get("subject") and "value" in item:
                subject, value = as_text(item["subject"]), as_text(item["value"])
                yield tuple(stems(subject)), subject, value.casefold().strip(), statement
            else:
                frame, said = frame_of(statement.text)
                yield frame, statement.text, said, statement
        for key, value in self._child.state.items():
            text = as_text(plain(value))
            yield key, f"state {key}", text, Statement(self.source, text)

    def _list(self, key: str) -> list[Any]:
        value = self._data.get(key)
        return value if isinstance(value, list) else []


def _conflicts(reports: Sequence[_Report]) -> Iterator[Conflict]:
    subjects: dict[object, tuple[str, dict[str, set[object]], list[Statement]]] = {}
    for report in reports:
        for key, subject, value, statement in report.positions():
            _, values, statements = subjects.setdefault(key, (subject, {}, []))
            values.setdefault(statement.source, set()).add(value)
            statements.append(statement)
    for subject, values, statements in subjects.values():
        if len(values) > 1 and not set.intersection(*values.values()):
            yield Conflict(subject, tuple(statements))
