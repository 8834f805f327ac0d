"""One agent over many runs: its figures, its trends and its worst examples."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from handspan_collector import display
from handspan_dashboard import charts, links, ui
from handspan_dashboard.tables import Column, Record, table
from handspan_evals.views.agents import SCORES, Runs, agent_figures, rule_counts, worst_runs

_MAX_BARS = 8
_RUN_COLUMNS = (
    Column("rule", "Worst finding", "finding", note="message", tone="severity"),
    *(Column(name, name.capitalize(), "score") for name in SCORES),
    Column("tokens", "Tokens", "number"),
    Column("started_at", "Started", "time", note="version"),
)


def render(data: Runs) -> None:
    _figures(agent_figures(data).to_dict("records")[0], data.runs)
    scores, spending, findings = ui.cards(1, 1, 1)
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


def _figures(figures: Record, runs: pd.DataFrame) -> None:
    known = {name: value for name, value in figures.items() if pd.notna(value)}
    scores = [
        ui.Figure(
            name.capitalize(), display.score(known.get(name)), f"{runs[name].count():,} scored"
        )
        for name in SCORES
    ]
    used, kept_out = (display.percent(known.get(name)) for name in ("budget_use", "kept_out_share"))
    overruns = f"{known['overruns']:,} over" if "budget_use" in known else "no budget"
    cost = f"{display.cost(known['cost_usd'])} in all" if "cost_usd" in known else ""
    saved = f"{display.count(known['kept_out'])} tokens" if "kept_out" in known else ""
    ui.figures(
        [
            ui.Figure("Runs", display.count(known["runs"]), f"{known['faulty']:,} with findings"),
            *scores,
            ui.Figure("Budget used", used, overruns, "error" if known["overruns"] else ""),
            ui.Figure("Tokens a run", display.count(known.get("tokens")), cost),
            ui.Figure("Kept out of its parent", kept_out, saved),
        ]
    )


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
