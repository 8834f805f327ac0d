"""One look for every Plotly chart."""

from __future__ import annotations

from html import escape
from typing import Any

import streamlit as st

from handspan_collector.display import plain

# Each reads on both backgrounds.
SERIES = ("#5b6ee1", "#2f9fb3", "#d9913f", "#b86bb0", "#55a472", "#8a93a5")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")
ERROR, WARNING = "#d9505e", "#d9a03f"


def label(content: str, limit: int = 40) -> str:
    """Trace text for a tick, legend or hover, where Plotly reads tags and `%{...}` templates."""
    return escape(plain(content, limit), quote=False).replace("%{", "%\u2060{")


def show(figure: Any, *, height: int = 260, key: str | None = None, alt: str | None = None) -> None:
    figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        colorway=SERIES,
        dragmode=False,
        legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "title": None},
    )
    st.plotly_chart(figure, key=key, alt=alt, config={"displayModeBar": False})
