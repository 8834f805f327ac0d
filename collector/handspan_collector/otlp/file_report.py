"""What is said about one file: warnings if it is a trace, and why not if it is none."""

from __future__ import annotations

from pathlib import Path

from handspan_collector.display import plural
from handspan_collector.errors import HandspanError
from handspan_collector.otlp.streams import STDIN, Warn

FORMATS = "expected OTLP (JSON or protobuf, plain or gzip) or a Claude Code transcript"
_MAX_WARNINGS = 10


class FileReport:
    """Warnings are held back until the file proves to be a trace."""

    def __init__(self, path: Path, warn: Warn) -> None:
        self.name = "standard input" if path == STDIN else str(path)
        self.is_trace = False
        self.looks_like_trace = False
        self.hint = FORMATS
        self.held: list[str] = []
        self._warn = warn
        self._count = 0

    def warn(self, message: str) -> None:
        self._count += 1
        if self._count <= _MAX_WARNINGS:
            self.held.append(message)
        if self.is_trace:
            self._release()

    def recognise(self) -> None:
        self.is_trace = True
        self._release()

    def _release(self) -> None:
        while self.held:
            self._warn(f"{self.name}: {self.held.pop(0)}")

    def finish(self, *, named: bool) -> None:
        if named and not self.is_trace:
            damaged = self.looks_like_trace and self.held
            raise HandspanError(
                f"{self.name}: {self.held[0].partition(';')[0]}, and no whole record was found"
                if damaged
                else f"{self.name}: not a trace file: {self.hint}"
            )
        if self.is_trace or self.looks_like_trace:
            self._release()
            if (more := self._count - _MAX_WARNINGS) > 0:
                self._warn(f"{self.name}: {plural(more, 'more fault')} not shown")
