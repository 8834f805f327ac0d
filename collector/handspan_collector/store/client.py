"""One call of the query API, over HTTP."""

from __future__ import annotations

import http.client
import ssl
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import msgspec

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError, NotFoundError, StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.store import rpc
from handspan_collector.store.interface import Written

_LARGEST_WRITE = 60 * 2**20  # a server takes 64 MiB at once
_CONNECT_SECONDS = 10
_REPLY_SECONDS = 120
_REWRITES = ("compact", "backup", "expire", "delete")  # these take as long as the store is large


class ServerGoneError(StoreUnavailableError):
    """Nothing listens at the address, or it hung up."""


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    token: str | None = None
    certificate: str | None = None  # a file with the one certificate to trust, under any name

    def call(self, operation: str, arguments: Mapping[str, Any]) -> Any:
        request, media_type = rpc.encode_request(operation, arguments)
        if operation == "write" and len(request) > _LARGEST_WRITE:
            parts = [self.call("write", {"batch": half}) for half in _halves(arguments["batch"])]
            return Written(sum(part.spans for part in parts), sum(part.logs for part in parts))
        patience = None if operation in _REWRITES else _REPLY_SECONDS + arguments.get("seconds", 0)
        status, body = self._post(operation, request, media_type, patience)
        if status != 200:
            raise self._error(status, body)
        try:
            return rpc.decode_reply(operation, body)
        except (msgspec.DecodeError, ValueError, OSError):
            raise HandspanError(f"{self.url} did not answer as a Handspan server does") from None

    def begin(self) -> None:
        """Each call has a connection of its own, so there is nothing to keep."""

    def end(self) -> None:
        pass

    def _post(
        self, operation: str, body: bytes, media_type: str, patience: float | None
    ) -> tuple[int, bytes]:
        headers = {"Content-Type": media_type}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        path = f"{urlsplit(self.url).path.rstrip('/')}/api/v1/{operation}"
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                connection.sock.settimeout(patience)
                # A refusal can arrive before the whole body has left.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request("POST", path, body, headers)
                response = connection.getresponse()
                return response.status, response.read()
        except ssl.SSLCertVerificationError as error:
            raise HandspanError(
                f"The certificate of {self.url} is not trusted ({error.verify_message}); "
                "set SSL_CERT_FILE to its authority's"
            ) from None
        except TimeoutError:
            raise StoreUnavailableError(
                f"The server at {self.url} did not answer in time"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            cause = plain(getattr(error, "strerror", None) or str(error), 100)
            raise ServerGoneError(f"Cannot reach the server at {self.url}: {cause}") from None

    def _connection(self) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        if url.scheme == "http":
            return http.client.HTTPConnection(url.netloc, timeout=_CONNECT_SECONDS)
        context = ssl.create_default_context(cafile=self.certificate)
        if self.certificate:
            context.check_hostname = False
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return http.client.HTTPSConnection(url.netloc, timeout=_CONNECT_SECONDS, context=context)

    def _error(self, status: int, body: bytes) -> HandspanError:
        text = plain(body.decode(errors="replace"), 1000)
        if status == 400:
            return HandspanError(text)
        if status == 404:
            return NotFoundError(f"{self.url}: {text}")
        if status == 401:
            return HandspanError(f"{self.url} needs its token: set HANDSPAN_TOKEN")
        if status == 503:
            return StoreUnavailableError(text)
        kind = StoreUnavailableError if status in (429, 502, 504) else HandspanError
        return kind(f"{self.url} answered {status}: {text}")


def _halves(batch: Batch) -> tuple[Batch, Batch]:
    if len(batch.spans) + len(batch.logs) < 2:
        raise HandspanError(f"One record is larger than a server takes, {_LARGEST_WRITE >> 20} MiB")
    spans, logs = (len(batch.spans) + 1) // 2, len(batch.logs) // 2
    return (
        Batch(batch.spans[:spans], batch.logs[:logs]),
        Batch(batch.spans[spans:], batch.logs[logs:], batch.conflicts),
    )
