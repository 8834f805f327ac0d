"""Two versions of an application, aligned by agent path and by task."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from handspan_collector.model.rows import Selection
from handspan_evals.views.agents import Runs, agent_figures, load_runs, rule_counts

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

_SIDES = ("_a", "_b")
_SESSION_COLUMNS = [
    "trace_id",
    "project",
    "case_id",
    "task",
    "started_at",
    "errors",
    "warnings",
]


@dataclass(frozen=True, slots=True)
class VersionComparison:
    """A column that both versions have ends in `_a` or `_b`. Unknown values are missing."""

    sessions: tuple[int, int]
    faulty: tuple[int, int]  # sessions with an error or a warning
    agents: pd.DataFrame  # `agent_figures` by path
    rules: pd.DataFrame  # by path and rule: the `rate` among the agent's runs, and its `change`
    tasks: pd.DataFrame  # those that both ran and that fare differently, with a run of each


def compare_versions(store: Store, selection: Selection, a: str, b: str) -> VersionComparison:
    selections = [replace(selection, version=version) for version in (a, b)]
    runs = [load_runs(store, each) for each in selections]
    sessions = [
        store.table("sessions", s, columns=_SESSION_COLUMNS).to_pandas() for s in selections
    ]
    for frame in sessions:
        frame["faulty"] = frame["errors"] + frame["warnings"] > 0
    ours, theirs = (agent_figures(each, "agent_path") for each in runs)
    agents = ours.merge(theirs, on="agent_path", how="outer", suffixes=_SIDES)
    return VersionComparison(
        sessions=(len(sessions[0]), len(sessions[1])),
        faulty=(int(sessions[0]["faulty"].sum()), int(sessions[1]["faulty"].sum())),
        agents=agents.sort_values("agent_path"),
        rules=_rules(runs, agents),
        tasks=_tasks(sessions),
    )


def _rules(runs: list[Runs], agents: pd.DataFrame) -> pd.DataFrame:
    ours, theirs = (rule_counts(each, "agent_path") for each in runs)
    rules = ours.merge(theirs, on=["agent_path", "rule"], how="outer", suffixes=_SIDES)
    rules = rules.merge(agents[["agent_path", "runs_a", "runs_b"]], on="agent_path")
    for side in _SIDES:
        rules[f"rule_runs{side}"] = rules[f"rule_runs{side}"].fillna(0)
        rules[f"rate{side}"] = rules[f"rule_runs{side}"] / rules[f"runs{side}"]
    rules["severity"] = rules["severity_a"].combine_first(rules["severity_b"])
    rules["change"] = rules["rate_a"] - rules["rate_b"]
    return rules.sort_values("change", key=abs, ascending=False)


def _tasks(sessions: list[pd.DataFrame]) -> pd.DataFrame:
    """Each task is shown by a faulty run in the version that is worse, and a clean one if any."""
    task = ["project", "case_id"]
    sides = []
    for frame in sessions:
        groups = frame.sort_values(["faulty", "started_at"]).groupby(task)
        sides.append(
            groups.agg(
                task=("task", "first"),
                runs=("faulty", "size"),
                rate=("faulty", "mean"),
                best=("trace_id", "first"),
                worst=("trace_id", "last"),
            ).reset_index()
        )
    tasks = sides[0].merge(sides[1], on=task, suffixes=_SIDES)
    tasks["change"] = tasks["rate_a"] - tasks["rate_b"]
    a_is_worse = tasks["change"] > 0
    tasks["bad_run"] = tasks["worst_a"].where(a_is_worse, tasks["worst_b"])
    tasks["good_run"] = tasks["best_b"].where(a_is_worse, tasks["best_a"])
    return tasks[tasks["change"] != 0].sort_values("change", key=abs, ascending=False)
