import json
import math

import pytest
from google.protobuf.json_format import MessageToJson

from handspan_collector.model.raw import Batch, JsonArray
from handspan_collector.otlp import records
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.protobuf import ProtobufDecoder
from handspan_collector.otlp.records import MalformedError
from handspan_collector.otlp.redaction import Redactor
from tests.collector.otlp.test_redaction import in_every_field
from tests.collector.otlp.wire import (
    TRACE_ID,
    json_of,
    message_of,
    protobuf_of,
    span,
    through_json,
    through_protobuf,
)

routes = pytest.mark.parametrize("route", [through_json, through_protobuf])


def decode_json(*spans):
    ids = {"traceId": TRACE_ID, "spanId": "00000000000000aa"}
    request = {"resourceSpans": [{"scopeSpans": [{"spans": [ids | each for each in spans]}]}]}
    return JsonDecoder(Redactor()).decode(json.dumps(request).encode(), "traces")


@routes
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[{"a":1},{"b":"},{"}]', JsonArray(('{"a":1}', '{"b":"},{"}'))),
        ('[{"a": "é"}, {"b": 2}]', JsonArray(('{"a": "é"}', '{"b": 2}'), ", ")),
        ("[{} ,{}]", None),
        ("[{},  {},{}]", None),
        ("[{'python': 1}]", None),
        ('[{"a":1}] and [{"b":2}]', None),
        ("[1,2]", None),
    ],
)
def test_arrays_of_objects_are_split_only_if_they_join_again(route, text, expected):
    value = route(Batch([span(attributes={"a": text})]), Redactor()).spans[0].attributes["a"]
    assert value == (expected or text)
    assert str(value) == text


@routes
def test_a_repeated_message_is_held_once(route):
    history = [{"content": f"message {number}"} for number in range(3)]
    calls = [span(n, attributes={"in": json.dumps(history[:n])}) for n in (2, 3)]
    first, second = (each.attributes["in"] for each in route(Batch(calls), Redactor()).spans)
    assert first.items[1] is second.items[1]


@pytest.mark.parametrize("options", [{}, {"preserving_proto_field_name": True}])
def test_protobufs_own_json_with_base64_ids_and_enum_names(options):
    sent = [in_every_field("snake_case").spans[0], span(2, kind=3, status_code=2)]
    printed = MessageToJson(message_of(json_of(*sent)), **options)
    assert "STATUS_CODE_ERROR" in printed
    assert JsonDecoder(Redactor()).decode(printed.encode(), "traces").spans == sent


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"intValue": 40, "future": 1}, 40),
        ({"intValue": "4e1"}, 40),
        ({"intValue": 1e21}, 1e21),
        ({"doubleValue": 2}, 2.0),
        ({"doubleValue": "-Infinity"}, -math.inf),
        ({"doubleValue": math.inf}, math.inf),
        ({"boolValue": False}, False),
        ({"stringValue": "cut \ud83d"}, "cut \ufffd"),
        ({"stringValue": None, "boolValue": True}, True),
        ({"bytesValue": "-_8"}, b"\xfb\xff"),
        ({"arrayValue": {}}, []),
        (None, None),
    ],
)
def test_values_as_json_senders_write_them(value, expected):
    got = decode_json({"attributes": [{"key": "a", "value": value}]}).spans[0].attributes["a"]
    assert (got, type(got)) == (expected, type(expected))


def test_ids_are_lower_case_and_a_zero_parent_is_none():
    (got,) = decode_json({"traceId": TRACE_ID.upper(), "parentSpanId": "0" * 16}).spans
    assert (got.trace_id, got.parent_id) == (TRACE_ID, None)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"trace_id": ""}, records.BAD_TRACE_ID),
        ({"trace_id": "0" * 32}, records.BAD_TRACE_ID),
        ({"span_id": "abcd"}, records.BAD_SPAN_ID),
        ({"parent_id": "abcd"}, records.BAD_PARENT_ID),
        ({"end_ns": 2**63}, records.BAD_TIME),
    ],
)
def test_an_invalid_span_is_counted_and_its_neighbours_are_kept(fields, reason):
    sent = [span(1), span(2, **fields), span(3)]
    for decoder, encode in ((JsonDecoder, json_of), (ProtobufDecoder, protobuf_of)):
        decoded = decoder(Redactor()).decode(encode(*sent), "traces")
        assert (decoded.spans, decoded.rejected) == (sent[::2], {reason: 1})


@pytest.mark.parametrize(
    "fields", [{"name": 5}, {"startTimeUnixNano": -1}, {"attributes": {"a": 1}}, {"kind": "BIG"}]
)
def test_a_field_of_the_wrong_type_costs_only_its_span(fields):
    decoded = decode_json({}, fields)
    assert (len(decoded.spans), decoded.rejected) == (1, {records.BAD_FIELD: 1})


def test_a_protobuf_string_cut_inside_a_character_is_mended():
    body = protobuf_of(span(attributes={"a": "cut ab"})).replace(b"cut ab", b"cut \xe6\x9d")
    (got,) = ProtobufDecoder(Redactor()).decode(body, "traces").spans
    assert got.attributes == {"a": "cut \ufffd"}


@routes
def test_the_nesting_limit_is_exact(route):
    value = "deep"
    for _ in range(records.MAX_NESTING):
        value = [value]
    allowed = Batch([span(attributes={"a": value})], [])
    assert route(allowed, Redactor()) == allowed
    with pytest.raises(MalformedError, match="nested deeper than 30"):
        route(Batch([span(attributes={"a": [value]})]), Redactor())


@pytest.mark.parametrize(
    "body", [b"[]", b"null", b'"a"', b'{"resourceSpans": 1}', b'{"resourceLogs": []}', b"[" * 9999]
)
def test_json_that_is_no_trace_request(body):
    with pytest.raises(MalformedError):
        JsonDecoder(Redactor()).decode(body, "traces")
