import threading

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from handspan_collector.errors import HandspanError, StoreUnavailableError
from handspan_collector.server.refusals import MAX_REQUEST_BYTES
from tests.collector.otlp.wire import protobuf_of, span
from tests.support.server import wait_for

TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
METRICS = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"


def channel(receiver):
    target = f"127.0.0.1:{receiver.grpc_port}"
    return grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)])


def call(receiver, body, method=TRACES, **options):
    with channel(receiver) as opened:
        return opened.unary_unary(method)(body, timeout=60, **options)


def refusal(receiver, body, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(receiver, body, **options)
    return caught.value


def test_a_batch_over_grpcs_usual_limit_is_accepted(receiver, sink):
    large = span(attributes={"text": "word " * 2**20})
    assert call(receiver, protobuf_of(large)) == b""
    assert sink.spans == [large]


def test_empty_requests_and_metrics_are_accepted(receiver, sink):
    assert call(receiver, b"") == call(receiver, b"\n\0", METRICS) == b""
    assert sink.batches == []


def test_invalid_spans_are_a_partial_success(receiver, sink):
    reply = call(receiver, protobuf_of(span(), span(2, span_id="")))
    assert ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans == 1
    assert sink.spans == [span()]


def test_bad_data_is_final(receiver):
    assert refusal(receiver, b"\n\xff").code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_the_size_limit_holds_after_decompression(receiver, compression):
    refused = refusal(receiver, bytes(MAX_REQUEST_BYTES + 1), compression=compression)
    assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_passing_fault_says_when_to_retry(receiver, sink):
    sink.error = StoreUnavailableError("disk full")
    refused = refusal(receiver, protobuf_of(span()))
    retry = RetryInfo.FromString(dict(refused.trailing_metadata())["google.rpc.retryinfo-bin"])
    assert (refused.code(), retry.retry_delay.seconds) == (grpc.StatusCode.UNAVAILABLE, 1)


def test_a_stalled_call_holds_nobody_up(receiver, sink):
    release = threading.Event()

    def nothing():
        release.wait(60)
        yield from ()

    with channel(receiver) as opened:
        stalled = opened.stream_unary(TRACES).future(nothing())
        wait_for(lambda: receiver.ingest.budget.used, "the stalled call")
        assert call(receiver, protobuf_of(span())) == b""
        stalled.cancel()
        release.set()
        wait_for(lambda: not receiver.ingest.budget.used, "its bytes to be released")
    assert sink.spans == [span()]


def test_a_second_receiver_cannot_share_the_port(receiver, start):
    with pytest.raises(HandspanError, match="in use; choose another with --grpc-port"):
        start(grpc_port=receiver.grpc_port)
