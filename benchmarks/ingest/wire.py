"""OTLP protobuf by concatenation, so that a history is encoded once however often it is resent.

The official classes would copy it into every span, and take longer than the collector under test.
"""

import struct

_TIMES = struct.Struct("<BQBQ")  # fields 7 and 8 of a span
_STATUS_OK = b"\x7a\x02\x18\x01"
INTERNAL, CLIENT = 1, 3


def attributes(values, field=9):
    """Encoded attributes, which join by `+`. In a span they are field 9."""
    return b"".join(
        _field(field, _field(1, key.encode()) + _field(2, _any_value(value)))
        for key, value in values.items()
    )


def span(trace_id, span_id, parent_id, name, kind, start_ns, end_ns, encoded_attributes):
    """A span as an element of its scope's list."""
    parts = (
        _field(1, trace_id),
        _field(2, span_id),
        _field(4, parent_id) if parent_id else b"",
        _field(5, name.encode()),
        bytes((6 << 3, kind)),
        _TIMES.pack(7 << 3 | 1, start_ns, 8 << 3 | 1, end_ns),
        encoded_attributes,
        _STATUS_OK,
    )
    return _field(2, b"".join(parts))


def request(resource, spans):
    scope = _field(1, _field(1, b"handspan.benchmarks"))
    in_resource = _field(1, attributes(resource, 1)) + _field(2, b"".join([scope, *spans]))
    return _field(1, in_resource)


def _any_value(value):
    return _field(1, value.encode()) if isinstance(value, str) else b"\x18" + _varint(value)


def _field(number, payload):
    size = len(payload)
    if size < 128:
        return bytes((number << 3 | 2, size)) + payload
    return bytes((number << 3 | 2,)) + _varint(size) + payload


def _varint(number):
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)
