"""Make a session's flat rows directly, for the gate and the review, which read nothing else.

summary(7, Run("reader", handoff=0.5, rules=["hidden-failure"]), Run("writer"), version="2")
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b

from handspan_collector.model.raw import Batch, Span
from handspan_collector.model.rows import AgentRunRow, FindingRow, ScoreRow, SessionRow, Summary
from handspan_collector.store.interface import Progress, Shard

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
ERRORS = ("hidden-failure", "budget-overrun", "contract-violation")


@dataclass
class Run:
    agent: str = "reader"
    handoff: float | None = 1.0
    budget: float | None = None
    contract: float | None = None
    custom: dict = field(default_factory=dict)
    rules: list = field(default_factory=list)
    subject: str = ""
    message: str = "it went wrong"
    tokens: int | None = 1000
    cost: float | None = 0.01
    seconds: float = 2.0
    budget_use: float | None = None
    model: str = "small"
    unreliable: str | None = None  # the name of a score
    delegated: bool = True


def lead(**fields):
    return Run(**{"agent": "lead", "handoff": None, "delegated": False} | fields)


def digest(text, length=16):
    return blake2b(str(text).encode()).hexdigest()[:length]


def summary(number, *runs, at=MONDAY, case="case", service="shop", version="1", **session):
    """A lead is added unless one of the runs is not delegated."""
    runs = runs if any(not run.delegated for run in runs) else (lead(), *runs)
    trace = digest(number, 32)
    shared = {"session_id": f"session-{number}", "trace_id": trace, "started_at": at}
    shared |= {"service": service, "environment": None, "version": version}
    shared["project"] = session.pop("project", "default")
    agent_runs, scores, findings = [], [], []
    for position, run in enumerate(runs):
        path = f"lead/{run.agent}" if run.delegated else run.agent
        own = shared | {"agent_id": f"{position:016x}", "agent": run.agent, "agent_path": path}
        agent_runs.append(_run_row(run, own))
        scores += _score_rows(run, own)
        findings += [
            _finding_row(run, rule, own, len(findings) + n) for n, rule in enumerate(run.rules)
        ]
    fields = {
        "trace_ids": (trace,),
        "case_id": case,
        "task": f"Task {number}",
        "seconds": sum(run.seconds for run in runs),
        "settled": True,
        "spans": 1,
        "agents": tuple(dict.fromkeys(run.agent for run in runs)),
        "delegations": sum(run.delegated for run in runs),
        "llm_calls": len(runs),
        "input_tokens": _sum(run.tokens for run in runs),
        "output_tokens": 0,
        "cost_usd": _sum(run.cost for run in runs),
        "rules": tuple(dict.fromkeys(finding.rule for finding in findings)),
        "crashes": (),
        "scored_by": "v1",
        **dict.fromkeys(("errors", "warnings", "notes", "gaps"), 0),
        **dict.fromkeys(("handoff", "budget", "contract")),
        **dict.fromkeys(("worst_rule", "worst_severity", "worst_message")),
    }
    row = SessionRow(**shared, **fields | session)
    return Summary(session=row, agent_runs=agent_runs, scores=scores, findings=findings)


def save(store, summaries):
    """Store rows as scoring would, each over a trace of one span."""
    traces = [item.session.trace_id for item in summaries]
    store.write(Batch([Span(trace, "1" * 16, None, "root", 1, 2) for trace in traces]))
    due = store.pending(len(traces), 0, Shard())
    done = [Progress(trace_id=t.trace_id, revision=t.revision, settled=True) for t in due]
    store.save(summaries, done)


def _sum(values):
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _run_row(run, own):
    return AgentRunRow(
        **own,
        parent_id="0" * 16 if run.delegated else None,
        depth=int(run.delegated),
        delegated=run.delegated,
        model=run.model,
        status="completed",
        context=None,
        seconds=run.seconds,
        llm_calls=1,
        tool_calls=0,
        input_tokens=run.tokens,
        output_tokens=0,
        peak_window_tokens=run.tokens,
        cost_usd=run.cost,
        has_contract=run.contract is not None,
        budget_use=run.budget_use,
        tokens_seen=run.tokens if run.delegated else None,
        tokens_handed_up=100 if run.delegated else None,
        tool_definition_share=None,
    )


def _score_rows(run, own):
    values = {"handoff": run.handoff, "budget": run.budget, "contract": run.contract} | run.custom
    return [
        ScoreRow(
            **own,
            delegated=run.delegated,
            model=run.model,
            name=name,
            value=value,
            reason=f"it has no {name}" if value is None else None,
            unreliable=name == run.unreliable,
        )
        for name, value in values.items()
        if run.delegated or value is not None
    ]


def _finding_row(run, rule, own, position):
    return FindingRow(
        **own,
        id=digest((own["trace_id"], own["agent_id"], rule)),
        fingerprint=digest((own["project"], rule, own["agent_path"], run.subject)),
        position=position,
        rule=rule,
        severity="error" if rule in ERRORS else "warning",
        tier="default",
        span_id=own["agent_id"],
        subject=run.subject,
        message=f"{run.agent}: {run.message}",
        evidence=json.dumps([{"span_id": own["agent_id"], "quote": run.message, "label": "tool"}]),
        help="mend it",
    )
