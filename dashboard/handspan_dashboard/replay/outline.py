"""What the replay needs before it can draw: the steps, runs, findings and gaps, without texts."""

from __future__ import annotations

from handspan_collector.display import plain
from handspan_collector.model.results import Finding, ScoredSession
from handspan_collector.model.session import AgentRun, Usage
from handspan_dashboard.replay.steps import Step, Steps, ending_id
from handspan_dashboard.replay.texts import Json, present

_WINDOW_RULES = {"crowded-window", "irrelevant-context", "context-mismatch", "lost-instructions"}


def outline(scored: ScoredSession, steps: Steps) -> Json:
    """Times are milliseconds from the session's start."""
    session = scored.session
    origin = session.start_ns
    run_numbers = {run.id: number for number, run in enumerate(session.runs)}
    return {
        "id": session.id,
        "traceId": session.trace_ids[0],
        "task": plain(session.task or "", 600),
        "place": [
            plain(name, 60)
            for name in (session.service, session.version, session.environment)
            if name
        ],
        "startedAt": origin / 1e6,
        "duration": _ms(session.end_ns, origin),
        "settled": session.settled,
        "tokens": total_tokens(session.usage),
        "cost": session.usage.cost_usd,
        "steps": [_step(step, run_numbers, origin) for step in steps.all],
        "runs": [_run(scored, run) for run in session.runs],
        "findings": [_finding(scored, steps, finding) for finding in scored.findings],
        "gaps": [
            {
                "code": gap.code,
                "message": gap.message,
                "help": gap.help,
                "steps": [
                    *(steps.of_run(id) for id in gap.run_ids if id in run_numbers),
                    *(id for id in gap.span_ids if id in steps.position),
                ],
            }
            for gap in session.gaps
        ],
        "crashes": [f"{crash.name}: {crash.message}" for crash in scored.crashes],
        "events": [
            {"name": plain(event.name, 60), "at": _ms(event.time_ns, origin), "run": event.run_id}
            for event in session.events
        ],
    }


def total_tokens(usage: Usage) -> int | None:
    if usage.input_tokens is None and usage.output_tokens is None:
        return None
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)


def _ms(time_ns: int, origin_ns: int) -> float:
    return (time_ns - origin_ns) // 1000 / 1000


def _step(step: Step, run_numbers: dict[str, int], origin: int) -> Json:
    fields: Json = {
        "id": step.id,
        "kind": step.kind,
        "label": step.label,
        "note": step.note,
        "parent": step.parent,
        "run": run_numbers.get(step.run_id or "", -1),
        "start": _ms(step.start_ns, origin),
        "end": _ms(step.end_ns, origin),
    }
    if step.span_id != step.id:
        fields["span"] = step.span_id
    if step.failed:
        fields["failed"] = True
    if step.call:
        fields["call"], fields["tokens"] = step.call_index, total_tokens(step.call.usage)
    return fields


def _run(scored: ScoredSession, run: AgentRun) -> Json:
    delegation = scored.session.delegation_by_child.get(run.id)
    scores = scored.scores.get(run.id, {})
    return present(
        id=run.id,
        name=plain(run.name, 80),
        path=plain(run.path, 200),
        parent=run.parent_id,
        depth=run.depth,
        status=run.status.value,
        statusReason=run.status_reason,
        kind=delegation and delegation.kind.value,
        tokens=total_tokens(run.usage),
        scored=any(score.value is not None for score in scores.values()),
    )


def _finding(scored: ScoredSession, steps: Steps, finding: Finding) -> Json:
    panel = "window" if finding.rule in _WINDOW_RULES else "handoff"
    return {
        "id": finding.id,
        "rule": finding.rule,
        "severity": finding.severity.value,
        "run": finding.agent_id,
        "message": finding.message,
        "help": finding.help,
        "causedBy": finding.caused_by,
        "panel": panel,
        "step": _landing(scored, steps, finding, panel),
        "evidence": [
            {"step": item.span_id, "label": item.label, "quote": item.quote}
            for item in finding.evidence
        ],
    }


def _landing(scored: ScoredSession, steps: Steps, finding: Finding, panel: str) -> str:
    """The step that shows a finding best. It is always one of the agent at fault."""
    run_id = finding.agent_id
    anchor = steps.get(finding.span_id)
    start = steps.of_run(run_id)
    ending = ending_id(run_id) if ending_id(run_id) in steps.position else start
    if anchor is None or anchor.run_id != run_id or anchor.id == run_id:
        return ending if panel == "handoff" else start
    delegation = scored.session.delegation_by_child.get(run_id)
    is_about_the_handoff = panel == "handoff" and finding.rule != "budget-overrun"
    if is_about_the_handoff and delegation and anchor.id == delegation.produced_span_id:
        return ending
    return anchor.id
