"""A bound on the parts of a request: records, attributes, events and the values in them.

A part takes two bytes on the wire and a hundred in memory, so size alone bounds too little.
"""

from __future__ import annotations

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from handspan_collector.otlp.records import Signal
from handspan_collector.server.refusals import SEND_LESS, RefusedError

MAX_PARTS = 2_000_000

# A part's tag starts with one of these bytes. A tag in more bytes than it needs ends in zero.
_TAGS = {0} | {number << 3 | 2 for number in (1, 2, 3, 4, 5, 6, 9, 11, 13, 15)}
_OTHER_BYTES = bytes(set(range(256)) - _TAGS)
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type


def check_parts(body: bytes, signal: Signal, *, is_json: bool) -> None:
    if len(body) <= 2 * MAX_PARTS or signal == "metrics":
        return
    if is_json:
        count = body.count(b"{") + body.count(b"[")
    elif (count := len(body.translate(None, _OTHER_BYTES))) > MAX_PARTS:
        count = _count_messages(body, (TracesData if signal == "traces" else LogsData).DESCRIPTOR)
    if count > MAX_PARTS:
        raise RefusedError(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"a request may hold {MAX_PARTS:,} records, attributes and values; {SEND_LESS}",
        )


def _count_messages(body: bytes, descriptor: Any) -> int:
    """Walk the wire format without building anything. The decoder reports what is damaged."""
    count, at = 0, 0
    open_messages = [(descriptor.fields_by_number, len(body))]
    with suppress(IndexError):
        while count <= MAX_PARTS:
            fields, end = open_messages[-1]
            if at >= end:
                open_messages.pop()
                continue
            tag, at = _varint(body, at)
            if tag & 7 == 2:
                length, at = _varint(body, at)
                if (field := fields.get(tag >> 3)) and field.message_type:
                    count += 1
                    open_messages.append((field.message_type.fields_by_number, at + length))
                else:
                    at += length
            elif tag & 7 == 0:
                _, at = _varint(body, at)
            else:
                at += _FIXED_SIZES.get(tag & 7, 0)
    return count


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := body[at]) & 0x80 and shift < 64:
        value |= (byte & 0x7F) << shift
        shift, at = shift + 7, at + 1
    return value | byte << shift, at + 1
