"""Two versions side by side: each agent's figures, each rule's rate, and the tasks that moved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from handspan_collector import display
from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, filters, links, ui
from handspan_dashboard.pickers import pick
from handspan_dashboard.tables import Column, table
from handspan_evals.review.statistics import FEWEST_FOR_TEST
from handspan_evals.views.agents import SCORES
from handspan_evals.views.compare_versions import VersionComparison, compare_versions
from handspan_evals.views.noise import Noise

_MAX_ROWS = 30
_SAME = "no change"
_METHOD = (
    "Only a change beyond noise is coloured. The test counts each session once, takes "
    f"{FEWEST_FOR_TEST} in each version, and allows for every comparison on this page."
)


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
    _overall(compared, a_name, b_name)
    ui.section("Agents", f"Means in {a_name}, with the change from {b_name} below each.")
    _agents(compared.agents, a_name, b_name)
    rates = [
        Column("rate_a", a_name, "number", display.percent, note="count_a", width="140px"),
        Column("rate_b", b_name, "number", display.percent, note="count_b", width="140px"),
        Column("change", "Change", "number", _points, note="noise", tone="tone", width="140px"),
    ]
    if not compared.rules.empty:
        ui.section("Findings", "The share of an agent's runs.")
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
    ui.text(_METHOD, "muted")


def _overall(compared: VersionComparison, a: str, b: str) -> None:
    counts = list(zip(compared.faulty, compared.sessions, strict=True))
    shares = [faulty / sessions for faulty, sessions in counts]
    sides = [
        ui.Figure(
            f"Sessions with findings in {name}",
            display.percent(share),
            f"{faulty:,} of {display.plural(sessions, 'session')}",
        )
        for name, share, (faulty, sessions) in zip((a, b), shares, counts, strict=True)
    ]
    move, noise = shares[0] - shares[1], compared.faulty_noise
    ui.figures([*sides, ui.Figure("Change", _points(move), noise.value, _tone(move, noise))])


def _agents(agents: pd.DataFrame, a: str, b: str) -> None:
    counts = agents[["runs_a", "runs_b"]].fillna(0).astype(int).to_numpy()
    frame = agents.assign(
        runs=[f"{display.plural(ours, 'run')} in {a}, {theirs:,} in {b}" for ours, theirs in counts]
    )

    def noted(column: Column, write: Callable[[float], str], worse: int = 1) -> Column:
        """`worse` is the sign of a change for the worse."""
        name = column.name
        moves = agents[f"{name}_a"] - agents[f"{name}_b"]
        pairs = list(zip(moves, agents[f"{name}_noise"], strict=True))
        frame[f"{name}_change"] = [
            "" if pd.isna(move) else _judged(write(move), noise) for move, noise in pairs
        ]
        frame[f"{name}_tone"] = [_tone(move * worse, noise) for move, noise in pairs]
        return replace(
            column, name=f"{name}_a", note=f"{name}_change", note_tone=f"{name}_tone", width="168px"
        )

    columns = [
        Column("agent_path", "Agent path", note="runs"),
        *(
            noted(Column(n, n.capitalize(), "score"), partial(_signed, digits=2), -1)
            for n in SCORES
        ),
        noted(Column("tokens", "Tokens a run", "number"), partial(_signed, digits=0)),
        noted(Column("faulty_share", "With findings", "number", display.percent), _points),
    ]
    table(frame, columns, key="paths")


def _with_counts(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.head(_MAX_ROWS)

    def counts(side: str) -> list[str]:
        pairs = zip(frame[f"rate_{side}"], frame[f"runs_{side}"], strict=True)
        return [
            "" if pd.isna(n) else f"{rate * n:,.0f} of {display.plural(int(n), 'run')}"
            for rate, n in pairs
        ]

    tones = [_tone(*pair) for pair in zip(frame["change"], frame["noise"], strict=True)]
    return frame.assign(count_a=counts("a"), count_b=counts("b"), tone=tones)


def _tone(harm: float, noise: str) -> ui.Tone:
    if noise != Noise.BEYOND:
        return "muted"
    return "error" if harm > 0 else "good"


def _judged(change: str, noise: str) -> str:
    return change if change == _SAME else f"{change}, {noise}"


def _points(change: float) -> str:
    return _signed(change * 100, 0, " pp")


def _signed(change: float, digits: int, unit: str = "") -> str:
    if not round(change, digits):
        return _SAME
    return f"{change:+,.{digits}f}{unit}".replace("-", "−")
