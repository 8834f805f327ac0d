"""The browser's files: plain ES modules and CSS, served as they are."""

from __future__ import annotations

from functools import cache
from pathlib import Path

WEB = Path(__file__).resolve().with_name("web")
URL = "/assets"


@cache
def read(path: str) -> str:
    return (WEB / path).read_text(encoding="utf-8")


@cache
def styles(component: str) -> str:
    """The shared styles, then the component's own."""
    paths = [*sorted((WEB / "shared").glob("*.css")), *sorted((WEB / component).rglob("*.css"))]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
