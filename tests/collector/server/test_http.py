import gzip
import json
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from handspan_collector.errors import StoreUnavailableError
from handspan_collector.otlp import records
from handspan_collector.server import bodies, budget, http, parts
from handspan_collector.server.refusals import MAX_REQUEST_BYTES
from tests.collector.otlp.wire import json_of, protobuf_of, span
from tests.support.server import JSON, PROTOBUF, request, wait_for

GZIP = {"Content-Encoding": "gzip"}
BODY = protobuf_of(span())


def post(receiver, body=BODY, headers=PROTOBUF, path="/v1/traces"):
    return request("POST", receiver.url + path, body, headers)


def begin_request(receiver, length, sent):
    connection = socket.create_connection(("127.0.0.1", receiver.port), timeout=60)
    head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + sent)
    return connection


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (BODY, PROTOBUF),
        (gzip.compress(BODY), PROTOBUF | GZIP),
        (gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), PROTOBUF | GZIP),
        (zlib.compress(BODY), PROTOBUF | {"Content-Encoding": "deflate"}),
        (json_of(span()), {"Content-Type": "Application/JSON; charset=utf-8"}),
        ([BODY[:9], BODY[9:]], PROTOBUF),
    ],
    ids=["plain", "gzip", "gzip-members", "deflate", "json", "chunked"],
)
def test_each_encoding_is_answered_in_kind(receiver, sink, body, headers):
    reply = post(receiver, body, headers)
    expected = (JSON, b"{}") if "JSON" in headers["Content-Type"] else (PROTOBUF, b"")
    assert (reply.status, reply.body) == (200, expected[1])
    assert reply.headers["Content-Type"] == expected[0]["Content-Type"]
    assert sink.spans == [span()]


def test_empty_requests_and_metrics_are_accepted_and_discarded(receiver, sink):
    assert post(receiver, b"").status == post(receiver, b"{}", JSON).status == 200
    assert post(receiver, b'{"resourceMetrics": [{}]}', JSON, "/v1/metrics").status == 200
    assert sink.batches == []


def test_bad_requests_get_the_specified_status_and_the_next_one_works(receiver, sink):
    for status, body, headers, cause in [
        (400, BODY[:-3], PROTOBUF, "cut off"),
        (400, gzip.compress(BODY)[:-4], PROTOBUF | GZIP, "cut off"),
        (400, BODY, PROTOBUF | GZIP, "not gzip"),
        (400, b'{"resourceSpans": [', JSON, "not JSON"),
        (400, b'{"a":' * 100_000, JSON, "nested deeper"),
        (400, b'{"resourceLogs": []}', JSON, "these are logs"),
        (413, gzip.compress(bytes(MAX_REQUEST_BYTES + 1), 1), JSON | GZIP, "64 MiB"),
        (415, BODY, {"Content-Type": "text/plain"}, "application/x-protobuf"),
        (415, BODY, PROTOBUF | {"Content-Encoding": "br"}, "gzip"),
    ]:
        reply = post(receiver, body, headers)
        in_json = reply.headers["Content-Type"] == "application/json"
        said = (
            json.loads(reply.body)["message"] if in_json else Status.FromString(reply.body).message
        )
        assert (reply.status, cause in said) == (status, True), said
    assert request("GET", receiver.url + "/v1/traces").status == 405
    assert b"/v1/traces" in post(receiver, path="/").body
    assert post(receiver).status == 200 and sink.spans == [span()]


def test_a_declared_length_over_the_limit_is_refused_before_the_body(receiver):
    with begin_request(receiver, MAX_REQUEST_BYTES + 1, b"") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_chunked_body_is_refused_at_the_limit(receiver, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_REQUEST_BYTES", 100)
    assert post(receiver, [b" " * 60] * 2, JSON).status == 413
    assert receiver.ingest.budget.used == 0


def test_too_many_parts_are_refused_but_text_that_resembles_tags_is_not(receiver, monkeypatch):
    monkeypatch.setattr(parts, "MAX_PARTS", 100)
    many = span(attributes={"a": [None] * 200})
    assert post(receiver, protobuf_of(many)).status == 413
    assert post(receiver, json_of(many), JSON).status == 413
    assert post(receiver, protobuf_of(span(attributes={"a": "2" * 900, "b": 0.5}))).status == 200


def test_invalid_spans_are_a_partial_success(start, sink):
    counted = []
    receiver = start(on_rejected=lambda *told: counted.append(told))
    sent = span(), span(2, trace_id="")
    partial = ExportTraceServiceResponse.FromString(post(receiver, protobuf_of(*sent)).body)
    assert partial.partial_success.rejected_spans == 1
    assert json.loads(post(receiver, json_of(*sent), JSON).body)["partialSuccess"] == {
        "rejectedSpans": "1",
        "errorMessage": f"1 where {records.BAD_TRACE_ID}",
    }
    assert sink.spans == [span()] * 2 and counted == [(records.BAD_TRACE_ID, 1)] * 2


@pytest.mark.parametrize("error", [StoreUnavailableError("disk full"), ZeroDivisionError()])
def test_any_fault_of_the_store_asks_for_a_retry(receiver, sink, error):
    def health():
        return json.loads(request("GET", receiver.url + "/healthz").body)["status"]

    sink.error = error
    reply = post(receiver)
    assert (reply.status, reply.headers["Retry-After"], health()) == (503, "1", "degraded")
    assert (post(receiver).status, health()) == (200, "ok")


def test_the_answer_waits_for_the_commit_and_a_full_queue_refuses(receiver, sink, monkeypatch):
    monkeypatch.setattr(budget, "MAX_QUEUED_BYTES", 4 * len(BODY))
    sink.go.clear()
    with ThreadPoolExecutor(4) as pool:
        replies = [pool.submit(post, receiver)]
        assert sink.entered.wait(60)
        replies += [pool.submit(post, receiver) for _ in range(3)]
        wait_for(lambda: receiver.ingest.budget.used == 4 * len(BODY), "a full queue")
        assert post(receiver).status == 503
        assert not any(reply.done() for reply in replies)
        sink.go.set()
    assert [reply.result().status for reply in replies] == [200] * 4
    assert [len(batch.spans) for batch in sink.batches] == [1, 3]


def test_a_request_that_cannot_be_stored_does_not_fail_those_it_waited_with(start, sink):
    def picky(batch):
        if any(each.name == "bad" for each in batch.spans):
            raise ValueError("bad")
        sink(batch)

    receiver = start(picky)
    sink.go.clear()
    with ThreadPoolExecutor(3) as pool:
        pool.submit(post, receiver)
        assert sink.entered.wait(60)
        waiting = [protobuf_of(span(2, name="bad")), protobuf_of(span(3))]
        replies = [pool.submit(post, receiver, body) for body in waiting]
        queued = len(BODY) + sum(map(len, waiting))
        wait_for(lambda: receiver.ingest.budget.used == queued, "both requests")
        sink.go.set()
    assert [reply.result().status for reply in replies] == [503, 200]
    assert sink.spans == [span(), span(3)]


def test_stalled_senders_hold_nobody_up_and_only_what_they_sent(receiver):
    stalled = [begin_request(receiver, MAX_REQUEST_BYTES, b"{") for _ in range(20)]
    wait_for(lambda: receiver.ingest.budget.used == 20, "the stalled requests")
    assert post(receiver).status == 200
    for connection in stalled:
        connection.close()
    wait_for(lambda: receiver.ingest.budget.used == 0, "their bytes to be released")


def test_a_slow_sender_is_served_and_a_silent_one_is_dropped(receiver, sink, monkeypatch):
    body = json_of(span())
    with begin_request(receiver, len(body), body[:9]) as slow:
        wait_for(lambda: receiver.ingest.budget.used == 9, "the first piece")
        slow.sendall(body[9:])
        assert slow.recv(12) == b"HTTP/1.1 200"
    monkeypatch.setattr(bodies, "READ_SECONDS", 0.05)
    with begin_request(receiver, len(body), body[:9]) as silent:
        assert silent.makefile("rb").read().startswith(b"HTTP/1.1 408")
    assert sink.spans == [span()]


def test_a_request_that_outlasts_the_shutdown_is_told_to_retry(start, monkeypatch):
    monkeypatch.setattr(http, "GRACE_SECONDS", 0)
    receiver = start()
    with begin_request(receiver, 100, b"{") as stalled:
        wait_for(lambda: receiver.ingest.budget.used, "the request")
        receiver.close()
        assert stalled.recv(12) == b"HTTP/1.1 503"
