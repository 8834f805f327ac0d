"""Read an HTTP body within the limits on size, queued bytes and time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request

from handspan_collector.server.refusals import (
    MAX_REQUEST_BYTES,
    READ_SECONDS,
    RefusedError,
    too_large,
    too_slow,
)


async def read_body(request: Request, hold: Callable[[int], None]) -> bytes:
    """Bytes are held as they arrive, so a sender that only promises them costs nothing."""
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise too_large()
    chunks, size = [], 0
    try:
        async with asyncio.timeout(READ_SECONDS):
            async for chunk in request.stream():
                if (size := size + len(chunk)) > MAX_REQUEST_BYTES:
                    raise too_large()
                hold(size)
                chunks.append(chunk)
    except TimeoutError:
        raise too_slow() from None
    except ClientDisconnect:
        raise RefusedError(HTTPStatus.BAD_REQUEST, "the sender hung up mid-request") from None
    return b"".join(chunks)
