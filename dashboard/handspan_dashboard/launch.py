"""The dashboard as an ASGI application. Whoever serves it also guards it."""

from __future__ import annotations

import streamlit as st
from starlette.middleware import Middleware
from starlette.types import ASGIApp
from streamlit.web import bootstrap

from handspan_dashboard import app, backend
from handspan_dashboard.routes import OwnOriginOnly, routes
from handspan_dashboard.theme import THEME_OPTIONS

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.disableDataExport": True,  # its CSV leaves formulas live; the SQL page writes its own
    "client.showErrorDetails": "type",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    "logger.level": "warning",
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.fileWatcherType": "none",
    "server.headless": True,
}


def create_app(db: str, *, otlp_url: str = "http://127.0.0.1:4318") -> ASGIApp:
    """One for each process, served with lifespan events and WebSockets.

    `otlp_url` is where an empty store tells people to send their first trace.
    """
    backend.configure(db, otlp_url)
    bootstrap.load_config_options({**_OPTIONS, **THEME_OPTIONS})
    # Given a script's path, Streamlit would take pages/ for its own older kind of pages.
    return st.App(app.main, routes=routes(), middleware=[Middleware(OwnOriginOnly)])
