"""An OTLP receiver, HTTP and gRPC, that runs on a thread of the calling process."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack
from typing import Self

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server import otlp_http, ports
from handspan_collector.server.access import Access
from handspan_collector.server.http import GRACE_SECONDS, http_server
from handspan_collector.server.ingest import Ingest, OnRejected, Sink
from handspan_collector.server.refusals import RefusedError, headers_for


class Receiver:
    """`with Receiver(sink) as receiver:` listens on free loopback ports.

    The sink gets redacted batches, one at a time, and a sender is answered once it returns.
    Leaving the block lets requests in flight finish. A `grpc_port` of None leaves gRPC out.
    """

    def __init__(
        self,
        sink: Sink,
        redactor: Redactor | None = None,
        *,
        access: Access | None = None,
        port: int = 0,
        grpc_port: int | None = 0,
        on_rejected: OnRejected | None = None,
        more_routes: Callable[[Ingest], Sequence[Route]] = lambda _: (),
    ) -> None:
        self.access = access or Access()
        self.port, self.grpc_port = port, grpc_port
        with ExitStack() as stack:
            self._listener = stack.enter_context(ports.listen(self.access.host, port, "--port"))
            self.port = self._listener.getsockname()[1]
            if grpc_port:
                ports.probe(self.access.host, grpc_port, "--grpc-port")
            self.ingest = Ingest(sink, redactor or Redactor(), on_rejected)
            stack.callback(self.ingest.close)
            app = Starlette(
                routes=[
                    *otlp_http.routes(self.ingest, self.access),
                    Route("/healthz", self._health),
                    *more_routes(self.ingest),
                ],
                exception_handlers={RefusedError: _refused, 404: _not_found},
            )
            self._http = http_server(app, self.access, ws="none", lifespan="off")
            started: Future[None] = Future()
            self._thread = threading.Thread(
                target=lambda: asyncio.run(self._serve(started)), name="receiver", daemon=True
            )
            self._thread.start()
            started.result()
            self._cleanup = stack.pop_all()

    @property
    def url(self) -> str:
        """The value for OTEL_EXPORTER_OTLP_ENDPOINT."""
        return self.access.url(self.port)

    @property
    def grpc_url(self) -> str | None:
        return self.access.url(self.grpc_port) if self.grpc_port else None

    def close(self) -> None:
        self._http.should_exit = True
        self._thread.join()
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _serve(self, started: Future[None]) -> None:
        async with AsyncExitStack() as stack:
            try:
                if self.grpc_port is not None:
                    from handspan_collector.server import otlp_grpc

                    grpc, port = await otlp_grpc.start(self.ingest, self.access, self.grpc_port)
                    self.grpc_port = port
                    stack.push_async_callback(grpc.stop, GRACE_SECONDS)
            except Exception as error:
                started.set_exception(error)
                return
            started.set_result(None)  # the HTTP port is listening already
            await self._http.serve([self._listener])

    async def _health(self, request: Request) -> Response:
        self.access.check_origin(request.headers)
        return JSONResponse({"status": "degraded" if self.ingest.fault else "ok"})


def _refused(_: Request, error: Exception) -> Response:
    assert isinstance(error, RefusedError)
    return PlainTextResponse(str(error), error.status, headers_for(error.status))


def _not_found(*_: object) -> Response:
    return PlainTextResponse("This is Handspan's OTLP port: POST /v1/traces or /v1/logs.", 404)
