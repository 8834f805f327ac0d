"""How the collector is doing: its backlog, what it refused, and its size."""

from __future__ import annotations

import streamlit as st

from handspan_collector import display
from handspan_collector.store.interface import StoreStatus
from handspan_dashboard import ui


def panel(status: StoreStatus) -> None:
    rejected = sum(status.rejected.values())
    notes = [f"{status.pending:,} to score"] if status.pending else []
    notes += [f"{rejected:,} rejected"] if rejected else []
    icon = "warning" if rejected else "hourglass_top" if status.pending else "check_circle"
    title = f"Collector: {', '.join(notes) or 'up to date'}"
    with st.popover(title, icon=f":material/{icon}:", type="tertiary", key="status"):
        ui.figures(
            [
                ui.Figure("Backlog", display.count(status.pending), "traces to score"),
                ui.Figure("Rejected", display.count(rejected), "records"),
                ui.Figure("Sessions", display.count(status.sessions)),
                ui.Figure("Spans", display.count(status.spans), display.plural(status.logs, "log")),
                ui.Figure("Size", _size(status.size_bytes), status.engine),
            ]
        )
        for reason, count in status.rejected.items():
            ui.text(f"{count:,} rejected: {reason}", "warning")


def _size(size_bytes: int | None) -> str:
    if size_bytes is None:
        return display.UNKNOWN
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"
