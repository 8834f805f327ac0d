"""The query API: `POST /api/v1/{operation}` calls the store's method of that name.

A request is a JSON object of the method's arguments, and a reply is its result as JSON. Tables
travel as an Arrow IPC stream, and batches as the four streams of their packed form.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from handspan_collector.errors import HandspanError, NotFoundError, StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import Selection, Summary, TableName
from handspan_collector.store.interface import (
    PendingTrace,
    Progress,
    Scoring,
    Shard,
    Store,
    StoreStatus,
    Written,
)
from handspan_collector.store.storable import storable

if TYPE_CHECKING:
    from handspan_collector.store.packing import Packed

JSON = "application/json"
ARROW = "application/vnd.apache.arrow.stream"

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]
_TABLE = object()


@dataclass(frozen=True)
class _Operation:
    result: Any
    required: Mapping[str, Any]
    optional: Mapping[str, Any] | None = None


OPERATIONS = {
    "write": _Operation(Written, {}),
    "read": _Operation(Batch, {"trace_ids": list[str]}),
    "trace_ids": _Operation(list[str], {}),
    "count_rejected": _Operation(None, {"reason": str, "count": _Count}),
    "pending": _Operation(
        list[PendingTrace], {"limit": _Count, "stale_before_ns": int, "shard": Shard}
    ),
    "link": _Operation(set[str], {"keys": dict[str, list[int]]}),
    "save": _Operation(None, {"summaries": list[Summary], "progress": list[Progress]}),
    "scoring": _Operation(Scoring | None, {}),
    "set_scoring": _Operation(None, {"scoring": Scoring}, {"force": bool}),
    "resolve": _Operation(tuple[str, ...], {"id": str}, {"project": str | None}),
    "table": _Operation(
        _TABLE,
        {"name": TableName, "selection": Selection},
        {"columns": list[str] | None, "limit": _Count | None},
    ),
    "choices": _Operation(dict[str, list[str]], {}),
    "sql": _Operation(_TABLE, {"query": str}, {"max_rows": _Count, "seconds": _Seconds}),
    "add_reviews": _Operation(None, {"entries": list[ReviewEntry]}),
    "reviews": _Operation(list[ReviewEntry], {}),
    "delete": _Operation(int, {"trace_ids": list[str]}),
    "older_than": _Operation(list[str], {"before": datetime}),
    "expire": _Operation(int, {"before": datetime}),
    "compact": _Operation(None, {}),
    "backup": _Operation(None, {"path": str}),
    "is_served": _Operation(bool, {}),
    "status": _Operation(StoreStatus, {}),
}


def answer(store: Store, operation: str, body: bytes) -> bytes:
    """Run one request. It blocks, and raises `HandspanError`: see `status_of`."""
    from handspan_collector.store import streams

    if operation not in OPERATIONS:
        raise NotFoundError(f"The query API has no operation {operation!r}")
    if operation == "write":
        return _to_json(store.write(streams.decode_batch(body)))
    arguments = _decode_arguments(operation, body)
    if operation == "is_served":
        return _to_json(True)
    if operation == "read":
        return streams.encode_tables(*_read_packed(store, **arguments))
    try:
        result = getattr(store, operation)(**arguments)
    except OverflowError:
        raise HandspanError(f"Bad arguments for {operation}: a number is out of range") from None
    is_table = OPERATIONS[operation].result is _TABLE
    return streams.encode_tables(result) if is_table else _to_json(result)


def media_type(operation: str) -> str:
    """Of a reply."""
    return ARROW if OPERATIONS[operation].result in (_TABLE, Batch) else JSON


def status_of(error: HandspanError) -> int:
    """The status of the reply whose body is the error's text."""
    if isinstance(error, StoreUnavailableError):
        return 503
    return 404 if isinstance(error, NotFoundError) else 400


def encode_request(operation: str, arguments: Mapping[str, Any]) -> tuple[bytes, str]:
    """The body and its media type."""
    if operation != "write":
        return _to_json(arguments), JSON
    from handspan_collector.store import packing, streams

    return streams.encode_tables(*packing.pack(arguments["batch"])), ARROW


def decode_reply(operation: str, body: bytes) -> Any:
    result = OPERATIONS[operation].result
    if media_type(operation) == JSON:
        return msgspec.json.decode(body, type=result)
    from handspan_collector.store import streams

    return streams.decode_batch(body) if result is Batch else streams.decode_tables(body, 1)[0]


def _read_packed(store: Store, trace_ids: list[str]) -> Packed:
    from handspan_collector.store.packing import ReadsPacked, pack

    if isinstance(store, ReadsPacked):
        return store.read_packed(trace_ids)
    return pack(store.read(trace_ids))


def _to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeError:
        return msgspec.json.encode(storable(value))


def _decode_arguments(operation: str, body: bytes) -> dict[str, Any]:
    try:
        request = _decoder(operation).decode(body or b"{}")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HandspanError(f"Bad arguments for {operation}: {error}") from None
    given = msgspec.structs.asdict(request)
    return {name: value for name, value in given.items() if value is not msgspec.UNSET}


@cache
def _decoder(operation: str) -> msgspec.json.Decoder[Any]:
    signature = OPERATIONS[operation]
    optional = [(name, kind, msgspec.UNSET) for name, kind in (signature.optional or {}).items()]
    fields: list[Any] = [*signature.required.items(), *optional]
    return msgspec.json.Decoder(msgspec.defstruct(operation, fields, forbid_unknown_fields=True))
