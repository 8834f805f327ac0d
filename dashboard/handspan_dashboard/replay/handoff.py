"""One run for the Handoff panel: what went down, what it saw, and what came up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container

from handspan import conventions
from handspan_collector.display import plain
from handspan_collector.model.messages import Origin
from handspan_collector.model.results import Economy, ScoredSession
from handspan_collector.model.session import AgentRun, RunStatus, Session
from handspan_dashboard.replay.steps import Steps
from handspan_dashboard.replay.texts import Json, Texts, browser_length, present
from handspan_evals.evidence import SessionEvidence
from handspan_evals.evidence.results import Claim
from handspan_evals.views.handoffs import cut_range, reached_answer

_UNFINISHED = (RunStatus.RUNNING, RunStatus.CUT_OFF)


def brief(scored: ScoredSession, evidence: SessionEvidence, run: AgentRun, texts: Texts) -> Json:
    delegation = scored.session.delegation_by_child.get(run.id)
    policy = scored.policies.get(run.id, run.policy)
    first = run.model_calls[0] if run.model_calls else None
    inherited = None
    if delegation and first and first.window is not None:
        sizes = [message.tokens for message in first.window if message.origin is Origin.INHERITED]
        inherited = {"messages": len(sizes), "tokens": round(sum(sizes) * first.token_scale)}
    return present(
        text=texts.ref(delegation.brief if delegation else run.task),
        context=delegation and delegation.context,
        declaredContext=policy.context,
        inherited=inherited,
        scope=policy.scope,
        constraints=[
            {"text": constraint.text, "passed": constraint.passed}
            for constraint in evidence.of(run.id).constraints
        ],
    )


def seen(evidence: SessionEvidence, run: AgentRun, steps: Steps, texts: Texts) -> list[Json]:
    """Each tool call, with its failure and its key findings."""
    facts = evidence.of(run.id)
    failures = {id(failure.call): failure for failure in facts.failures}
    unplaced = defaultdict(list)
    for finding in facts.key_findings:
        unplaced[finding.source.span_id].append(finding)
    calls = []
    for call in run.tool_calls:
        if call.is_final_answer:
            continue
        failure = failures.get(id(call))
        result = call.result or call.error
        nearby = [f for span_id in (call.span_id, *call.child_ids) for f in unplaced[span_id]]
        calls.append(
            present(
                step=steps.of_tool(call),
                name=call.name,
                arguments=texts.ref(call.arguments),
                result=texts.ref(result),
                children=call.child_ids,
                pending=call.is_pending,
                failed=call.failed or failure is not None,
                outcome=failure and failure.outcome.value,
                failure=failure and failure.quote,
                findings=[
                    {"quote": finding.source.quote, "kept": finding.kept}
                    for finding in nearby
                    # Calls without spans of their own share the id of the call that asked.
                    if call.span_id == steps.of_tool(call) or finding.source.quote in (result or "")
                ],
            )
        )
    return calls


def unreturned(session: Session, run: AgentRun, arrived: Container[str]) -> list[Json]:
    """What an unfinished run was waiting for. A span is sent as it ends, an event as it begins."""
    if run.status not in _UNFINISHED:
        return []
    tools = [
        {"name": plain(str(event.attributes.get("gen_ai.tool.name", "a tool")), 80)}
        for event in session.events
        if event.run_id == run.id
        and event.name == conventions.TOOL_CALL
        and (span_id := event.attributes.get(conventions.TOOL_SPAN_ID))
        and str(span_id) not in arrived
    ]
    listed = {id for call in run.tool_calls for id in call.child_ids}
    children = [
        {"name": plain(child.name, 80), "child": child.id}
        for child in session.runs
        if child.parent_id == run.id and child.status in _UNFINISHED and child.id not in listed
    ]
    return [*tools, *children]


def result(scored: ScoredSession, evidence: SessionEvidence, run: AgentRun, texts: Texts) -> Json:
    delegation = scored.session.delegation_by_child.get(run.id)
    economy = scored.economy.get(run.id, Economy())
    facts = evidence.of(run.id)
    produced = facts.handoff if facts.handoff is not None else run.output
    cut = delegation and produced == delegation.produced and cut_range(scored, delegation)
    return present(
        produced=texts.ref(produced),
        received=delegation and texts.ref(delegation.received),
        receivedAt=delegation and delegation.received_span_id,
        delivery=delegation and delegation.delivery.value,
        unchanged=delegation and produced is not None and produced == delegation.received,
        capped=delegation and delegation.is_capped,
        reportedStatus=delegation and delegation.reported_status,
        cut=produced and cut and [browser_length(produced[:offset]) for offset in cut],
        claims=[_claim(scored, run, claim, produced or "") for claim in facts.claims],
        successClaims=list({f.success_claim: 0 for f in facts.failures if f.success_claim}),
        seenTokens=economy.tokens_seen,
        handedUpTokens=economy.tokens_handed_up,
        compression=economy.compression,
    )


def _claim(scored: ScoredSession, run: AgentRun, claim: Claim, handoff: str) -> Json:
    start = claim.start if handoff.isascii() else browser_length(handoff[: claim.start])
    source = claim.source
    return present(
        text=claim.text,
        start=start,
        end=start + browser_length(claim.text),
        verdict=claim.verdict.value,
        note=claim.note,
        source=source and {"step": source.span_id, "label": source.label, "quote": source.quote},
        reachedAnswer=claim.fails and run.depth > 0 and reached_answer(scored.session, claim.text),
    )
