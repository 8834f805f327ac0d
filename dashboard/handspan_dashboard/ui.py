"""Small pieces that every page is made of. All of them show their arguments as plain text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError, NotFoundError, StoreUnavailableError

Tone = Literal["", "good", "warning", "error", "muted"]

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    value: str
    note: str = ""
    tone: Tone = ""  # of the note


def heading(title: str, subtitle: str = "") -> None:
    st.html(
        f'<header class="hs-heading"><h1>{escape(title)}</h1><p>{escape(subtitle)}</p></header>'
    )


def section(title: str, note: str = "") -> None:
    st.html(f'<header class="hs-section"><h2>{escape(title)}</h2><p>{escape(note)}</p></header>')


def figures(items: Sequence[Figure]) -> None:
    """A row of headline numbers."""
    cells = "".join(
        f"<div><dt>{escape(item.label)}</dt><dd>{escape(item.value)}</dd>"
        f'<dd class="hs-note hs-{item.tone}">{escape(item.note)}</dd></div>'
        for item in items
    )
    st.html(f'<dl class="hs-figures">{cells}</dl>')


def cards(*widths: float) -> list[DeltaGenerator]:
    """Bordered columns of one height and these relative widths. A page has one such row."""
    return list(st.container(key="cards").columns(widths, border=True))


def empty(title: str, explanation: str = "") -> None:
    """Stands where data would, and says what to do."""
    st.html(f'<div class="hs-empty"><h2>{escape(title)}</h2><p>{escape(explanation)}</p></div>')


def text(content: str, tone: Tone = "") -> None:
    st.html(f'<p class="hs-text hs-{tone}">{escape(content)}</p>')


def problem(content: str) -> None:
    st.html(f'<p class="hs-problem" role="alert">{escape(content)}</p>')


def label(content: str, limit: int = 120) -> str:
    """Trace text for the labels of buttons, tabs and the like, which Streamlit reads as Markdown.

    The options of a select box are plain text already.
    """
    # The word joiner stops what is looked for after unescaping: addresses, emoji and icons.
    return _PUNCTUATION.sub(lambda mark: f"\\{mark[0]}\u2060", plain(content, limit))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show what users can mend as a message. A fragment needs its own, as it reruns alone."""
    try:
        yield
    except StoreUnavailableError as error:
        empty("The store is out of reach", str(error))
    except NotFoundError as error:
        empty("No such session", str(error))
    except HandspanError as error:
        empty("This page cannot be shown", str(error))
