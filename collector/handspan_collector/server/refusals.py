"""Why a request is refused. The status tells an OTLP sender whether to try again."""

from __future__ import annotations

from http import HTTPStatus

MAX_REQUEST_BYTES = 64 * 2**20
READ_SECONDS = 60.0
RETRY_SECONDS = 1  # senders drop a batch that they cannot retry within about ten seconds
SEND_LESS = "send smaller batches (OTEL_BSP_MAX_EXPORT_BATCH_SIZE)"


class RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def too_large() -> RefusedError:
    return RefusedError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        f"a request may hold {MAX_REQUEST_BYTES // 2**20} MiB after decompression; {SEND_LESS}",
    )


def try_again(cause: str) -> RefusedError:
    return RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, cause)


def too_slow() -> RefusedError:
    return RefusedError(
        HTTPStatus.REQUEST_TIMEOUT, f"a request must arrive within {READ_SECONDS:g} seconds"
    )


def headers_for(status: int) -> dict[str, str]:
    match status:
        case HTTPStatus.UNAUTHORIZED:
            return {"WWW-Authenticate": "Bearer"}
        case HTTPStatus.REQUEST_TIMEOUT:
            return {"Connection": "close"}
        case HTTPStatus.SERVICE_UNAVAILABLE:
            return {"Retry-After": str(RETRY_SECONDS)}
    return {}
