"""The address of each view."""

from __future__ import annotations

from urllib.parse import urlencode


def _url(path: str, **parameters: str | None) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def sessions(**filters: str | None) -> str:
    """Filters are `text`, `project`, `service`, `environment`, `version`, `agent` and `rule`."""
    return _url("/", **filters)


def replay(
    session: str, *, step: str | None = None, panel: str | None = None, finding: str | None = None
) -> str:
    """`session` is a session id or, to be sure of the project, a trace id."""
    return _url("/replay", session=session, step=step, panel=panel, finding=finding)


def agents(**filters: str | None) -> str:
    return _url("/agents", **filters)


def compare(a: str, b: str | None = None) -> str:
    """With no `b`, the page picks a good run of the same task."""
    return _url("/compare", a=a, b=b)
