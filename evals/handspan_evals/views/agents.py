"""The figures of each agent over many sessions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from handspan_collector.model.results import BUILT_IN_SCORES, Severity
from handspan_collector.model.rows import Selection

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

SCORES = list(BUILT_IN_SCORES)

_RUN = ["trace_id", "agent_id"]
_MEASURES = [
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "budget_use",
    "tokens_seen",
    "tokens_handed_up",
]
_RUN_COLUMNS = [*_RUN, "agent", "agent_path", "started_at", "version", *_MEASURES]
_FINDING_COLUMNS = [*_RUN, "agent", "agent_path", "id", "position", "rule", "severity", "message"]
_RANKS = {severity.value: rank for rank, severity in enumerate(Severity)}


@dataclass(frozen=True, slots=True)
class Runs:
    """`runs` has a row for each agent run, with its scores. `findings` leaves out notes."""

    runs: pd.DataFrame
    findings: pd.DataFrame

    def of_agent(self, name: str) -> Runs:
        return Runs(*(frame[frame["agent"] == name] for frame in (self.runs, self.findings)))


def load_runs(store: Store, selection: Selection) -> Runs:
    runs = store.table("agent_runs", selection, columns=_RUN_COLUMNS).to_pandas()
    scores = store.table("scores", selection, columns=[*_RUN, "name", "value"]).to_pandas()
    findings = store.table("findings", selection, columns=_FINDING_COLUMNS).to_pandas()
    findings = findings[findings["severity"] != Severity.NOTE.value]
    findings = findings.assign(rank=findings["severity"].map(_RANKS))
    for name in SCORES:
        values = scores.loc[scores["name"] == name, [*_RUN, "value"]].drop_duplicates(_RUN)
        runs = runs.merge(values.rename(columns={"value": name}), on=_RUN, how="left")
    runs = runs.astype(dict.fromkeys([*_MEASURES, *SCORES], "float64"))
    runs["tokens"] = runs[["input_tokens", "output_tokens"]].sum(axis=1, min_count=1)
    return Runs(runs, findings)


def agent_figures(data: Runs, by: str = "agent") -> pd.DataFrame:
    """A row for each agent name or path, the weakest first. Means leave out what is unknown."""
    runs = data.runs
    measured = runs.dropna(subset=["tokens_seen", "tokens_handed_up"])
    kept_out = (measured["tokens_seen"] - measured["tokens_handed_up"]).clip(lower=0)
    groups = runs.groupby(by)
    figures = groups[[*SCORES, "budget_use", "tokens"]].mean()
    figures["runs"] = groups.size()
    figures["total_tokens"] = groups["tokens"].sum(min_count=1)
    figures["cost_usd"] = groups["cost_usd"].sum(min_count=1)
    figures["overruns"] = (runs["budget_use"] > 1).groupby(runs[by]).sum()
    figures["kept_out"] = kept_out.groupby(measured[by]).sum()
    figures["kept_out_share"] = figures["kept_out"] / measured.groupby(by)["tokens_seen"].sum()
    faulty = data.findings.drop_duplicates(_RUN).groupby(by).size()
    figures["faulty"] = faulty.reindex(figures.index, fill_value=0)
    usual = rule_counts(data, by).drop_duplicates(by).set_index(by)
    figures = figures.join(usual[["rule", "severity", "rule_runs"]])
    figures["faulty_share"] = figures["faulty"] / figures["runs"]
    return figures.reset_index().sort_values(["faulty", "total_tokens"], ascending=False)


def rule_counts(data: Runs, by: str = "agent") -> pd.DataFrame:
    """In how many runs of each agent each rule fired, the most usual first."""
    findings = data.findings.sort_values("rank").drop_duplicates([*_RUN, "rule"])
    counts = findings.groupby([by, "rule"], as_index=False).agg(
        rule_runs=("id", "size"),
        severity=("severity", "first"),
        rank=("rank", "first"),
        position=("position", "mean"),
    )
    return counts.sort_values(["rule_runs", "rank", "position"], ascending=[False, True, True])


def worst_runs(data: Runs, limit: int = 10) -> pd.DataFrame:
    """Runs with a finding or a score below 1, each with its worst finding; the worst first."""
    worst = data.findings.sort_values(["rank", "position"]).drop_duplicates(_RUN)
    runs = data.runs.merge(worst.drop(columns=["agent", "agent_path"]), on=_RUN, how="left")
    runs["lowest"] = runs[SCORES].min(axis=1)
    runs = runs[runs["rule"].notna() | (runs["lowest"] < 1)]
    order = ["rank", "lowest", "started_at"]
    return runs.sort_values(order, ascending=[True, True, False]).head(limit)
