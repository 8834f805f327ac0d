"""Writes to a trace file, with no server."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from handspan._export.items import Item
from handspan._export.otlp_json import to_json_lines
from handspan._guard import warn_once


def append(path: Path, lines: bytes) -> os.stat_result:
    """One write, so that several processes can share a file. Only its owner can read it."""
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    with os.fdopen(os.open(path, flags, 0o600), "r+b", buffering=0) as file:
        if file.seekable() and file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a killed writer left half a line
                lines = b"\n" + lines
        while lines:
            lines = lines[file.write(lines) :]
        return os.fstat(file.fileno())


class TraceFile:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._complete = True

    def accept(self, items: Sequence[Item]) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            append(self._path, to_json_lines(items, redacted=True))
        except OSError as error:
            self._complete = False
            warn_once("spans are lost, because %s cannot be written: %s", self._path, error)

    def flush(self, timeout: float, *, retry: bool) -> bool:
        return self._complete

    def after_fork(self) -> None:
        pass

    def retire(self) -> None:
        pass
