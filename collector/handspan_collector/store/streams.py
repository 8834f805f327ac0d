"""Tables and packed batches as Arrow IPC streams, one after another."""

from __future__ import annotations

import msgspec
import pyarrow as pa

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch
from handspan_collector.store.packing import SCHEMAS, Packed
from handspan_collector.store.unpacking import unpack


def encode_tables(*tables: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    for table in tables:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    return bytes(sink.getvalue())


def decode_tables(body: bytes, count: int) -> list[pa.Table]:
    source = pa.BufferReader(body)
    return [pa.ipc.open_stream(source).read_all() for _ in range(count)]


def decode_batch(body: bytes) -> Batch:
    try:
        tables = decode_tables(body, len(SCHEMAS))
        for table in tables:
            table.validate(full=True)
        return unpack(Packed(*tables))
    except (
        pa.ArrowException,
        msgspec.DecodeError,
        LookupError,
        OSError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise HandspanError(f"The body is not a packed batch: {error!r}") from None
