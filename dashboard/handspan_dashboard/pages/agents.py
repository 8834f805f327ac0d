"""Agents: which role is weak or costly?"""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from handspan_collector import display
from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, charts, filters, links, ui
from handspan_dashboard.tables import Column, Record, table
from handspan_evals.views.agents import (
    SCORES,
    Runs,
    agent_figures,
    load_runs,
    rule_counts,
    worst_runs,
)

_MAX_AGENTS = 50
_MAX_BARS = 8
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
_RUN_COLUMNS = (
    Column("rule", "Worst finding", "finding", note="message", tone="severity"),
    *(Column(name, name.capitalize(), "score") for name in SCORES),
    Column("tokens", "Tokens", "number"),
    Column("started_at", "Started", "time", note="version"),
)


def render() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.heading("Agents", "The most runs with findings first.")
        selection = filters.filter_bar(stretch=False)
    data = load_runs(backend.store(), selection)
    if data.runs.empty:
        hint = (
            "They appear with the first trace." if selection == Selection() else "Clear a filter."
        )
        ui.empty("No agent runs", hint)
        return
    figures = agent_figures(data)
    names = list(figures["agent"])
    linked = st.query_params.get("agent")
    chosen = linked if linked is not None and linked in names else names[0]
    _agents(figures.head(_MAX_AGENTS), chosen)
    if len(names) > _MAX_AGENTS:
        ui.text(f"The first {_MAX_AGENTS} of {len(names):,} agents. Filter to see others.", "muted")
    _agent(chosen, data.of_agent(chosen))


def _agents(figures: pd.DataFrame, chosen: str) -> None:
    def notes(row: Record) -> dict[str, str | None]:
        runs = display.plural(row["runs"], "run")
        has_rule, has_share = pd.notna(row["rule"]), pd.notna(row["kept_out_share"])
        return {
            "runs_note": f"{runs}, {row['faulty']:,} with findings" if row["faulty"] else runs,
            "rule_note": f"in {row['rule_runs']:,.0f} of {runs}" if has_rule else None,
            "kept_out_note": f"{row['kept_out_share']:.0%} of all it saw" if has_share else None,
        }

    def link(name: str) -> str:
        return links.agents(agent=name, **filters.in_address())

    frame = pd.DataFrame([{**row, **notes(row)} for row in figures.to_dict("records")])
    table(
        frame, _AGENT_COLUMNS, key="agents", link=lambda r: link(r["agent"]), current=link(chosen)
    )


def _agent(name: str, data: Runs) -> None:
    ui.section(display.plain(name, 80), display.plural(len(data.runs), "run"))
    scores, spending, findings = st.columns(3, border=True)
    with scores:
        ui.text("Mean scores by day", "muted")
        _scores_by_day(data.runs)
    with spending:
        _spending(data.runs)
    with findings:
        ui.text("Runs with each finding", "muted")
        _findings(rule_counts(data).head(_MAX_BARS))
    worst = worst_runs(data)
    if not worst.empty:
        ui.section("Worst examples", "Each opens on its finding.")
        table(worst, _RUN_COLUMNS, key="worst", link=_example)


def _example(row: Record) -> str:
    if row["id"]:
        return links.replay(row["trace_id"], finding=row["id"])
    return links.replay(row["trace_id"], step=row["agent_id"])


def _scores_by_day(runs: pd.DataFrame) -> None:
    days = runs.groupby(runs["started_at"].dt.strftime("%Y-%m-%d"))[SCORES].mean()
    days = days.dropna(axis="columns", how="all")
    if days.empty:
        ui.text("None of its runs has a score. Scores belong to delegations.")
        return
    figure = go.Figure()
    for name, colour, symbol in zip(SCORES, charts.SERIES, charts.SYMBOLS, strict=False):
        if name in days:
            style = {"marker_symbol": symbol, "line_color": colour, "line_width": 1.5}
            figure.add_scatter(x=days.index, y=days[name], name=name, mode="lines+markers", **style)
    figure.update_yaxes(range=[-0.05, 1.05], hoverformat=".2f")
    figure.update_xaxes(tickformat="%b %-d", nticks=5, dtick=86_400_000 if len(days) < 5 else None)
    figure.update_layout(showlegend=True, hovermode="x unified")
    charts.show(figure, height=200, key="scores", alt="Mean scores by day")


def _spending(runs: pd.DataFrame) -> None:
    has_budget = runs["budget_use"].notna().any()
    values = runs["budget_use" if has_budget else "tokens"].dropna()
    title = "Runs by use of their tightest limit" if has_budget else "Runs by tokens (no budget)"
    ui.text(title, "muted")
    if values.empty:
        ui.text("Its traces record no tokens.")
        return
    figure = go.Figure()
    if has_budget:
        # Using exactly the limit is within it, so each bin includes its upper edge.
        bins = {"start": -0.0999, "size": max(0.1, round(values.max() / 20, 1))}
        for part, colour in ((values <= 1, charts.SERIES[0]), (values > 1, charts.ERROR)):
            figure.add_histogram(x=values[part], xbins=bins, marker_color=colour)
        figure.add_vline(1, line_dash="dash", line_width=1, line_color=charts.SERIES[-1])
        figure.update_xaxes(tickformat=".0%", range=[0, max(1.2, values.max() * 1.1)])
    else:
        figure.add_histogram(x=values, nbinsx=16, marker_color=charts.SERIES[0])
    figure.update_traces(hovertemplate="%{y} runs<extra></extra>")
    figure.update_yaxes(dtick=1 if len(values) < 8 else None)
    figure.update_layout(showlegend=False, bargap=0.08, barmode="stack")
    charts.show(figure, height=200, key="spending", alt=title)


def _findings(counts: pd.DataFrame) -> None:
    if counts.empty:
        ui.text("It has no errors or warnings.")
        return
    bars = go.Bar(
        x=counts["rule_runs"],
        y=[charts.label(rule) for rule in counts["rule"]],
        text=[f"{row.rule_runs:,} · {row.severity}" for row in counts.itertuples()],
        marker_color=[charts.ERROR if s == "error" else charts.WARNING for s in counts["severity"]],
        orientation="h",
        textposition="outside",
        hoverinfo="skip",
        width=0.55,
    )
    figure = go.Figure(bars)
    figure.update_yaxes(range=[max(len(counts), 5) - 0.5, -0.5])
    figure.update_xaxes(visible=False, range=[0, counts["rule_runs"].max() * 1.6])
    charts.show(figure, height=200, key="findings", alt="Runs with each finding")
