"""The weekly review's charts: each score by day, over the interval of each period's mean."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta

import plotly.graph_objects as go
import streamlit as st

from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_dashboard import charts, ui
from handspan_evals.review.charts import LEGEND, marked_releases, score_floor
from handspan_evals.review.model import Review

_BEFORE = "rgba(138, 147, 165, 0.2)"
_NOW = "rgba(91, 110, 225, 0.2)"


def show(review: Review) -> None:
    names = [n for n in BUILT_IN_SCORES if any(day.scores[n].sessions for day in review.days)]
    for name, column in zip(names, st.columns(len(names)) if names else (), strict=True):
        title = f"{name.capitalize()} score by day"
        with column, st.container(border=True, key=f"review-card-{name}", gap="xsmall"):
            ui.text(title)
            charts.show(_figure(review, name), height=150, key=f"review-{name}", alt=title)
    if names:
        ui.text(LEGEND, "muted")


def _eve(day: date) -> datetime:
    """Between a day's point and the one before."""
    return datetime.combine(day, time()) - timedelta(hours=12)


def _figure(review: Review, name: str) -> go.Figure:
    scores = [day.scores[name] for day in review.days]
    figure = go.Figure(
        go.Scatter(
            x=[day.date for day in review.days],
            y=[score.value for score in scores],
            customdata=[score.sessions for score in scores],
            mode="lines+markers",
            line={"color": charts.SERIES[0], "width": 2},
            marker={"size": 6 if len(scores) <= 31 else 3},
            hovertemplate="%{x|%e %b}: %{y:.2f} (sessions: %{customdata:,})<extra></extra>",
            cliponaxis=False,
        )
    )
    means = review.overall.figure(f"score:{name}")
    start, middle, end = map(
        _eve, (review.previous.first, review.period.first, review.period.last + timedelta(1))
    )
    for left, right, mean, colour in (
        (start, middle, means.before, _BEFORE),
        (middle, end, means.now, _NOW),
    ):
        if mean.low is not None:
            corners = {"x0": left, "x1": right, "y0": mean.low, "y1": mean.high}
            figure.add_shape(**corners, type="rect", fillcolor=colour, line_width=0, layer="below")
    for release in marked_releases(review):
        at = _eve(release.date)
        figure.add_vline(at, line={"color": charts.WARNING, "dash": "dot", "width": 1})
        figure.add_annotation(
            x=at,
            y=0,
            yref="paper",
            text=charts.label(release.version, 16),
            showarrow=False,
            xanchor="right",
            font={"color": charts.WARNING},
        )
    ticks = [review.previous.first, review.period.first, review.period.last]
    figure.update_xaxes(range=[start, end], tickvals=ticks, tickformat="%e %b")
    figure.update_yaxes(range=[score_floor(review), 1.01], tickformat=".2f", nticks=5)
    return figure
