"""The official Python exporters, over both transports."""

from importlib import import_module

import grpc
import pytest
import trustme
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader, MetricExportResult
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import StatusCode

from handspan_collector.errors import StoreUnavailableError
from handspan_collector.server.access import Access

pytestmark = pytest.mark.parametrize("transport", ["http", "grpc"])

_EXPORTERS = {
    "traces": ("trace_exporter", "OTLPSpanExporter"),
    "logs": ("log_exporter", "OTLPLogExporter"),
    "metrics": ("metric_exporter", "OTLPMetricExporter"),
}


def exporter(receiver, transport, signal="traces", **options):
    module, name = _EXPORTERS[signal]
    make = getattr(import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{module}"), name)
    endpoint = receiver.grpc_url if transport == "grpc" else f"{receiver.url}/v1/{signal}"
    gzip = grpc.Compression.Gzip if transport == "grpc" else Compression.Gzip
    return make(endpoint=endpoint, compression=gzip, timeout=60, **options)


def send_one(span_exporter, during=lambda span: None):
    provider = TracerProvider(resource=Resource({"service.name": "app"}), shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(span_exporter))
    with provider.get_tracer("library", "1.2").start_as_current_span("work") as span:
        during(span)
    provider.shutdown()
    return span


def test_spans_and_their_logs_arrive_whole(receiver, sink, transport):
    attributes = {"text": "東京", "count": 2**40, "share": 0.5, "flag": False, "list": ["a", "b"]}
    logs = LoggerProvider(shutdown_on_exit=False)
    logs.add_log_record_processor(SimpleLogRecordProcessor(exporter(receiver, transport, "logs")))

    def during(span):
        span.set_attributes(attributes)
        span.add_event("retry", {"attempt": 2})
        span.set_status(StatusCode.ERROR, "gave up")
        logs.get_logger("library").emit(event_name="said", body={"parts": [{"a": 1}]})

    sent = send_one(exporter(receiver, transport), during)
    logs.shutdown()
    (span,), (log,) = sink.spans, sink.logs
    assert (span.trace_id, span.start_ns) == (f"{sent.context.trace_id:032x}", sent.start_time)
    assert (span.attributes, span.status_code, span.status_message) == (attributes, 2, "gave up")
    assert [(event.name, event.attributes) for event in span.events] == [("retry", {"attempt": 2})]
    assert (span.source.resource, span.source.scope_version) == ({"service.name": "app"}, "1.2")
    assert (log.span_id, log.event_name, log.body) == (span.span_id, "said", {"parts": [{"a": 1}]})


def test_metrics_are_accepted(receiver, transport):
    reader = InMemoryMetricReader()
    provider = MeterProvider([reader], shutdown_on_exit=False)
    provider.get_meter("library").create_counter("calls").add(1)
    metrics = exporter(receiver, transport, "metrics")
    assert metrics.export(reader.get_metrics_data()) == MetricExportResult.SUCCESS
    metrics.shutdown()


def test_a_batch_refused_by_a_busy_store_is_sent_again(receiver, sink, transport):
    sink.error = StoreUnavailableError("busy")
    send_one(exporter(receiver, transport))
    assert len(sink.spans) == 1
    assert receiver.ingest.totals.requests == {(transport, 503): 1, (transport, 200): 1}


def test_tls_and_an_ingest_token(start, sink, transport, tmp_path, monkeypatch):
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # they outrank the exporter's option
        monkeypatch.delenv(variable, raising=False)
    authority, pem, trusted = trustme.CA(), str(tmp_path / "server.pem"), tmp_path / "ca.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(trusted)
    tokens = {"token": "reads-and-sends", "ingest_tokens": ("only-sends",)}
    receiver = start(access=Access(certificate=pem, private_key=pem, **tokens))
    trust = {"certificate_file": str(trusted)}
    if transport == "grpc":
        trust = {"credentials": grpc.ssl_channel_credentials(trusted.read_bytes())}
    for token in ("not-the-token", "only-sends"):
        headers = {"authorization": f"Bearer {token}"}
        send_one(exporter(receiver, transport, headers=headers, **trust))
    assert len(sink.spans) == 1
    assert receiver.ingest.totals.requests == {(transport, 401): 1, (transport, 200): 1}
