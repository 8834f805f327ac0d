"""Read trace files and folders. A file is recognised by its content, never by its name."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handspan_collector.display import plural
from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch
from handspan_collector.otlp import json_stream, protobuf_stream, streams
from handspan_collector.otlp.file_report import FORMATS, FileReport
from handspan_collector.otlp.json_decoder import JsonDecoder, signals_in, unwrap
from handspan_collector.otlp.records import Decoded, MalformedError
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.otlp.streams import STDIN, Warn

if TYPE_CHECKING:
    from handspan_collector.otlp.protobuf import ProtobufDecoder

_BATCH_RECORDS = 2000
_BATCH_BYTES = 8 * 2**20
_OBJECTS_TO_TRY = 100  # before a file of other JSON is given up
_SKIPPED_FOLDERS = {".git", ".venv", "__pycache__", "node_modules"}
_OTLP_START = re.compile(r'^[\ufeff\[ \t]*\{\s*"resource_?(?:[Ss]pans|[Ll]ogs)"', re.MULTILINE)
_JSON_START = re.compile(r"[\s\ufeff\[]*\{")
_CONSOLE_HINT = "this is what ConsoleSpanExporter prints; export OTLP instead"


def read_batches(
    paths: Iterable[str | Path],
    redactor: Redactor,
    warn: Warn,
    on_bytes: Callable[[int], object] | None = None,
) -> Iterator[Batch]:
    """Stream the redacted records of files, folders, and `-` for standard input.

    A damaged record costs a warning and no more. In a folder, files that are not traces are
    passed over. A named file that is not one, or a folder with none, raises `HandspanError`.
    `on_bytes` is told of each piece read, up to about `total_bytes(paths)`.
    """
    given = [Path(path) for path in paths]
    for path in given:
        if path != STDIN and not path.exists():
            raise HandspanError(f"{path}: no such file or folder")
    with ExitStack() as cleanup:
        reader = _Reader(redactor, warn, on_bytes, cleanup)
        yield from reader.in_batches(chain.from_iterable(map(reader.read, given)))
        if reader.transcripts:
            from handspan_collector.transcripts import read_transcripts

            yield from read_transcripts(list(dict.fromkeys(reader.transcripts)), redactor, warn)


def total_bytes(paths: Iterable[str | Path]) -> int | None:
    """The size of these files and folders, or None if a stream is among them."""
    files = [
        file for path in map(Path, paths) for file in (_walk(path) if path.is_dir() else [path])
    ]
    if not all(file.is_file() for file in files):
        return None
    return sum(file.stat().st_size for file in files)


def _walk(folder: Path, warn: Warn = str) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        warn(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


class _Reader:
    def __init__(
        self,
        redactor: Redactor,
        warn: Warn,
        on_bytes: Callable[[int], object] | None,
        cleanup: ExitStack,
    ) -> None:
        self.transcripts: list[Path] = []
        self._redactor = redactor
        self._json = JsonDecoder(redactor)
        self._warn = warn
        self._on_bytes = on_bytes
        self._cleanup = cleanup
        self._bytes_in_batch = 0

    @cached_property
    def _protobuf(self) -> ProtobufDecoder:
        from handspan_collector.otlp.protobuf import ProtobufDecoder

        return ProtobufDecoder(self._redactor)

    def in_batches(self, parts: Iterable[Decoded]) -> Iterator[Batch]:
        """Join short lines, since a store commits each batch."""
        joined = Decoded()
        for part in parts:
            joined.spans += part.spans
            joined.logs += part.logs
            count = len(joined.spans) + len(joined.logs)
            if count >= _BATCH_RECORDS or (count and self._bytes_in_batch >= _BATCH_BYTES):
                yield joined.batch
                joined, self._bytes_in_batch = Decoded(), 0
        if joined.spans or joined.logs:
            yield joined.batch

    def read(self, path: Path) -> Iterator[Decoded]:
        named = path == STDIN or not path.is_dir()
        found = False
        for file in [path] if named else _walk(path, self._warn):
            if file.name.endswith(".meta.json"):  # read with the transcript that it describes
                found |= named
                continue
            report = FileReport(file, self._warn)
            try:
                yield from self._read_file(file, report, named=named)
            except OSError as error:
                if named:
                    raise HandspanError(f"{report.name}: {error.strerror}") from None
                self._warn(f"{report.name}: {error.strerror}")
            report.finish(named=named)
            found |= report.is_trace
        if not found:
            raise HandspanError(f"{path}: no trace files in this folder: {FORMATS}")

    def _read_file(self, path: Path, report: FileReport, *, named: bool) -> Iterator[Decoded]:
        chunks = self._counted(streams.read_bytes(path, report.warn, self._on_bytes))
        head, chunks = streams.peek(chunks, b"")
        if protobuf_stream.is_protobuf(head):
            parts = self._read_protobuf(head, chunks, report)
        else:
            start, text = streams.peek(streams.read_text(chunks, report.warn), "")
            report.looks_like_trace = _OTLP_START.search(start) is not None
            if not start.strip("\ufeff \t\n"):
                report.hint = "it is empty"
            if not (report.looks_like_trace or _JSON_START.match(start) or named):
                return
            parts = self._read_json(path, json_stream.objects(text, report.warn), report)
        for place, decoded in parts:
            if count := decoded.rejected.total():
                causes = decoded.describe_rejected()
                report.warn(f"{place}: {plural(count, 'invalid record')} left out: {causes}")
            yield decoded

    def _counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._bytes_in_batch += len(chunk)
            yield chunk

    def _read_protobuf(
        self, head: bytes, chunks: Iterator[bytes], report: FileReport
    ) -> Iterator[tuple[str, Decoded]]:
        report.looks_like_trace = b"service.name" in head
        try:
            for offset, message in protobuf_stream.messages(head, chunks):
                try:
                    decoded = protobuf_stream.decode_any(self._protobuf, message)
                except MalformedError as error:
                    report.warn(f"byte {offset}: {error}; left out")
                    continue
                if decoded.spans or decoded.logs:
                    report.recognise()
                yield f"byte {offset}", decoded
        except MalformedError as error:
            report.warn(f"{error}; the rest of the file is left out")

    def _read_json(
        self, path: Path, objects: Iterator[tuple[int, dict[str, Any]]], report: FileReport
    ) -> Iterator[tuple[str, Decoded]]:
        for number, (line, value) in enumerate(objects):
            if signals_in(request := unwrap(value)):
                report.looks_like_trace = True
                try:
                    decoded = self._json.read(request)
                except MalformedError as error:
                    report.warn(f"line {line}: {error}; left out")
                else:
                    report.recognise()
                    yield f"line {line}", decoded
            elif report.looks_like_trace:
                if value:  # {} is an empty request
                    report.warn(f"line {line}: not an OTLP request; left out")
            elif _is_transcript(value):
                rest = chain([value], (each for _, each in objects))
                self.transcripts.append(path if path.is_file() else self._set_aside(rest))
                if path.is_file():
                    report.held.clear()  # the transcript reader gives its own warnings
                report.recognise()
                return
            elif number >= _OBJECTS_TO_TRY:
                return
            elif {"context", "parent_id", "attributes"} <= value.keys():
                report.hint = _CONSOLE_HINT

    def _set_aside(self, records: Iterable[dict[str, Any]]) -> Path:
        """Transcripts are read from files, and a stream cannot be read again."""
        path = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()), "transcript.jsonl")
        with path.open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        return path


def _is_transcript(value: dict[str, Any]) -> bool:
    from handspan_collector.transcripts import is_transcript_record

    return is_transcript_record(value)
