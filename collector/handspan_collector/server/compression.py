"""Decompress a request without ever holding more than the size limit."""

from __future__ import annotations

import zlib
from http import HTTPStatus

from handspan_collector.server.refusals import MAX_REQUEST_BYTES, RefusedError, too_large

_WINDOW_BITS = {"gzip": 31, "x-gzip": 31, "deflate": 15}
ENCODINGS = frozenset({"", "identity", *_WINDOW_BITS})
_MAX_MEMBERS = 100


def decompress(body: bytes, encoding: str) -> bytes:
    if encoding not in _WINDOW_BITS:
        return body
    members: list[bytes] = []
    room = MAX_REQUEST_BYTES
    while body:
        stream = zlib.decompressobj(_WINDOW_BITS[encoding])
        try:
            members.append(stream.decompress(body, room + 1))
        except zlib.error:
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"the body is not {encoding}") from None
        if (room := room - len(members[-1])) < 0:
            raise too_large()
        if not stream.eof or len(members) > _MAX_MEMBERS:
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"the {encoding} body is cut off or damaged")
        body = stream.unused_data
    return b"".join(members)
