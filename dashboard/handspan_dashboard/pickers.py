"""A select box whose value, and not its wording, is kept in the address."""

from __future__ import annotations

from collections.abc import Mapping

import streamlit as st


def pick(
    label: str, options: Mapping[str, str], *, parameter: str, chosen: str, resets: str = ""
) -> None:
    """Choosing sets `parameter` to a key of `options`, and drops the parameter `resets`."""
    # A new key for each value lets a link change the choice, as well as the reader.
    key = f"{parameter} {chosen}"

    def remember() -> None:
        st.query_params[parameter] = st.session_state[key]
        st.query_params.pop(resets, None)

    index = list(options).index(chosen)
    st.selectbox(label, options, index, options.__getitem__, key=key, on_change=remember)
