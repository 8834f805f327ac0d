"""Score one session."""

from __future__ import annotations

from contextlib import nullcontext

from handspan_collector.model.results import ScoredSession
from handspan_collector.model.session import Session
from handspan_evals.rules.context import Context
from handspan_evals.rules.plugins import prints_to_stderr
from handspan_evals.scoring.causes import absorb, in_order_of_cause
from handspan_evals.scoring.economy import economy_of
from handspan_evals.scoring.judging import TASK_COMPLETION, add_judge
from handspan_evals.scoring.other_scores import add_custom_scores, add_imported_scores
from handspan_evals.scoring.policies import policies_of
from handspan_evals.scoring.running import run_rules
from handspan_evals.scoring.scores import built_in_scores
from handspan_evals.settings import Settings


def score_session(session: Session, settings: Settings) -> ScoredSession:
    """Run every rule and scorer. One that raises is listed in `crashes`, and the rest still run."""
    with prints_to_stderr() if settings.catalog.has_plugins else nullcontext():
        return _score(Context(session, settings, policies_of(session, settings)))


def _score(context: Context) -> ScoredSession:
    session, settings = context.session, context.settings
    outcome = run_rules(context)
    task_scores = {}
    if settings.judge and session.settled:
        task_scores = add_judge(context, settings.judge, outcome)
    findings, stands_for = absorb(outcome.findings)

    scores = built_in_scores(context, outcome, stands_for)
    for run_id, score in task_scores.items():
        scores[run_id][TASK_COMPLETION] = score
    scorer_crashes = add_custom_scores(context, scores)
    reserved = {*settings.catalog.scorers, *([TASK_COMPLETION] if settings.judge else [])}
    add_imported_scores(session, scores, reserved)
    return ScoredSession(
        session=session,
        findings=in_order_of_cause(findings, session),
        scores=scores,
        economy={run.id: economy_of(run, delegation) for run, delegation in context.delegations()},
        policies=context.policies,
        crashes=(*outcome.crashes, *scorer_crashes),
        scored_by=settings.version,
    )
