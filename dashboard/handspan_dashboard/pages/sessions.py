"""Sessions: which runs need me?"""

from __future__ import annotations

from datetime import UTC, datetime

import pandas as pd
import streamlit as st

from handspan_collector import display
from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, filters, links, status, ui
from handspan_dashboard.tables import Column, Record, table

_PAGE = 100
_LOWEST = "The lowest among the session's delegations. A dash means that it was not measured."
_COLUMNS = (
    Column("title", "Task", note="where"),
    Column("verdict", "Worst finding", "finding", note="reason", tone="tone"),
    Column("handoff", "Handoff", "score", help=_LOWEST),
    Column("budget", "Budget", "score", help=_LOWEST),
    Column("contract", "Contract", "score", help=_LOWEST),
    Column("tokens", "Tokens", "number", note="cost"),
    Column("started_at", "Started", "time", note="duration"),
)


@st.fragment(run_every=2)
def render() -> None:
    with ui.plain_errors():
        store = backend.store()
        state = store.status()
        with st.container(horizontal=True, vertical_alignment="center"):
            ui.heading("Sessions", "Newest first. Open one to land on its likely origin.")
            status.panel(state)
        if state.sessions:
            _list(filters.filter_bar(("text", "time", *filters.PLACES, "agent", "rule", "failing")))
        elif state.pending:
            ui.empty("The first spans have arrived", "Their session appears once it is scored.")
        else:
            _first_trace()


def _list(selection: Selection) -> None:
    limit = st.session_state.setdefault("sessions_shown", _PAGE)
    rows = backend.store().table("sessions", selection, limit=limit + 1).to_pylist()
    if not rows:
        ui.empty("No session matches these filters", "Clear a filter, or choose a longer time.")
        return
    rows.sort(key=lambda row: row["started_at"], reverse=True)
    frame = pd.DataFrame([{**row, **_described(row), **_verdict(row)} for row in rows[:limit]])
    table(frame, _COLUMNS, key="sessions", link=lambda row: links.replay(row["trace_id"]))
    if len(rows) > limit:
        st.button(
            "Show older sessions",
            on_click=lambda: st.session_state.update(sessions_shown=limit + _PAGE),
        )


def _described(row: Record) -> dict[str, object]:
    counts = [row[name] for name in ("input_tokens", "output_tokens") if row[name] is not None]
    service = " ".join(filter(None, (row["service"], row["version"])))
    return {
        "title": row["task"] or f"Session {row['session_id']}",
        "where": " · ".join(filter(None, (service, ", ".join(row["agents"])))),
        "tokens": sum(counts) if counts else None,
        "cost": None if row["cost_usd"] is None else display.cost(row["cost_usd"]),
        "duration": display.duration(row["seconds"]) if row["settled"] else "running",
    }


def _verdict(row: Record) -> dict[str, object]:
    gaps = f"{display.plural(row['gaps'], 'gap')} in the trace" if row["gaps"] else None
    if faults := row["errors"] + row["warnings"]:
        verdict = row["worst_rule"] + (f" +{faults - 1}" if faults > 1 else "")
        return {"verdict": verdict, "tone": row["worst_severity"], "reason": row["worst_message"]}
    if row["crashes"]:
        return {"verdict": "Not fully scored", "tone": "warning", "reason": row["crashes"][0]}
    if not row["settled"]:
        return {"verdict": "Running", "tone": "running", "reason": _silence(row)}
    if all(row[name] is None for name in ("handoff", "budget", "contract")):
        reason = gaps or (None if row["delegations"] else "It has no delegation")
        return {"verdict": "Not scored", "tone": "muted", "reason": reason}
    if row["notes"]:
        notes = f"{display.plural(row['notes'], 'note')}: {', '.join(row['rules'])}"
        return {"verdict": "No faults", "tone": "good", "reason": gaps or notes}
    return {"verdict": "No findings", "tone": "good", "reason": gaps}


def _silence(row: Record) -> str | None:
    """A killed process looks like a running one until it settles, but for its silence."""
    seconds = (datetime.now(UTC) - row["started_at"]).total_seconds() - (row["seconds"] or 0)
    if seconds < 60:
        return None
    return f"Silent for {display.duration(seconds)}: a long call, or it was killed"


def _first_trace() -> None:
    ui.empty("Send your first trace", "This page is listening, and shows it within seconds.")
    instrumented, shim, files = ui.cards(3, 2.2, 1.6)
    with instrumented:
        ui.section("From a framework", "Point its OpenTelemetry exporter here.")
        endpoint = f"export OTEL_EXPORTER_OTLP_ENDPOINT={backend.otlp_url()}\npython my_agents.py"
        st.code(endpoint, "bash", wrap_lines=True)
    with shim:
        ui.section("From your own loop", "Wrap each agent.")
        st.code(
            'import handspan\n\nhandspan.configure(\n    service="triage",\n'
            f'    endpoint="{backend.otlp_url()}",\n)\n'
            'with handspan.agent("lead", task=task):\n    ...',
            wrap_lines=True,
        )
    with files:
        ui.section("From files", "Yours, or the samples.")
        st.code("handspan import traces/\nhandspan demo", "bash", wrap_lines=True)
