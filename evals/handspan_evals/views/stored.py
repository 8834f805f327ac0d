"""A stored session with the verdicts that the store holds. Looking at one never runs a model."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import msgspec

from handspan_collector.assembly import assemble
from handspan_collector.model.results import (
    Crash,
    Evidence,
    Finding,
    Score,
    ScoredSession,
    ScorePart,
    Severity,
)
from handspan_collector.model.rows import Selection
from handspan_collector.model.session import Session
from handspan_evals.reading import open_session, stored_settings
from handspan_evals.scoring import score_session
from handspan_evals.settings import Settings

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

# Up to this size, scoring again takes less than a second.
_QUICK_SPANS = 2500
_COPIED = {field.name for field in fields(Finding)} - {"severity", "evidence", "caused_by"}

_Row = dict[str, Any]


@dataclass(frozen=True)
class Recalled:
    """Rows hold no score's parts. For a large session they wait for `explained`, which is slow."""

    scored: ScoredSession
    settings: Settings
    is_explained: bool

    def explained(self) -> ScoredSession:
        if self.is_explained:
            return self.scored
        fresh = score_session(self.scored.session, _without_extras(self.settings))
        return _joined(self.scored, fresh, self.settings)


def recall(store: Store, id: str, project: str | None = None) -> Recalled:
    settings = stored_settings(store)
    trace_ids = store.resolve(id, project)
    selection = Selection(trace_ids=trace_ids)
    row = next(iter(store.table("sessions", selection).to_pylist()), None)
    if row and row["spans"] > _QUICK_SPANS and not row["crashes"]:
        unsettled = () if row["settled"] else trace_ids
        sessions = assemble(store.read(trace_ids), models=settings.models, unsettled=unsettled)
        if len(sessions) == 1:
            return Recalled(_as_stored(store, sessions[0], row), settings, is_explained=False)
    fresh = open_session(store, id, _without_extras(settings), project=project)
    if row and _without_extras(settings) != settings:
        fresh = _joined(_as_stored(store, fresh.session, row), fresh, settings)
    return Recalled(fresh, settings, is_explained=True)


def _without_extras(settings: Settings) -> Settings:
    """Without the judge, the entailment model, and what this machine does not vouch for."""
    return msgspec.structs.replace(settings.without_tiers(), withheld=Settings().withheld)


def _as_stored(store: Store, session: Session, row: _Row) -> ScoredSession:
    selection = Selection(trace_ids=(row["trace_id"],))
    findings = sorted(store.table("findings", selection).to_pylist(), key=lambda f: f["position"])
    scores: dict[str, dict[str, Score]] = defaultdict(dict)
    columns = ["agent_id", "name", "value", "reason"]
    for score in store.table("scores", selection, columns=columns).to_pylist():
        scores[score["agent_id"]][score["name"]] = Score(
            value=score["value"], reason=score["reason"]
        )
    return ScoredSession(
        session=session,
        findings=tuple(_finding(f) for f in findings if f["agent_id"] in session.run_by_id),
        scores=dict(scores),
        crashes=tuple(Crash(*crash.partition(": ")[::2]) for crash in row["crashes"]),
        scored_by=row["scored_by"],
    )


def _finding(row: _Row) -> Finding:
    return Finding(
        **{name: row[name] for name in _COPIED},
        severity=Severity(row["severity"]),
        evidence=tuple(Evidence(**item) for item in json.loads(row["evidence"])),
    )


def _joined(stored: ScoredSession, fresh: ScoredSession, settings: Settings) -> ScoredSession:
    """Where more went into the stored verdicts than `fresh` could use, they stand."""
    if _without_extras(settings) == settings:
        return fresh
    causes = {finding.id: finding.caused_by for finding in fresh.findings}
    scores = {run_id: dict(own) for run_id, own in fresh.scores.items()}
    for run_id, own in stored.scores.items():
        for name, score in own.items():
            known = scores.setdefault(run_id, {}).setdefault(name, score)
            if known.value != score.value:
                part = ScorePart(name="as stored", value=score.value, detail="with every tier")
                scores[run_id][name] = replace(score, parts=(*known.parts, part))
    return replace(
        fresh,
        findings=tuple(replace(f, caused_by=causes.get(f.id)) for f in stored.findings),
        scores=scores,
        crashes=stored.crashes,
    )
