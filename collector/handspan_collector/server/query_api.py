"""The store's operations over HTTP, for the other processes that share it."""

from __future__ import annotations

from http import HTTPStatus
from typing import cast

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server.access import Access
from handspan_collector.server.bodies import read_body
from handspan_collector.server.budget import Budget
from handspan_collector.server.refusals import headers_for
from handspan_collector.store import rpc
from handspan_collector.store.interface import Store, Written


class _RedactingWriter:
    """An import follows this server's redaction settings as well as its sender's."""

    def __init__(self, store: Store, redactor: Redactor) -> None:
        self._store, self._redactor = store, redactor

    def write(self, batch: Batch) -> Written:
        return self._store.write(self._redactor.batch(batch))


def route(store: Store, redactor: Redactor, access: Access, budget: Budget) -> Route:
    writer = cast(Store, _RedactingWriter(store, redactor))

    async def answer(request: Request) -> Response:
        access.check_origin(request.headers)
        access.check_token(request.headers.get("authorization"), reads=True)
        operation = request.path_params["operation"]
        target = writer if operation == "write" else store
        with budget.lease() as hold:
            body = await read_body(request, hold)
            try:
                reply = await run_in_threadpool(rpc.answer, target, operation, body)
            except HandspanError as error:
                status = rpc.status_of(error)
                return PlainTextResponse(str(error), status, headers_for(status))
        return Response(reply, HTTPStatus.OK, media_type=rpc.media_type(operation))

    return Route("/api/v1/{operation}", answer, methods=["POST"])
