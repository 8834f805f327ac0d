"""Replay: what happened in this run, and where did it go wrong?"""

from __future__ import annotations

import streamlit as st

from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, components, ui


def render() -> None:
    """The component fetches the session itself, so that stepping never reruns this script."""
    session = st.query_params.get("session") or st.session_state.get("replayed") or _newest()
    if session is None:
        ui.empty("Nothing to replay yet", "The Sessions page shows how to send the first trace.")
        return
    st.session_state["replayed"] = session
    data = {"session": session, "project": st.query_params.get("project")}
    components.mount("replay", data, key="replay")


def _newest() -> str | None:
    rows = backend.store().table("sessions", Selection(), columns=["trace_id"], limit=1)
    return next(iter(rows["trace_id"].to_pylist()), None)
