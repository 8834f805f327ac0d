"""What Streamlit runs on every visit: the frame around the pages."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

import streamlit as st

from handspan_dashboard import assets, ui

_PAGES = {
    "sessions": "Sessions",
    "replay": "Replay",
    "agents": "Agents",
    "compare": "Compare",
    "review": "Weekly review",
    "sql": "SQL",
}


def _drawing(name: str) -> Callable[[], None]:
    def draw() -> None:
        with ui.plain_errors():
            import_module(f"handspan_dashboard.pages.{name}").render()

    return draw


def main() -> None:
    page = st.navigation(
        [
            st.Page(_drawing(name), title=title, url_path=name, default=name == "sessions")
            for name, title in _PAGES.items()
        ],
        position="top",
    )
    st.set_page_config(f"{page.title} · Handspan", assets.read("icon.svg"), layout="wide")
    st.logo(assets.read("icon.svg"), size="medium")
    st.html(f"<style>{assets.read('shared/tokens.css')}{assets.read('page.css')}</style>")
    page.run()
