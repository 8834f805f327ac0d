"""From the queue to the collector, when it is up, down, slow or particular."""

import socket
import threading
from contextlib import contextmanager

import pytest
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource

import handspan
from handspan._export import outbox, pipeline
from handspan._export.items import finish
from handspan._export.otlp_json import from_json_line, to_json_lines
from handspan._export.outbox import Outbox
from handspan._export.pipeline import Pipeline
from handspan._recording.recorder import Recorder, private_tracer, recording_with
from handspan._recording.records import EndedSpan
from tests.shim.support import Recorded, call_model, loads, package
from tests.support.server import wait_for

SECRET = "ghp_" + "a1B2c3" * 6


@contextmanager
def sending(url):
    sink, resource = Pipeline([Outbox(url)]), Resource({"service.name": "s"})
    with recording_with(Recorder(sink=sink, tracer=private_tracer(resource), resource=resource)):
        yield sink
    sink.retire()


def work(calls=1, text="ok"):
    with handspan.agent("lead") as lead, lead.delegate(package()) as worker:
        for _ in range(calls):
            with worker.tool_call("read") as call:
                call.record(text)


def spooled(tmp_path):
    return Recorded(lambda: b"".join(p.read_bytes() for p in sorted(tmp_path.glob("spool/*/*"))))


def test_a_burst_past_the_sdks_queue_loses_nothing(collector):
    with sending(collector.url) as sink:
        work(calls=3000)
        assert sink.flush(60)
    assert len(collector.spans()) == 3003


def test_a_long_history_and_a_big_payload_arrive_whole(collector, monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "10")
    monkeypatch.setenv("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "2")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    history = [{"role": "user", "content": f"turn {n}"} for n in range(2000)]
    with sending(collector.url) as sink:
        with handspan.agent("long") as lead:
            call_model(lead, messages=history)
        work(calls=3, text="big " * 1_000_000)
        assert sink.flush(60)
    assert len(loads(collector.span("chat m").attributes["gen_ai.input.messages"])) == 2000
    results = [
        s.attributes["gen_ai.tool.call.result"] for s in collector.spans("execute_tool read")
    ]
    assert list(map(len, results)) == [4_000_000] * 3
    assert max(len(body) for _, body in collector.taken) < 4 * 2**20


@pytest.mark.parametrize("status", [503, 401, 500])
def test_spans_wait_redacted_in_the_spool_and_go_later(status, collector, tmp_path, caplog):
    collector.answer = lambda *_: status
    with sending(collector.url) as sink:
        work(text=f"token {SECRET}")
        assert not sink.flush(30)
        wait_for(lambda: f"answers HTTP {status}" in caplog.text, "the warning")
        assert b"token [REDACTED:github-token" in wait_for(spooled(tmp_path).read, "the spool")
        collector.answer = lambda *_: 200
        wait_for(lambda: not list(tmp_path.glob("spool/*/*")), "the spool to be sent unasked")
    assert collector.paths()[-1] == "lead/delegate/worker/read"
    assert not any(SECRET.encode() in body for _, body in collector.taken)
    assert [state.stage for state in collector.states()] == ["joined"]
    assert len(caplog.records) == 1


def test_a_closed_port_is_no_error_and_the_spool_is_private(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with sending(f"127.0.0.1:{closed.getsockname()[1]}") as sink:
            work()
            assert not sink.flush(30)
    assert len(wait_for(spooled(tmp_path).spans, "the spool")) == 4
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.glob("spool/*"))


def test_a_hung_collector_holds_up_nobody(collector, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "MAX_WAITING_BYTES", 1000)
    released = threading.Event()
    collector.answer = lambda *_: released.wait(60) and 200
    with sending(collector.url) as sink:
        for _ in range(5):
            work(calls=10)
            assert not sink.flush(0)
        assert len(spooled(tmp_path).spans()) == 65
        assert "is slow to answer" in caplog.text and "handspan import " in caplog.text
        released.set()
        wait_for(lambda: sink.flush(30), "the backlog")
    assert len(collector.spans()) == 65


def test_an_address_that_is_no_collectors_is_named_as_the_likely_cause(collector, caplog):
    collector.answer = lambda *_: 405
    with sending(collector.url):
        work()
        wait_for(lambda: "is that the OTLP/HTTP address" in caplog.text, "the warning")


def test_a_full_spool_drops_the_oldest_and_says_how_much(collector, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HANDSPAN_SPOOL_MB", "0.1")
    collector.answer = lambda *_: 503
    with sending(collector.url) as sink:
        for number in range(20):
            with handspan.agent(f"a{number}", task="word " * 2000):
                pass
            sink.flush(30)
        assert len(spooled(tmp_path).read()) < 105_000
        collector.answer = lambda *_: 200
        wait_for(lambda: sink.flush(30), "the backlog")
    arrived = {span.trace_id for span in collector.spans()}
    noted = {event.trace_id for event in collector.events("handspan.dropped")}
    assert len(arrived) < len(arrived | noted) == 20
    assert collector.span("invoke_agent a19")
    assert "is full" in caplog.text


def test_a_full_queue_drops_and_says_how_much(collector, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_QUEUED", 5)
    monkeypatch.setattr(pipeline, "LINGER_SECONDS", 60)
    with sending(collector.url) as sink:
        with handspan.agent("lead") as lead:
            for _ in range(49):
                call_model(lead)
        assert sink.flush(30)
    dropped = sum(e.attributes["handspan.dropped.count"] for e in collector.events())
    assert dropped + len(collector.spans()) == 50
    assert "dropped-data" in {gap.code for gap in collector.session().gaps}


def test_a_batch_too_large_is_split_and_a_span_too_large_loses_only_its_content(collector):
    collector.answer = lambda signal, body: 413 if len(body) > 5000 else 200
    with sending(collector.url) as sink:
        work(calls=4, text="word " * 600)
        work(text="word " * 6000)
        assert sink.flush(30)
    reads = collector.spans("execute_tool read")
    kept = [("gen_ai.tool.call.result" in s.attributes, s.dropped_attributes) for s in reads]
    assert kept == [(True, 0)] * 4 + [(False, 1)]


@pytest.mark.parametrize(("refused", "status"), [("logs", 404), ("traces", 400)])
def test_what_is_refused_for_good_is_reported_and_not_retried(refused, status, collector, caplog):
    collector.answer = lambda signal, body: status if signal == refused else 200
    with sending(collector.url) as sink:
        work()
        assert sink.flush(30)
    assert f"with HTTP {status}, and they are dropped" in caplog.text
    dropped = sum(
        e.attributes["handspan.dropped.count"] for e in collector.events("handspan.dropped")
    )
    assert dropped + len(collector.spans()) == 4


def test_a_damaged_line_costs_the_spool_only_that_line(collector, tmp_path, caplog):
    box = Outbox(collector.url)
    box._spool.folder.mkdir(parents=True)
    box._spool._segment.write_bytes(b'{"resourceSpans": [{"cut')
    span = private_tracer(Resource({})).start_span("kept")
    span.end()
    box._spool.write([finish(EndedSpan(span, {}, span.resource, True))])
    assert box.flush(30, retry=True)
    box.retire()
    assert [span.name for span in collector.spans()] == ["kept"]
    assert "a damaged line" in caplog.text


def test_a_span_survives_the_spool_whole():
    values = {"b": b"\xff", "t": True, "f": float("inf"), "l": [1, 2], "m": {"k": None}, "e": ""}
    tracer = private_tracer(Resource({"service.name": "s"}))
    parent = tracer.start_span("parent")
    link = trace.Link(parent.get_span_context(), {"why": "x"})
    span = tracer.start_span(
        "é", trace.set_span_in_context(parent), trace.SpanKind.CLIENT, values, [link]
    )
    span.add_event("seen", values)
    span.set_status(trace.StatusCode.ERROR, "bad")
    span.end()
    item = finish(EndedSpan(span, {}, span.resource, True))
    item.dropped = (1, 2, 3)
    line = to_json_lines([item])
    assert to_json_lines(from_json_line(line)) == line
    read = Recorded(lambda: line).span("é")
    assert (read.attributes, read.kind, read.status_message, read.dropped_links) == (
        values,
        3,
        "bad",
        3,
    )
    assert read.links[0].span_id == read.parent_id


def test_a_spool_that_cannot_be_written_is_no_success(collector, tmp_path, caplog):
    (tmp_path / "spool").write_text("a file is in the way")
    collector.answer = lambda *_: 503
    with sending(collector.url) as sink:
        work()
        assert not sink.flush(30)
    assert "the spool cannot be written" in caplog.text
