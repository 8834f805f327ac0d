"""A run's scores with their parts, and its spending step by step."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate

from handspan_collector.model.results import ScoredSession, ScorePart
from handspan_collector.model.session import AgentRun
from handspan_dashboard.replay.outline import total_tokens
from handspan_dashboard.replay.steps import Steps
from handspan_dashboard.replay.texts import Json, present


def scores(scored: ScoredSession, run: AgentRun, steps: Steps) -> Json:
    return {
        name: present(
            value=score.value,
            reason=score.reason,
            parts=[_part(part, run, steps) for part in score.parts],
        )
        for name, score in scored.scores.get(run.id, {}).items()
    }


def _part(part: ScorePart, run: AgentRun, steps: Steps) -> Json:
    return present(
        name=part.name,
        value=part.value,
        detail=part.detail,
        used=part.used,
        limit=part.limit,
        step=part.span_id,
        progress=part.limit is not None and _progress(part.name, run, steps),
    )


def _progress(limit: str, run: AgentRun, steps: Steps) -> list[tuple[str, float]]:
    """How much of a limit was used after each step that counts toward it."""
    calls = run.model_calls
    ids = [call.span_id for call in calls]
    used: Iterable[float]
    match limit:
        case "tokens":
            used = accumulate(total_tokens(call.usage) or 0 for call in calls)
        case "window_tokens":
            used = accumulate((call.usage.input_tokens or 0 for call in calls), max)
        case "cost_usd":
            used = accumulate(call.usage.cost_usd or 0 for call in calls)
        case "seconds":
            used = ((call.end_ns - run.start_ns) / 1e9 for call in calls)
        case "iterations":
            used = range(1, len(calls) + 1)
        case "tool_calls":
            ids = [steps.of_tool(call) for call in run.tool_calls]
            used = range(1, len(ids) + 1)
        case _:
            return []
    return list(zip(ids, used, strict=True))
