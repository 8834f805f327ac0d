"""Two versions of an application, aligned by agent path and by task."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from handspan_collector.model.rows import Selection
from handspan_evals.views.agents import SCORES, Runs, agent_figures, load_runs, rule_counts
from handspan_evals.views.frames import join
from handspan_evals.views.noise import Contrast, Noise

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

_SIDES = ("_a", "_b")
_RUN = ["trace_id", "agent_id"]
_TASK = ["project", "case_id"]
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
    """A column that both versions have ends in `_a` or `_b`. Unknown values are missing.

    `noise` judges each `change`, and for agents `NAME_noise` judges the column `NAME`.
    """

    sessions: tuple[int, int]
    faulty: tuple[int, int]  # sessions with an error or a warning
    faulty_noise: Noise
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
    agents = join(ours, theirs, on=["agent_path"], how="outer", suffixes=_SIDES)
    agents = agents.sort_values("agent_path")
    rules, tasks = _rules(runs, agents), _tasks(sessions)

    marked = [_with_faults(each) for each in runs]
    figures = {
        f"{name}_noise": Contrast.of_means(agents[["agent_path"]], marked, name)
        for name in (*SCORES, "tokens", "faulty_share")
    }
    fired = [_with_rules(each, rules) for each in runs]
    by_rule = Contrast.of_means(rules[["agent_path", "rule"]], fired, "fired")
    by_task = Contrast.of_means(tasks[_TASK], sessions, "faulty")
    overall = Contrast.of_means(
        pd.DataFrame({"all": [True]}), [frame.assign(all=True) for frame in sessions], "faulty"
    )
    tests = sum(each.tests for each in (overall, by_rule, by_task, *figures.values()))
    tasks = tasks.assign(noise=by_task.verdicts(tests))
    return VersionComparison(
        sessions=(len(sessions[0]), len(sessions[1])),
        faulty=(int(sessions[0]["faulty"].sum()), int(sessions[1]["faulty"].sum())),
        faulty_noise=overall.verdicts(tests)[0],
        agents=agents.assign(**{name: each.verdicts(tests) for name, each in figures.items()}),
        rules=_surest_first(rules.assign(noise=by_rule.verdicts(tests))),
        tasks=_surest_first(tasks[tasks["change"] != 0]),
    )


def _with_faults(data: Runs) -> pd.DataFrame:
    faulty = data.findings[_RUN].drop_duplicates()
    runs = join(data.runs, faulty, on=_RUN, how="left", indicator=True)
    return runs.assign(faulty_share=runs["_merge"] == "both")


def _with_rules(data: Runs, rules: pd.DataFrame) -> pd.DataFrame:
    """A row for each run and each rule that fired on its agent in either version."""
    runs = join(data.runs[[*_RUN, "agent_path"]], rules[["agent_path", "rule"]], on=["agent_path"])
    fired = data.findings[[*_RUN, "rule"]].drop_duplicates()
    runs = join(runs, fired, on=[*_RUN, "rule"], how="left", indicator=True)
    return runs.assign(fired=runs["_merge"] == "both")


def _surest_first(changes: pd.DataFrame) -> pd.DataFrame:
    """A swing of 100 points over one run must not bury a real change."""
    largest = changes.sort_values("change", key=abs, ascending=False)
    return largest.sort_values("noise", key=lambda noise: noise != Noise.BEYOND, kind="stable")


def _rules(runs: list[Runs], agents: pd.DataFrame) -> pd.DataFrame:
    ours, theirs = (rule_counts(each, "agent_path") for each in runs)
    rules = join(ours, theirs, on=["agent_path", "rule"], how="outer", suffixes=_SIDES)
    rules = join(rules, agents[["agent_path", "runs_a", "runs_b"]], on=["agent_path"])
    for side in _SIDES:
        rules[f"rule_runs{side}"] = rules[f"rule_runs{side}"].fillna(0)
        rules[f"rate{side}"] = rules[f"rule_runs{side}"] / rules[f"runs{side}"]
    rules["severity"] = rules["severity_a"].combine_first(rules["severity_b"])
    rules["change"] = rules["rate_a"] - rules["rate_b"]
    return rules


def _tasks(sessions: list[pd.DataFrame]) -> pd.DataFrame:
    """Each task is shown by a faulty run in the version that is worse, and a clean one if any."""
    sides = []
    for frame in sessions:
        groups = frame.sort_values(["faulty", "started_at"]).groupby(_TASK)
        sides.append(
            groups.agg(
                task=("task", "first"),
                runs=("faulty", "size"),
                rate=("faulty", "mean"),
                best=("trace_id", "first"),
                worst=("trace_id", "last"),
            ).reset_index()
        )
    tasks = join(sides[0], sides[1], on=_TASK, suffixes=_SIDES)
    tasks["change"] = tasks["rate_a"] - tasks["rate_b"]
    a_is_worse = tasks["change"] > 0
    tasks["bad_run"] = tasks["worst_a"].where(a_is_worse, tasks["worst_b"])
    tasks["good_run"] = tasks["best_b"].where(a_is_worse, tasks["best_a"])
    return tasks
