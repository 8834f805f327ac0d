"""Mounts a folder of web/ as a Streamlit component."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

import streamlit as st

from handspan_dashboard import assets

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer

# Streamlit runs this from a blob, where relative imports do not resolve; the real module can.
_LOADER = """
const {{ default: render }} = await import(`${{location.origin}}{url}/{name}/component.js`);
export default render;
"""


@cache
def _component(name: str) -> ComponentRenderer:
    return st.components.v2.component(
        f"handspan_{name}",
        html='<div class="root"></div>',
        css=assets.styles(name),
        js=_LOADER.format(url=assets.URL, name=name),
    )


def mount(name: str, data: Mapping[str, object], *, key: str) -> None:
    _component(name)(data=data, key=key)
