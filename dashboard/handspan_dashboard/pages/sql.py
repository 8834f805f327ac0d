"""SQL: anything else."""

from __future__ import annotations

import time

import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from handspan_collector import display
from handspan_collector.errors import HandspanError, StoreUnavailableError
from handspan_dashboard import backend, ui
from handspan_dashboard.results import as_csv, for_display

_MAX_ROWS = 10_000
EXAMPLES = {
    "Usual findings": """SELECT rule, severity, agent, count(*) AS findings
FROM findings
GROUP BY rule, severity, agent
ORDER BY findings DESC""",
    "Weakest handoffs": """SELECT session_id, agent_path, value AS handoff
FROM scores
WHERE name = 'handoff' AND value < 1
ORDER BY value
LIMIT 50""",
    "Largest windows": """SELECT session_id, agent_path, peak_window_tokens, llm_calls
FROM agent_runs
WHERE peak_window_tokens IS NOT NULL
ORDER BY peak_window_tokens DESC
LIMIT 50""",
    "Cost by version": """SELECT service, version, count(*) AS sessions,
  round(sum(cost_usd), 4) AS cost_usd
FROM sessions
GROUP BY service, version
ORDER BY cost_usd DESC""",
}
TABLES = (
    "sessions",
    "agent_runs",
    "delegations",
    "scores",
    "findings",
    "gaps",
    "reviews",
    "spans",
    "logs",
    "traces",
    "texts",
)


def render() -> None:
    ui.heading("SQL", f"Read-only, and at most {_MAX_ROWS:,} rows.")
    main, side = st.columns([4, 1], gap="medium")
    with side, st.container(gap=None, key="shortcuts"):
        ui.text("Examples", "muted")
        for title, query in EXAMPLES.items():
            st.button(title, type="tertiary", on_click=_ask, args=[query])
        st.space("small")
        ui.text("Tables", "muted")
        for name in TABLES:
            st.button(ui.label(name), type="tertiary", on_click=_ask, args=[f"DESCRIBE {name}"])
    with main:
        query = st.text_area(
            "Query",
            next(iter(EXAMPLES.values())),
            key="query",
            height=150,
            label_visibility="collapsed",
            bind="query-params",
        )
        bar = st.container(horizontal=True, vertical_alignment="center")
        bar.button("Run", type="primary", shortcut="Ctrl+Enter")
        if query.strip():
            _answer(query, bar)


def _ask(query: str) -> None:
    st.session_state["query"] = query


def _answer(query: str, bar: DeltaGenerator) -> None:
    began = time.perf_counter()
    try:
        rows: pa.Table = backend.store().sql(query, max_rows=_MAX_ROWS + 1)
    except StoreUnavailableError:
        raise
    except HandspanError as error:
        ui.problem(str(error))
        return
    took = display.duration(time.perf_counter() - began)
    is_cut, rows = rows.num_rows > _MAX_ROWS, rows.slice(0, _MAX_ROWS)
    with bar:
        found = f"{'The first ' if is_cut else ''}{display.plural(rows.num_rows, 'row')} in {took}"
        ui.text(found, "warning" if is_cut else "muted")
        st.download_button(
            "CSV",
            lambda: as_csv(rows),
            "query.csv",
            "text/csv",
            icon=":material/download:",
            on_click="ignore",
        )
    st.dataframe(
        for_display(rows), hide_index=True, placeholder=display.UNKNOWN, alt="Query result"
    )
