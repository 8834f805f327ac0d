"""OTLP protobuf in a file: requests one after another, bare or each behind its length."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from handspan_collector.otlp.records import Decoded, MalformedError
from handspan_collector.otlp.streams import encoding_of

if TYPE_CHECKING:
    from handspan_collector.otlp.protobuf import ProtobufDecoder

_MAX_MESSAGE_BYTES = 2**29
_RESOURCES_TAG, _SCOPES_TAG = b"\x0a", b"\x12"


def is_protobuf(head: bytes) -> bool:
    """The first tag is also a newline, but text does not hold the tag that must follow."""
    if _is_framed(head):
        return _SCOPES_TAG in head
    return head.startswith(_RESOURCES_TAG) and _SCOPES_TAG in head and encoding_of(head) == "utf-8"


def _is_framed(head: bytes) -> bool:
    """The OpenTelemetry Collector's file exporter puts four bytes of length first."""
    return head[4:5] == _RESOURCES_TAG and head[0] < 8 and int.from_bytes(head[:4]) > 10


def messages(head: bytes, chunks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each message with its offset. A bare stream is split at its resources."""
    framed, buffer, offset = _is_framed(head), bytearray(), 0

    def fill(length: int) -> bool:
        while len(buffer) < length and (chunk := next(chunks, None)) is not None:
            buffer.extend(chunk)
        return len(buffer) >= length

    while fill(6) or buffer.strip():
        start, end = (4, 4 + int.from_bytes(buffer[:4])) if framed else (0, _field_end(buffer))
        if not 0 < end <= _MAX_MESSAGE_BYTES or not fill(end):
            raise MalformedError(f"byte {offset}: the protobuf is cut off or damaged")
        yield offset, bytes(buffer[start:end])
        del buffer[:end]
        offset += end


def _field_end(buffer: bytearray) -> int:
    length = 0
    if buffer.startswith(_RESOURCES_TAG):
        for index, byte in enumerate(buffer[1:6]):
            length |= (byte & 0x7F) << (7 * index)
            if byte < 0x80:
                return index + 2 + length
    return 0


def decode_any(decoder: ProtobufDecoder, message: bytes) -> Decoded:
    """A file does not say which signal it holds, but only the right one gives valid records."""
    traces = None
    with suppress(MalformedError):
        traces = decoder.decode(message, "traces")
        if traces.spans:
            return traces
    with suppress(MalformedError):
        logs = decoder.decode(message, "logs")
        if any(log.time_ns or log.observed_ns for log in logs.logs):
            return logs
    if traces is None:
        raise MalformedError("not OTLP protobuf traces or logs")
    return traces
