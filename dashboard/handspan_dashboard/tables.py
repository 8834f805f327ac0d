"""A pandas frame as a table whose rows are links: sortable, keyboard-friendly, and only text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from handspan_collector import display
from handspan_dashboard import components

Record = Mapping[Any, Any]


@dataclass(frozen=True, slots=True)
class Column:
    """How to draw the frame's column `name`. Missing values are drawn as a dash.

    `score` and `share` take numbers from 0 to 1 (a share above 1 is marked as over); `time` takes
    timestamps; `finding` takes a rule's name, with its severity in the column `tone`.
    """

    name: str
    title: str
    kind: Literal["text", "code", "number", "score", "share", "time", "finding"] = "text"
    format: Callable[[Any], str] | None = None  # of a number; by default a count
    note: str | None = None  # the column that holds a second, quieter line
    tone: str | None = None  # the column that holds good, note, warning, error, muted or running
    note_tone: str | None = None  # the same, for the note
    width: str | None = None  # in CSS; text columns without one share what is left
    help: str = ""


_FORMATS: dict[str, Callable[[Any], str]] = {
    "number": display.count,
    "score": display.score,
    "share": display.percent,
}
_WIDTHS = {"number": "88px", "score": "84px", "share": "120px", "time": "112px"}


def table(
    frame: pd.DataFrame,
    columns: Sequence[Column],
    *,
    key: str,
    link: Callable[[Record], str | None] | None = None,
) -> None:
    """`link` gives the address that a row opens."""
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    heads = [
        {"title": c.title, "kind": c.kind, "width": c.width or _WIDTHS.get(c.kind), "help": c.help}
        for c in columns
    ]
    rows = [
        {"link": link and link(record), "cells": [_cell(column, record) for column in columns]}
        for record in records
    ]
    components.mount("table", {"columns": heads, "rows": rows}, key=key)


def _cell(column: Column, record: Record) -> dict[str, object]:
    value = record[column.name]
    cell: dict[str, object] = {}
    if value is None:
        cell["text"] = display.UNKNOWN
    elif column.kind == "time":
        cell["value"] = value.timestamp() * 1000
    elif column.kind in _FORMATS:
        cell.update(value=float(value), text=(column.format or _FORMATS[column.kind])(value))
    else:
        cell["value"] = cell["text"] = display.plain(str(value), 300)
    if column.note and record[column.note]:
        cell["note"] = display.plain(str(record[column.note]), 300)
    if column.tone:
        cell["tone"] = record[column.tone]
    if column.note_tone and record[column.note_tone] != "muted":
        cell["noteTone"] = record[column.note_tone]
    return cell
