"""OTLP over gRPC."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from http import HTTPStatus
from pathlib import Path

import grpc
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from handspan_collector.otlp.records import Signal
from handspan_collector.server.access import Access, address
from handspan_collector.server.ingest import Export, Ingest
from handspan_collector.server.refusals import (
    MAX_REQUEST_BYTES,
    READ_SECONDS,
    RETRY_SECONDS,
    RefusedError,
    too_large,
    too_slow,
)

_SERVICES: dict[Signal, str] = {
    "traces": "trace.v1.TraceService",
    "logs": "logs.v1.LogsService",
    "metrics": "metrics.v1.MetricsService",
}
_CODES = {
    HTTPStatus.BAD_REQUEST: grpc.StatusCode.INVALID_ARGUMENT,
    HTTPStatus.UNAUTHORIZED: grpc.StatusCode.UNAUTHENTICATED,
    HTTPStatus.REQUEST_TIMEOUT: grpc.StatusCode.DEADLINE_EXCEEDED,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    HTTPStatus.SERVICE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
}
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.so_reuseport", 0),  # else two collectors would share a port, and split the spans
)
# gRPC tells a message's size only once it is whole.
_ASSUMED_BYTES = 4 * 2**20


async def start(ingest: Ingest, access: Access, port: int) -> tuple[grpc.aio.Server, int]:
    """Return the running server and its port."""
    handlers = [_service(ingest, access, signal) for signal in _SERVICES]
    server = grpc.aio.server(handlers=handlers, options=_OPTIONS)
    target = address(access.host, port)
    if access.certificate and access.private_key:
        pair = Path(access.private_key).read_bytes(), Path(access.certificate).read_bytes()
        port = server.add_secure_port(target, grpc.ssl_server_credentials([pair]))
    else:
        port = server.add_insecure_port(target)
    await server.start()
    return server, port


def _service(ingest: Ingest, access: Access, signal: Signal) -> grpc.GenericRpcHandler:
    async def export(
        messages: AsyncIterator[bytes], context: grpc.aio.ServicerContext[bytes, bytes]
    ) -> bytes:
        try:
            token = dict(context.invocation_metadata() or ()).get("authorization")
            access.check_token(token if isinstance(token, str) else None, reads=False)
            with ingest.budget.lease() as hold:
                hold(_ASSUMED_BYTES)
                body = await _read(messages)
                hold(len(body))
                reply = await ingest.accept(Export(signal, body))
        except RefusedError as refusal:
            ingest.note_request("grpc", refusal)
            await context.abort(_CODES[refusal.status], str(refusal), _details(refusal))
        ingest.note_request("grpc", None)
        return reply.SerializeToString()

    # On the wire a unary call is a stream of one. As a stream, it is checked before it is read.
    method: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(export)
    name = f"opentelemetry.proto.collector.{_SERVICES[signal]}"
    return grpc.method_handlers_generic_handler(name, {"Export": method})


async def _read(messages: AsyncIterator[bytes]) -> bytes:
    try:
        async with asyncio.timeout(READ_SECONDS):
            return await anext(aiter(messages))
    except TimeoutError:
        raise too_slow() from None
    except StopAsyncIteration:
        # gRPC has answered already, and does not say why.
        cause = f"the sender hung up, or else: {too_large()}"
        raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause) from None


def _details(refusal: RefusedError) -> tuple[tuple[str, bytes], ...]:
    if refusal.status != HTTPStatus.SERVICE_UNAVAILABLE:
        return ()
    retry = RetryInfo(retry_delay={"seconds": RETRY_SECONDS})
    status = Status(code=grpc.StatusCode.UNAVAILABLE.value[0], message=str(refusal))
    status.details.add().Pack(retry)
    return (
        ("grpc-status-details-bin", status.SerializeToString()),
        ("google.rpc.retryinfo-bin", retry.SerializeToString()),  # where the Python SDK looks
    )
