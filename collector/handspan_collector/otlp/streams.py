"""A file as a stream of chunks: of its bytes, unpacked, and then of its text."""

from __future__ import annotations

import codecs
import io
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import AnyStr, TypeAlias

Warn: TypeAlias = Callable[[str], object]

STDIN = Path("-")
_CHUNK_BYTES = 2**18
_HEAD_LENGTH = 2**16
_GZIP = b"\x1f\x8b"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Without a mark, by which of the first four bytes are zero: JSON starts with ASCII.
_ZERO_BYTES = {"x000": "utf-32-le", "000x": "utf-32-be", "x0x0": "utf-16-le", "0x0x": "utf-16-be"}


def read_bytes(
    path: Path, warn: Warn, on_bytes: Callable[[int], object] | None = None
) -> Iterator[bytes]:
    """The content of a file or of standard input, unpacked if it is gzip."""

    def raw() -> Iterator[bytes]:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                if on_bytes:
                    on_bytes(len(chunk))
                yield chunk

    head, chunks = peek(raw(), b"")
    return _gunzip(chunks, warn) if head.startswith(_GZIP) else chunks


def peek(chunks: Iterator[AnyStr], empty: AnyStr) -> tuple[AnyStr, Iterator[AnyStr]]:
    """The start of a stream, and the whole stream again."""
    head = empty
    while len(head) < _HEAD_LENGTH and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, chain([head], chunks)


def encoding_of(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    return _ZERO_BYTES.get("".join("x" if byte else "0" for byte in head[:4]), "utf-8")


def read_text(chunks: Iterator[bytes], warn: Warn) -> Iterator[str]:
    """Text in any Unicode encoding, with every kind of line end as a newline."""
    head, chunks = peek(chunks, b"")
    encoding = encoding_of(head)
    decoder = codecs.getincrementaldecoder(encoding)("strict" if encoding == "utf-8" else "replace")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    for chunk in chunks:
        try:
            text = decoder.decode(chunk)
        except UnicodeDecodeError as error:
            line += len((error.object[: error.start] + b".").splitlines()) - 1
            warn(f"line {line}: not UTF-8, so read as Windows-1252; save the file as UTF-8")
            decoder.errors = "handspan-windows-1252"
            text = decoder.decode(chunk)
        text = newlines.decode(text)
        line += text.count("\n")
        yield text


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("handspan-windows-1252", _as_windows_1252)


def _gunzip(chunks: Iterable[bytes], warn: Warn) -> Iterator[bytes]:
    """Unlike `gzip.open`, this gives all that comes before a cut."""
    member = zlib.decompressobj(wbits=31)
    try:
        for chunk in chunks:
            while chunk := chunk.lstrip(b"\0") if member.eof else chunk:
                if member.eof:
                    member = zlib.decompressobj(wbits=31)
                yield member.decompress(chunk, _CHUNK_BYTES)
                chunk = member.unused_data if member.eof else member.unconsumed_tail
        yield member.flush()
    except zlib.error:
        warn("the gzip data is damaged; the rest of the file is left out")
    else:
        if not member.eof:
            warn("the gzip data is cut off")
