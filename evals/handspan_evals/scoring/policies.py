"""The policy that each run is held to."""

from __future__ import annotations

from dataclasses import replace

from handspan.policy import Limits, Policy
from handspan_collector.model.session import Session
from handspan_evals.settings import Settings
from handspan_evals.settings.agents import policy_for

_NONE = Policy()


def policies_of(session: Session, settings: Settings) -> dict[str, Policy]:
    """By run id: the stricter of its span's and the settings'. `[limits]` go to each root."""
    from_file: dict[tuple[str, str], Policy] = {}
    policies = {}
    for run in session.runs:
        key = run.name, run.path
        if key not in from_file:
            delegated = run.parent_id is not None
            policy = _NONE
            if settings.agents:
                policy = policy_for(settings.agents, *key, delegated=delegated)
            if not delegated and settings.limits != Limits():
                policy = replace(policy, limits=settings.limits)
            from_file[key] = policy
        policy = from_file[key]
        policies[run.id] = run.policy if policy is _NONE else run.policy.stricter(policy)
    return policies
