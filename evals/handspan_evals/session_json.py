"""A scored session as `handspan show --json` prints it. Keys are only ever added."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from handspan_collector.model.results import BUILT_IN_SCORES, Economy, Finding, ScoredSession
from handspan_collector.model.session import AgentRun, Usage
from handspan_evals.summary import started_at


def session_json(scored: ScoredSession) -> dict[str, Any]:
    session = scored.session
    return {
        "id": session.id,
        "trace_ids": list(session.trace_ids),
        "project": session.project,
        "service": session.service,
        "environment": session.environment,
        "version": session.version,
        "case": session.case,
        "frameworks": list(session.frameworks),
        "started_at": started_at(session).isoformat(),
        "seconds": (session.end_ns - session.start_ns) / 1e9,
        "settled": session.settled,
        "task": session.task,
        "answer": session.answer,
        "spans": len(session.spans),
        **_usage_json(session.usage),
        "agents": [agent_json(scored, run) for run in session.runs],
        "findings": [finding_json(finding) for finding in scored.findings],
        "gaps": [
            {"code": g.code, "message": g.message, "help": g.help, "span_ids": list(g.span_ids)}
            for g in session.gaps
        ],
        "crashes": [{"name": crash.name, "message": crash.message} for crash in scored.crashes],
    }


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "fingerprint": finding.fingerprint,
        "rule": finding.rule,
        "severity": finding.severity.value,
        "tier": finding.tier,
        "agent": finding.agent,
        "agent_id": finding.agent_id,
        "agent_path": finding.agent_path,
        "span_id": finding.span_id,
        "subject": finding.subject,
        "message": finding.message,
        "evidence": [
            {"span_id": e.span_id, "quote": e.quote, "label": e.label} for e in finding.evidence
        ],
        "help": finding.help,
        "caused_by": finding.caused_by,
    }


def _usage_json(usage: Usage) -> dict[str, Any]:
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        "cost_usd": usage.cost_usd,
    }


def agent_json(scored: ScoredSession, run: AgentRun) -> dict[str, Any]:
    delegation = scored.session.delegation_by_child.get(run.id)
    scores = scored.scores.get(run.id, {})
    return {
        "id": run.id,
        "name": run.name,
        "path": run.path,
        "parent_id": run.parent_id,
        "status": run.status.value,
        "seconds": (run.end_ns - run.start_ns) / 1e9,
        "llm_calls": len(run.model_calls),
        "tool_calls": len(run.tool_calls),
        **_usage_json(run.usage),
        "peak_window_tokens": run.peak_window_tokens,
        "kind": delegation.kind.value if delegation else None,
        "context": delegation.context if delegation else None,
        "brief": delegation.brief if delegation else run.task,
        "handoff": delegation.produced if delegation else run.output,
        "received": delegation.received if delegation else None,
        "delivery": delegation.delivery.value if delegation else None,
        "scores": dict.fromkeys(BUILT_IN_SCORES) | {name: s.value for name, s in scores.items()},
        "score_details": {
            name: {"reason": score.reason, "parts": [asdict(part) for part in score.parts]}
            for name, score in scores.items()
        },
        "economy": asdict(scored.economy.get(run.id, Economy())),
    }
