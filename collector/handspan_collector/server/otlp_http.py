"""OTLP over HTTP: protobuf or JSON, answered in kind."""

from __future__ import annotations

import asyncio
from functools import partial
from http import HTTPStatus
from typing import get_args

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from handspan_collector.otlp.records import Signal
from handspan_collector.server.access import Access
from handspan_collector.server.bodies import read_body
from handspan_collector.server.compression import ENCODINGS
from handspan_collector.server.ingest import Export, Ingest
from handspan_collector.server.refusals import RefusedError, headers_for

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"


def routes(ingest: Ingest, access: Access) -> list[Route]:
    return [
        Route(f"/v1/{signal}", partial(_export, ingest, access, signal), methods=["POST"])
        for signal in get_args(Signal)
    ]


async def _export(ingest: Ingest, access: Access, signal: Signal, request: Request) -> Response:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    encoding = request.headers.get("content-encoding", "").strip().lower()
    try:
        access.check_origin(request.headers)
        access.check_token(request.headers.get("authorization"), reads=False)
        if media_type not in (_JSON, _PROTOBUF) or encoding not in ENCODINGS:
            raise RefusedError(
                HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
                f"send Content-Type {_PROTOBUF} or {_JSON}, as it is or with gzip or deflate",
            )
        with ingest.budget.lease() as hold:
            body = await read_body(request, hold)
            reply = await ingest.accept(Export(signal, body, media_type == _JSON, encoding))
    except asyncio.CancelledError:  # left alone, uvicorn would answer 500
        stopping = Status(message="the collector is stopping")
        return _respond(stopping, media_type, HTTPStatus.SERVICE_UNAVAILABLE)
    except RefusedError as refusal:
        ingest.note_request("http", refusal)
        return _respond(Status(message=str(refusal)), media_type, refusal.status)
    ingest.note_request("http", None)
    return _respond(reply, media_type, HTTPStatus.OK)


def _respond(message: Message, media_type: str, status: HTTPStatus) -> Response:
    if media_type == _PROTOBUF:
        return Response(message.SerializeToString(), status, headers_for(status), _PROTOBUF)
    return Response(MessageToJson(message, indent=None), status, headers_for(status), _JSON)
