"""The JSON objects in a stream of text: one a line, pretty-printed, or in arrays."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from handspan_collector.otlp.streams import Warn, read_bytes, read_text

MAX_OBJECT_LENGTH = 2**29

# An array's punctuation, and what editors, crashes and `cat` leave between records.
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\u200b\x00\x1a]*")
_NEXT_RECORD = re.compile(r'(?<=\n)\{|\{\s*"resource_?(?:[Ss]pans|[Ll]ogs)"')
_LOOK_BACK = 256

_decode = json.JSONDecoder().raw_decode


def read_objects(path: Path, warn: Warn) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a file, however it was saved, with the number of its first line."""
    return objects(read_text(read_bytes(path, warn), warn), warn)


def objects(chunks: Iterator[str], warn: Warn) -> Iterator[tuple[int, dict[str, Any]]]:
    """A damaged object costs a warning that names its line; reading goes on at the next one."""
    window = _Window(chunks)
    while window.skip(_BETWEEN):
        line = window.line
        try:
            value = window.take_object()
        except _DamagedError as error:
            warn(f"line {error.line}: {error.cause}")
            window.seek(_NEXT_RECORD)
        else:
            yield line, value


class _DamagedError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


class _Window:
    """The part of the stream that is in memory, and a position in it."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text = ""
        self._at = 0
        self.line = 1

    def skip(self, pattern: re.Pattern[str]) -> bool:
        """Pass what matches; False at the end of the stream."""
        while True:
            if match := pattern.match(self._text, self._at):
                self._move_to(match.end())
            if self._at < len(self._text):
                return True
            if not self._grow():
                return False

    def seek(self, pattern: re.Pattern[str]) -> None:
        """Move on to the next match, or to the end of the stream."""
        while not (match := pattern.search(self._text, self._at + 1)):
            self._move_to(max(self._at, len(self._text) - _LOOK_BACK))
            if not self._grow():
                self._move_to(len(self._text))
                return
        self._move_to(match.start())

    def take_object(self) -> dict[str, Any]:
        if self._text[self._at] != "{":
            raise _DamagedError(self.line, "not a JSON object; left out")
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(self._text) - 12 or error.msg.startswith("Unterminated")
                if ran_out and len(self._text) - self._at > MAX_OBJECT_LENGTH:
                    cause = "one JSON object is over 512 MiB; write one request a line"
                    raise _DamagedError(self.line, cause) from None
                if not (ran_out and self._grow()):
                    raise self._damage(error) from None
            except (RecursionError, ValueError):
                cause = "the JSON is nested too deeply, or has a huge number; left out"
                raise _DamagedError(self.line, cause) from None
            else:
                self._move_to(end)
                return cast(dict[str, Any], value)

    def _damage(self, error: json.JSONDecodeError) -> _DamagedError:
        lines_on = self._text.count("\n", self._at, error.pos)
        pretty = self._text.startswith("{\n", self._at)
        line = self.line + lines_on if pretty else self.line
        cut = (
            error.msg.startswith("Unterminated")
            or self._text[error.pos : error.pos + 1] in ("", "\n")
            or (lines_on and not pretty)
        )
        cause = "is cut off" if cut else f"is not valid ({error.msg.removesuffix(' at').lower()})"
        return _DamagedError(line, f"the JSON {cause}; this record is left out")

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _grow(self) -> bool:
        """Read several times what is left, so that retrying a long object takes linear time."""
        wanted = min(3 * (len(self._text) - self._at), MAX_OBJECT_LENGTH // 4)
        more, length = [], 0
        for chunk in self._chunks:
            more.append(chunk)
            length += len(chunk)
            if length > wanted:
                break
        if length:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return length > 0
