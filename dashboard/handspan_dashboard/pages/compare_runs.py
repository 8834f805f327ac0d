"""Two runs side by side, from their first divergence."""

from __future__ import annotations

from collections.abc import Iterable

import streamlit as st

from handspan_collector.display import plain
from handspan_collector.model.results import ScoredSession
from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, components, ui
from handspan_dashboard.comparison import comparison
from handspan_dashboard.pickers import pick
from handspan_dashboard.tables import Record
from handspan_evals.views.compare_runs import other_runs

_RECENT = 100


def render() -> None:
    store = backend.store()
    recent = store.table("sessions", Selection(), limit=_RECENT).to_pylist()
    recent.sort(key=lambda row: row["started_at"], reverse=True)
    if len(recent) < 2:
        ui.empty("Nothing to compare yet", "Comparing takes two sessions.")
        return
    faulty = next((row for row in recent if row["errors"] + row["warnings"]), recent[0])
    a = _open(st.query_params.get("a") or faulty["trace_id"])
    siblings = other_runs(store, a.session)
    others = siblings or [row for row in recent if row["trace_id"] not in a.session.trace_ids]
    b = _open(st.query_params.get("b") or others[0]["trace_id"])

    left, right = st.columns(2)
    with left:
        _choose("This run", "a", a, recent)
    with right:
        _choose("Against", "b", b, [*siblings, *recent])
    if siblings or "b" in st.query_params:
        components.mount("compare", comparison(a, b), key="comparison")
    else:
        ui.empty(
            "This task has only one run",
            "Runs pair up by their task, or by the case that they declare. Run it again, or "
            "choose any other session above.",
        )


def _open(id: str) -> ScoredSession:
    return backend.replays.current(id, None).scored


def _choose(label: str, parameter: str, scored: ScoredSession, rows: Iterable[Record]) -> None:
    chosen = scored.session.trace_ids[0]
    own = backend.store().table("sessions", Selection(trace_ids=(chosen,))).to_pylist()
    options = {chosen: scored.session.id} | {
        row["trace_id"]: _wording(row) for row in (*own, *rows)
    }
    pick(label, options, parameter=parameter, chosen=chosen, resets="b" if parameter == "a" else "")


def _wording(row: Record) -> str:
    verdict = row["worst_rule"] if row["errors"] + row["warnings"] else "no findings"
    parts = (plain(row["task"] or "", 36), verdict, row["version"], plain(row["session_id"], 32))
    return " · ".join(filter(None, parts))
