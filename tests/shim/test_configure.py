"""Settings, and life beside the application's own OpenTelemetry."""

import json

import pytest

from handspan_collector.server.receiver import Receiver
from tests.shim.support import Collector

LEAD = """
        with handspan.agent("lead", task="PRIVATE") as lead:
            with lead.delegate(handspan.TaskPackage(role="worker", objective="PRIVATE")):
                pass
        assert handspan.flush(60)
"""
APPLICATION = """
        from opentelemetry import trace
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import SpanLimits, TracerProvider, export, sampling
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        theirs = InMemorySpanExporter()
        provider = TracerProvider(resource=Resource({{"service.name": "shop"}}), {})
        provider.add_span_processor(export.SimpleSpanProcessor(theirs))
        trace.set_tracer_provider(provider)
        tracer = trace.get_tracer("application")
"""


def test_the_standard_variables_are_honoured(programs, collector):
    programs.run(
        f"        handspan.configure(version='2'){LEAD}",
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{collector.url}/v1/traces",
        OTEL_EXPORTER_OTLP_HEADERS="x-team=blue",
        OTEL_SERVICE_NAME="desk",
        OTEL_RESOURCE_ATTRIBUTES="service.namespace=shop,service.version=1",
        HANDSPAN_TOKEN="let-me-in",
        HANDSPAN_CASE="first",
    )
    session = collector.session()
    assert (session.service, session.project, session.version) == ("desk", "shop", "2")
    assert (session.case, len(session.events)) == ("first", 5)
    assert (collector.headers["x-team"], collector.headers["authorization"]) == (
        "blue",
        "Bearer let-me-in",
    )


def test_grpc_to_the_real_receiver(programs):
    batches = []
    with Receiver(batches.append) as receiver:
        programs.run(
            f"        handspan.configure(){LEAD}",
            OTEL_EXPORTER_OTLP_ENDPOINT=receiver.grpc_url,
            OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
        )
    assert (sum(len(b.spans) for b in batches), sum(len(b.logs) for b in batches)) == (3, 5)


def test_an_endpoint_in_code_beats_the_applications_and_gives_way_to_handspans(programs, collector):
    with Collector() as vendor, Collector() as gate:
        source = f"        handspan.configure(endpoint='{collector.url}'){LEAD}"
        programs.run(source, OTEL_EXPORTER_OTLP_ENDPOINT=vendor.url)
        programs.run(source, OTEL_EXPORTER_OTLP_ENDPOINT=vendor.url, HANDSPAN_ENDPOINT=gate.url)
        assert [len(each.spans()) for each in (collector, vendor, gate)] == [3, 0, 3]


def test_handspans_endpoint_turns_recording_on(programs, collector):
    programs.run(LEAD, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    assert not collector.spans()
    programs.run(LEAD, HANDSPAN_ENDPOINT=collector.url)
    assert len(collector.spans()) == 3


def test_the_sdk_can_be_disabled(programs):
    programs.run(f"        handspan.configure(file='trace.jsonl'){LEAD}", OTEL_SDK_DISABLED="true")
    assert not (programs.folder / "trace.jsonl").exists()


def test_a_file_that_cannot_be_written_is_named(programs):
    source = """
        handspan.configure(file="program.py/trace.jsonl")
        with handspan.agent("lead"):
            pass
        assert not handspan.flush()
    """
    assert "trace.jsonl cannot be written" in programs.run(source).stderr


def test_an_agent_that_is_open_across_a_second_configure_is_not_lost(programs):
    programs.run("""
        handspan.configure(file="trace.jsonl")
        with handspan.agent("first"):
            handspan.configure(file="trace.jsonl")
        with handspan.agent("second"):
            pass
    """)
    assert programs.file.paths() == ["first", "second"]


@pytest.mark.parametrize(("share", "theirs"), [(False, 2), (True, 3)])
def test_the_applications_back_end_gets_the_shims_spans_only_if_asked(share, theirs, programs):
    done = programs.run(
        APPLICATION.format("")
        + f"""
        handspan.configure(file="trace.jsonl", version="2", share={share})
        with tracer.start_as_current_span("request"), handspan.agent("lead", task="Why?"):
            tracer.start_span("query").end()
        print(len(theirs.get_finished_spans()))
        """
    )
    assert int(done.stdout) == theirs
    assert programs.file.paths() == ["request", "request/lead", "request/lead/query"]
    session = programs.file.session()
    assert (session.service, session.version, session.task) == ("shop", "2", "Why?")


def test_the_applications_sampler_and_limits_do_not_cut_the_shims_spans(programs):
    limits = "sampler=sampling.ALWAYS_OFF, span_limits=SpanLimits(1, max_attribute_length=2)"
    programs.run(
        APPLICATION.format(limits)
        + """
        handspan.configure(file="trace.jsonl")
        with tracer.start_as_current_span("request"), handspan.agent("lead", task="Why not?"):
            pass
        """
    )
    assert programs.file.session().task == "Why not?"


def test_another_instrumentors_calls_count_once_and_are_enforced_at_the_next_shim_call(programs):
    done = programs.run("""
        from opentelemetry import trace
        tracer = trace.get_tracer("other")
        handspan.configure(file="trace.jsonl", enforce=True)
        reply = {"content": "Hi", "usage": {"input_tokens": 90, "output_tokens": 10}}
        genai = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 90,
                 "gen_ai.usage.output_tokens": 10}
        openinference = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 90,
                         "llm.token_count.completion": 10, **{f"k{n}": n for n in range(300)}}
        spent = []
        with handspan.agent("lead", budget=handspan.Budget(tokens=550)) as lead:
            def note():
                spent.append([lead.spent.iterations, lead.spent.tokens])

            tracer.start_span("alone", attributes=openinference).end()
            note()
            with tracer.start_as_current_span("outer", attributes=openinference):
                tracer.start_span("inner", attributes=genai).end()
            note()
            with lead.model_call("m", "Go") as call:
                tracer.start_span("inside", attributes=genai).end()
                call.record(reply)
            note()
            with lead.model_call("m", "Go"):
                tracer.start_span("unrecorded", attributes=genai).end()
            note()
            tracer.start_span("before", attributes={**genai, "gen_ai.response.id": "r"}).end()
            with lead.model_call("m", "Go") as call:
                call.record({**reply, "id": "r"})
            note()
            tracer.start_span("over", attributes=genai).end()
            try:
                lead.tool_call("t").__enter__()
            except handspan.BudgetError:
                note()
        print(spent)
    """)
    assert json.loads(done.stdout) == [[n, n * 100] for n in range(1, 7)]
    assert programs.file.session().runs[0].usage.input_tokens == 6 * 90
    assert programs.file.span("alone").dropped_attributes == 0


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ("content=False", {}),
        ("content=False, share=True", {}),
        ("", {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "NO_CONTENT"}),
    ],
)
def test_content_can_be_left_out(options, variables, programs):
    programs.run(
        f"""
        from opentelemetry import trace
        handspan.configure(file="trace.jsonl", {options})
        text = "PRI" + "VATE"
        task = handspan.TaskPackage(role="worker", objective=text, contract=handspan.TestReport)
        with handspan.agent("lead", task=text) as lead:
            try:
                with lead.delegate(task, summary=text) as worker:
                    with worker.model_call("m", text, system=text, tools=[text]) as call:
                        call.record(text, input_tokens=7, output_tokens=1)
                    with worker.tool_call("read", dict(query=text)) as call:
                        call.fail(text)
                    other = trace.get_tracer("other").start_span("step")
                    for key in ("input.value", "llm.input_messages.0.message.name", "x.y"):
                        other.set_attribute(key, text)
                    other.record_exception(ValueError(text))
                    other.end()
                    worker.trim([text] * 4, max_tokens=1)
                    worker.state["key"] = text
                    worker.hand_back(text, summarise=lambda *_: dict(exit_code=text))
                    raise ValueError(text)
            except ValueError:
                lead.join(risks=[text]).decide(text, reason=text)
        """,
        **variables,
    )
    assert b"PRIVATE" not in programs.file.read()
    worker = programs.file.session().runs[1]
    assert (worker.name, worker.status, worker.usage.input_tokens) == ("worker", "failed", 7)
    assert (worker.tool_calls[0].failed, worker.policy.contract.schema) == (True, "TestReport")


def test_capture_takes_everything_and_outlasts_configure(programs, collector):
    programs.run(
        """
        from opentelemetry import trace
        with handspan.capture(case="one") as captured:
            handspan.configure()
            with handspan.agent("lead"):
                pass
            trace.get_tracer("other").start_span("theirs").end()
        open("trace.jsonl", "wb").write(captured.to_json_lines())
        with handspan.agent("after"):
            pass
        assert handspan.flush(60)
        """,
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
    )
    assert [span.attributes["handspan.case"] for span in programs.file.spans()] == ["one", "one"]
    assert collector.paths() == ["after"]
