"""Flatten a scored session into the rows that lists, the gate, the review and SQL read."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import xxhash

from handspan_collector.display import plain
from handspan_collector.model.results import (
    BUILT_IN_SCORES,
    Economy,
    Finding,
    Score,
    ScoredSession,
    Severity,
)
from handspan_collector.model.rows import (
    AgentRunRow,
    FindingRow,
    GapRow,
    ScoreRow,
    SessionRow,
    Summary,
)
from handspan_collector.model.session import AgentRun, Session

_TASK_CHARS = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNSCORED = Score(value=None, reason="it was not scored")


def summarise(scored: ScoredSession) -> Summary:
    session = scored.session
    shared: dict[str, Any] = {
        "session_id": session.id,
        "trace_id": session.trace_ids[0],
        "project": session.project,
        "service": session.service,
        "environment": session.environment,
        "version": session.version,
        "started_at": started_at(session),
    }
    runs = [_run_row(scored, run, shared) for run in session.runs]
    scores = [row for run in runs for row in _score_rows(scored, run, shared)]
    return Summary(
        session=_session_row(scored, scores, shared),
        agent_runs=runs,
        scores=scores,
        findings=[_finding_row(f, position, shared) for position, f in enumerate(scored.findings)],
        gaps=[GapRow(**shared, code=g.code, message=g.message, help=g.help) for g in session.gaps],
    )


def started_at(session: Session) -> datetime:
    return _EPOCH + timedelta(microseconds=session.start_ns // 1000)


def case_id(session: Session) -> str:
    """What pairs runs of one task: the declared case, else a hash of the root's input."""
    if session.case:
        return session.case
    return xxhash.xxh3_64_hexdigest((session.task or "").encode(errors="replace"))


def _session_row(
    scored: ScoredSession, scores: list[ScoreRow], shared: dict[str, Any]
) -> SessionRow:
    session = scored.session
    severities = Counter(finding.severity for finding in scored.findings)
    # min() keeps the first of equals, which is the likeliest origin.
    worst = min(scored.findings, key=lambda f: list(Severity).index(f.severity), default=None)

    def lowest(name: str) -> float | None:
        values = (row.value for row in scores if row.name == name)
        return min((value for value in values if value is not None), default=None)

    return SessionRow(
        **shared,
        trace_ids=session.trace_ids,
        case_id=case_id(session),
        task=None if session.task is None else plain(session.task, _TASK_CHARS),
        seconds=(session.end_ns - session.start_ns) / 1e9,
        settled=session.settled,
        spans=len(session.spans),
        agents=tuple(dict.fromkeys(run.name for run in session.runs)),
        delegations=len(session.delegations),
        llm_calls=len(session.loose_calls) + sum(len(run.model_calls) for run in session.runs),
        input_tokens=session.usage.input_tokens,
        output_tokens=session.usage.output_tokens,
        cost_usd=session.usage.cost_usd,
        handoff=lowest("handoff"),
        budget=lowest("budget"),
        contract=lowest("contract"),
        errors=severities[Severity.ERROR],
        warnings=severities[Severity.WARNING],
        notes=severities[Severity.NOTE],
        rules=tuple(dict.fromkeys(finding.rule for finding in scored.findings)),
        worst_rule=worst.rule if worst else None,
        worst_severity=worst.severity.value if worst else None,
        worst_message=worst.message if worst else None,
        gaps=len(session.gaps),
        crashes=tuple(f"{crash.name}: {crash.message}" for crash in scored.crashes),
        scored_by=scored.scored_by,
    )


def _run_row(scored: ScoredSession, run: AgentRun, shared: dict[str, Any]) -> AgentRunRow:
    delegation = scored.session.delegation_by_child.get(run.id)
    economy = scored.economy.get(run.id, Economy())
    policy = scored.policies.get(run.id, run.policy)
    budget = scored.scores.get(run.id, {}).get("budget", _UNSCORED)
    uses = [part.used / part.limit for part in budget.parts if part.limit and part.used is not None]
    models = Counter(call.model for call in run.model_calls if call.model)
    return AgentRunRow(
        **shared,
        agent_id=run.id,
        agent=run.name,
        agent_path=run.path,
        parent_id=run.parent_id,
        depth=run.depth,
        delegated=delegation is not None,
        model=models.most_common(1)[0][0] if models else None,
        status=run.status.value,
        context=delegation.context if delegation else None,
        seconds=(run.end_ns - run.start_ns) / 1e9,
        llm_calls=len(run.model_calls),
        tool_calls=len(run.tool_calls),
        input_tokens=run.usage.input_tokens,
        output_tokens=run.usage.output_tokens,
        peak_window_tokens=run.peak_window_tokens,
        cost_usd=run.usage.cost_usd,
        has_contract=policy.contract is not None,
        budget_use=max(uses, default=None),
        tokens_seen=economy.tokens_seen,
        tokens_handed_up=economy.tokens_handed_up,
        tool_definition_share=economy.tool_definition_share,
    )


def _score_rows(
    scored: ScoredSession, run: AgentRunRow, shared: dict[str, Any]
) -> Iterator[ScoreRow]:
    due = dict.fromkeys(BUILT_IN_SCORES if run.delegated else (), _UNSCORED)
    for name, score in {**due, **scored.scores.get(run.agent_id, {})}.items():
        if run.delegated or score.value is not None or score.unreliable:
            yield ScoreRow(
                **shared,
                agent_id=run.agent_id,
                agent=run.agent,
                agent_path=run.agent_path,
                delegated=run.delegated,
                model=run.model,
                name=name,
                value=score.value,
                reason=score.reason,
                unreliable=score.unreliable,
            )


def _finding_row(finding: Finding, position: int, shared: dict[str, Any]) -> FindingRow:
    evidence = [
        {"span_id": e.span_id, "quote": e.quote, "label": e.label} for e in finding.evidence
    ]
    return FindingRow(
        **shared,
        id=finding.id,
        fingerprint=finding.fingerprint,
        position=position,
        rule=finding.rule,
        severity=finding.severity.value,
        tier=finding.tier,
        agent_id=finding.agent_id,
        agent=finding.agent,
        agent_path=finding.agent_path,
        span_id=finding.span_id,
        subject=finding.subject,
        message=finding.message,
        evidence=json.dumps(evidence, ensure_ascii=False),
        help=finding.help,
    )
