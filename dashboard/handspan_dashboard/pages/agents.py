"""Agents: which role is weak or costly?"""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
import streamlit as st

from handspan_collector import display
from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, filters, links, ui
from handspan_dashboard.pages import agent
from handspan_dashboard.tables import Column, Record, table
from handspan_evals.views.agents import (
    SCORES,
    agent_figures,
    load_runs,
)

_MAX_AGENTS = 200
_MEAN = "The mean over the runs that have this score."
_SCORE_COLUMNS = [Column(name, name.capitalize(), "score", help=_MEAN) for name in SCORES]
_AGENT_COLUMNS = (
    Column("agent", "Agent", note="runs_note"),
    Column("rule", "Usual finding", "finding", note="rule_note", tone="severity"),
    *_SCORE_COLUMNS,
    Column("budget_use", "Budget used", "share", help="The mean use of each run's tightest limit."),
    Column("tokens", "Tokens a run", "number", width="108px"),
    Column("cost_usd", "Total cost", "number", format=display.cost, width="96px"),
    Column(
        "kept_out",
        "Kept out",
        "number",
        note="kept_out_note",
        width="124px",
        help="Tokens that it read and that never entered its parent's window.",
    ),
)


def render() -> None:
    name = st.query_params.get("agent")
    with st.container(horizontal=True, vertical_alignment="center"):
        if name:
            ui.heading(display.plain(name, 60))
            st.button("All agents", icon=":material/arrow_back:", on_click=_show_all)
        else:
            ui.heading("Agents", "The weakest first. Open one for its worst examples.")
        selection = replace(filters.filter_bar(stretch=False), agent=name or None)
    data = load_runs(backend.store(), selection)
    if data.runs.empty:
        is_filtered = selection != Selection()
        ui.empty("No agent runs", "Clear a filter." if is_filtered else "Send a trace to see them.")
    elif name:
        agent.render(data.of_agent(name))
    else:
        figures = agent_figures(data)
        _agents(figures.head(_MAX_AGENTS))
        if len(figures) > _MAX_AGENTS:
            ui.text(f"The first {_MAX_AGENTS} of {len(figures):,} agents.", "muted")


def _show_all() -> None:
    st.query_params.pop("agent", None)


def _agents(figures: pd.DataFrame) -> None:
    def notes(row: Record) -> dict[str, str | None]:
        runs = display.plural(row["runs"], "run")
        has_rule, has_share = pd.notna(row["rule"]), pd.notna(row["kept_out_share"])
        return {
            "runs_note": f"{runs}, {row['faulty']:,} with findings" if row["faulty"] else runs,
            "rule_note": f"in {row['rule_runs']:,.0f} of {runs}" if has_rule else None,
            "kept_out_note": f"{row['kept_out_share']:.0%} of all it saw" if has_share else None,
        }

    frame = pd.DataFrame([{**row, **notes(row)} for row in figures.to_dict("records")])
    kept = filters.in_address()
    table(
        frame, _AGENT_COLUMNS, key="agents", link=lambda r: links.agents(agent=r["agent"], **kept)
    )
