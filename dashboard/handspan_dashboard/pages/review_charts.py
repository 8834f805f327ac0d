"""The weekly review's charts: each score by day, with its interval."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta

import plotly.graph_objects as go
import streamlit as st

from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_dashboard import charts, ui
from handspan_evals.review.charts import marked_releases, score_floor
from handspan_evals.review.model import Review

_BAND = "rgba(91, 110, 225, 0.25)"
_PERIOD = "rgba(138, 147, 165, 0.10)"


def show(review: Review) -> None:
    names = [n for n in BUILT_IN_SCORES if any(day.scores[n].sessions for day in review.days)]
    for name, column in zip(names, st.columns(len(names)) if names else (), strict=True):
        title = f"{name.capitalize()} score by day"
        with column, st.container(border=True, key=f"review-card-{name}", gap="xsmall"):
            ui.text(title)
            charts.show(_figure(review, name), height=150, key=f"review-{name}", alt=title)


def _eve(day: date) -> datetime:
    """Between a day's point and the one before."""
    return datetime.combine(day, time()) - timedelta(hours=12)


def _figure(review: Review, name: str) -> go.Figure:
    scores = [day.scores[name] for day in review.days]
    figure = go.Figure(
        go.Scatter(
            x=[day.date for day in review.days],
            y=[score.value for score in scores],
            error_y={
                "array": [
                    (s.high or 0) - s.value if s.high and s.value is not None else 0 for s in scores
                ],
                "arrayminus": [
                    s.value - s.low if s.low is not None and s.value else 0 for s in scores
                ],
                "color": _BAND,
                "thickness": 3,
                "width": 0,
            },
            customdata=[score.sessions for score in scores],
            mode="lines+markers",
            line={"color": charts.SERIES[0], "width": 2},
            marker={"size": 6 if len(scores) <= 31 else 3},
            hovertemplate="%{x|%e %b}: %{y:.2f} in %{customdata:,} sessions<extra></extra>",
            cliponaxis=False,
        )
    )
    end = _eve(review.period.last + timedelta(1))
    figure.add_vrect(_eve(review.period.first), end, fillcolor=_PERIOD, line_width=0, layer="below")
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
    figure.update_xaxes(
        range=[_eve(review.previous.first), end], tickvals=ticks, tickformat="%e %b"
    )
    figure.update_yaxes(range=[score_floor(review), 1.02], tickformat=".2f", nticks=4)
    return figure
