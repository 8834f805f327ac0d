"""Two versions side by side: each agent's figures, each rule's rate, and the tasks that moved."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from handspan_collector import display
from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, filters, links, ui
from handspan_dashboard.pickers import pick
from handspan_dashboard.tables import Column, table
from handspan_evals.views.agents import SCORES
from handspan_evals.views.compare_versions import VersionComparison, compare_versions

_MAX_ROWS = 30
_NOTABLE = 0.05


def render() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        pickers = st.container(horizontal=True)
        selection = filters.filter_bar(("project", "service", "environment"), stretch=False)
    versions = _versions(selection)
    if len(versions) < 2:
        ui.empty(
            "Comparing takes two versions",
            "A session's version is the service.version of its OpenTelemetry resource.",
        )
        return
    a = _chosen("version", list(versions))
    b = _chosen(
        "against", sorted(versions, key=lambda other: (other == a, other not in versions[a]))
    )
    options = {version: version for version in versions}
    with pickers:
        pick("This version", options, parameter="version", chosen=a, resets="against")
        pick("Against", options, parameter="against", chosen=b)
    _draw(compare_versions(backend.store(), selection, a, b), a, b)


def _versions(selection: Selection) -> dict[str, set[str]]:
    """The newest first, each with the versions that share a service with it."""
    columns = ["version", "service", "started_at"]
    rows = backend.store().table("sessions", selection, columns=columns).to_pandas()
    firsts = rows.sort_values("started_at").dropna(subset="version").drop_duplicates("version")
    services = dict(zip(firsts["version"][::-1], firsts["service"][::-1], strict=True))
    return {v: {w for w in services if services[w] == services[v]} for v in services}


def _chosen(parameter: str, versions: list[str]) -> str:
    linked = st.query_params.get(parameter)
    return linked if linked is not None and linked in versions else versions[0]


def _draw(compared: VersionComparison, a: str, b: str) -> None:
    a_name, b_name = display.plain(a, 24), display.plain(b, 24)
    ui.figures(
        [
            ui.Figure(
                f"Sessions with findings in {name}",
                display.percent(faulty / sessions),
                f"{faulty:,} of {display.plural(sessions, 'session')}",
            )
            for name, faulty, sessions in zip(
                (a_name, b_name), compared.faulty, compared.sessions, strict=True
            )
        ]
    )
    ui.section("Agents", f"Means in {a_name}, with the change from {b_name} below each.")
    _agents(compared.agents, a_name, b_name)
    rates = [
        Column("rate_a", a_name, "number", display.percent, note="count_a", width="140px"),
        Column("rate_b", b_name, "number", display.percent, note="count_b", width="140px"),
        Column("change", "Change", "number", _points, tone="tone", width="140px"),
    ]
    if not compared.rules.empty:
        ui.section(
            "Findings",
            "The share of an agent's runs. With few runs, it is noisy.",
        )
        table(
            _with_counts(compared.rules),
            [Column("rule", "Rule", "finding", note="agent_path", tone="severity"), *rates],
            key="rules",
            link=lambda row: links.sessions(rule=row["rule"], version=a if row["rate_a"] else b),
        )
    if not compared.tasks.empty:
        ui.section("Tasks that fare differently", "Each opens a faulty run against a better one.")
        table(
            _with_counts(compared.tasks),
            [Column("task_a", "Task"), *rates],
            key="tasks",
            link=lambda row: links.compare(row["bad_run"], row["good_run"]),
        )


def _agents(agents: pd.DataFrame, a: str, b: str) -> None:
    def change(name: str, write: Callable[[float], str]) -> list[str]:
        moves = agents[f"{name}_a"] - agents[f"{name}_b"]
        return ["" if pd.isna(move) else write(move) for move in moves]

    counts = agents[["runs_a", "runs_b"]].fillna(0).astype(int).to_numpy()
    frame = agents.assign(
        runs=[
            f"{display.plural(ours, 'run')} in {a}, {theirs:,} in {b}" for ours, theirs in counts
        ],
        tokens_change=change("tokens", partial(_signed, digits=0)),
        faulty_change=change("faulty_share", _points),
        **{f"{name}_change": change(name, partial(_signed, digits=2)) for name in SCORES},
    )
    columns = [
        Column("agent_path", "Agent path", note="runs"),
        *(Column(f"{n}_a", n.capitalize(), "score", note=f"{n}_change") for n in SCORES),
        Column("tokens_a", "Tokens a run", "number", note="tokens_change", width="140px"),
        Column(
            "faulty_share_a",
            "With findings",
            "number",
            display.percent,
            "faulty_change",
            width="140px",
        ),
    ]
    table(frame, columns, key="paths")


def _with_counts(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.head(_MAX_ROWS)

    def counts(side: str) -> list[str]:
        pairs = zip(frame[f"rate_{side}"], frame[f"runs_{side}"], strict=True)
        return ["" if pd.isna(n) else f"{rate * n:,.0f} of {n:,.0f} runs" for rate, n in pairs]

    tones = [
        ("error" if move > 0 else "good") if abs(move) >= _NOTABLE else "muted"
        for move in frame["change"]
    ]
    return frame.assign(count_a=counts("a"), count_b=counts("b"), tone=tones)


def _points(change: float) -> str:
    return _signed(change * 100, 0, " pp")


def _signed(change: float, digits: int, unit: str = "") -> str:
    if not round(change, digits):
        return "no change"
    return f"{change:+,.{digits}f}{unit}".replace("-", "−")
