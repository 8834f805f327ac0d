"""The row of filters above a page. Each is kept in the address."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import streamlit as st

from handspan_collector.model.rows import Selection
from handspan_dashboard import backend

_PERIODS = {
    "Last hour": timedelta(hours=1),
    "Last 24 hours": timedelta(days=1),
    "Last 7 days": timedelta(days=7),
    "Last 30 days": timedelta(days=30),
}
_ONLY_IF_SEVERAL = ("project", "environment")
PLACES = ("project", "service", "environment", "version")


def filter_bar(fields: Sequence[str] = ("time", *PLACES), *, stretch: bool = True) -> Selection:
    """Draw these of `text`, `time`, `failing`, `agent`, `rule` and `PLACES`, in this order."""
    choices = backend.store().choices()
    chosen: dict[str, Any] = {}
    width: Literal["stretch", "content"] = "stretch" if stretch else "content"
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center", width=width):
        for field in fields:
            if field == "text":
                chosen[field] = _search() or None
            elif field == "failing":
                chosen[field] = st.toggle("With findings", key=field, bind="query-params")
            elif field == "time":
                period = _choice(field, list(_PERIODS), "Any time")
                chosen["since"] = datetime.now(UTC) - _PERIODS[period] if period else None
            elif _is_offered(field, choices[field]):
                chosen[field] = _choice(field, choices[field], field.capitalize())
    return Selection(**chosen)


def in_address() -> dict[str, str]:
    """The filters that a link to another page can carry on."""
    return {name: st.query_params[name] for name in ("time", *PLACES) if name in st.query_params}


def _is_offered(field: str, options: list[str]) -> bool:
    return field not in _ONLY_IF_SEVERAL or len(options) > 1 or field in st.query_params


def _search() -> str:
    return st.text_input(
        "Search",
        key="text",
        type="search",
        placeholder="Search tasks, ids and findings",
        label_visibility="collapsed",
        live=True,
        bind="query-params",
    )


def _choice(field: str, options: list[str], placeholder: str) -> str | None:
    # A link may name a value that is gone. Dropping it would pass off all sessions as matches.
    if (linked := st.query_params.get(field)) and linked not in options and field != "time":
        options = [*options, linked]
    return st.selectbox(
        field.capitalize(),
        options,
        index=None,
        key=field,
        placeholder=placeholder,
        label_visibility="collapsed",
        width=190 if field == "rule" else 140,
        bind="query-params",
    )
