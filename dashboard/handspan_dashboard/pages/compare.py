"""Compare: what differs between two runs, or two versions?"""

from __future__ import annotations

import streamlit as st

from handspan_dashboard import ui
from handspan_dashboard.pages import compare_runs, compare_versions


def render() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.heading("Compare", "Aligned by agent path.")
        mode = st.segmented_control(
            "What to compare",
            ["Runs", "Versions"],
            default="Runs",
            required=True,
            key="by",
            label_visibility="collapsed",
            bind="query-params",
        )
    (compare_versions if mode == "Versions" else compare_runs).render()
