"""What a span costs the calling thread, with the shim and with the bare OpenTelemetry SDK.

Both send the same content over OTLP/HTTP to a process that discards it. The SDK's caller has its
messages in the GenAI shape already, and only serialises them. Times are CPU times.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from os import environ

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import handspan
from handspan._messages.genai import to_message
from handspan_collector.assembly import assemble
from handspan_samples.scenarios import all_scenarios

SINK = """
from http.server import *
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
    def log_message(self, *_): pass
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""
TEXT = "The worker retries a refund after each timeout, with a new key. " * 6
RESPONSE = {
    "choices": [{"message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 9000, "completion_tokens": 90},
}
ARGUMENTS = {"pattern": "refund", "path": "src/"}
PACKAGE = handspan.TaskPackage(role="worker", objective="Find the cause", tools=["grep"])


def history(size, salt):
    """A tool loop: the brief, then calls and their results in turn."""
    messages = [{"role": "user", "content": f"{salt} {TEXT}"}]
    while len(messages) < size:
        id = f"call_{salt}_{len(messages)}"
        call = {"id": id, "function": {"name": "grep", "arguments": json.dumps(ARGUMENTS)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": id, "content": f"{id} {TEXT}"})
    return messages[:size]


class Bare:
    def __init__(self, url):
        self.spans, self.logs = TracerProvider(), LoggerProvider()
        self.spans.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
        self.logs.add_log_record_processor(
            BatchLogRecordProcessor(OTLPLogExporter(f"{url}/v1/logs"))
        )
        self.span = self.spans.get_tracer("bare").start_as_current_span
        self.emit = self.logs.get_logger("bare").emit

    def tool_call(self, _):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "grep",
            "gen_ai.tool.call.arguments": json.dumps(ARGUMENTS),
        }
        with self.span("execute_tool grep", attributes=attributes) as span:
            span.set_attribute("gen_ai.tool.call.result", TEXT)

    def model_call(self, messages):
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "m",
            "gen_ai.input.messages": json.dumps(messages),
        }
        with self.span("chat m", attributes=attributes) as span:
            reply = [{"role": "assistant", "parts": [{"type": "text", "content": TEXT}]}]
            span.set_attributes(
                {
                    "gen_ai.output.messages": json.dumps(reply),
                    "gen_ai.usage.input_tokens": 9000,
                    "gen_ai.usage.output_tokens": 90,
                }
            )

    def delegation(self, _):
        package = json.dumps({"role": "worker", "objective": "Find the cause", "tools": ["grep"]})
        named = {"gen_ai.agent.name": "worker", "handspan.delegation.id": "1"}
        with self.span("execute_tool delegate", attributes={**named, "package": package}) as tool:
            self.emit(event_name="proposed", attributes={**named, "package": package})
            self.emit(event_name="validated", attributes=named)
            with self.span("invoke_agent worker", attributes={**named, "package": package}) as span:
                self.emit(event_name="started", attributes=named)
                span.set_attribute("gen_ai.output.messages", json.dumps([{"content": TEXT}]))
                self.emit(event_name="completed", attributes=named)
            tool.set_attribute("gen_ai.tool.call.result", TEXT)

    def flush(self):
        self.spans.force_flush()
        self.logs.force_flush()


class Shim:
    def __init__(self, agent):
        self.agent = agent

    def tool_call(self, _):
        with self.agent.tool_call("grep", ARGUMENTS) as call:
            call.record(TEXT)

    def model_call(self, messages):
        with self.agent.model_call("m", messages) as call:
            call.record(RESPONSE)

    def delegation(self, _):
        with self.agent.delegate(PACKAGE) as child:
            child.hand_back(TEXT)

    def flush(self):
        assert handspan.flush(60)


def measure(side, action, inputs):
    """Microseconds a call: of the caller's thread, and of the whole process."""
    act = getattr(side, action)
    caller, process = time.thread_time(), time.process_time()
    for each in inputs:
        act(each)
    caller = time.thread_time() - caller
    side.flush()
    return caller / len(inputs) * 1e6, (time.process_time() - process) / len(inputs) * 1e6


def compare(bare, shim, calls, rounds):
    common = history(98, "same")
    cases = {
        "tool call": ("tool_call", [[]] * calls),
        "model call, 2 messages": ("model_call", [history(2, n) for n in range(calls)]),
        "100 messages, 2 of them new": (
            "model_call",
            [common + history(3, n)[1:] for n in range(calls)],
        ),
        "100 messages, all new": ("model_call", [history(100, n) for n in range(calls)]),
        "delegation, 2 spans and 4 events": ("delegation", [[]] * calls),
    }
    print(f"{'µs of CPU':34}{'SDK':>7}{'shim':>7}{'ratio':>7}   with export: SDK, shim")
    for name, (action, inputs) in cases.items():
        converted = [list(map(to_message, messages)) for messages in inputs]
        runs = [
            (*measure(bare, action, converted), *measure(shim, action, inputs))
            for _ in range(rounds)
        ]
        sdk, sdk_total, ours, our_total = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:34}{sdk:7.0f}{ours:7.0f}{ours / sdk:7.2f}   {sdk_total:.0f}, {our_total:.0f}")
    print("targets: a ratio of at most 2, and under 1000 µs with 100 messages")


def tokens_kept_out():
    scenarios = all_scenarios()
    inline, delegated = (
        assemble(scenarios[name].play().batch())[0]
        for name in ("export-inline", "export-delegated")
    )
    peaks = [session.runs[0].peak_window_tokens for session in (inline, delegated)]
    totals = [s.usage.input_tokens + s.usage.output_tokens for s in (inline, delegated)]
    print(f"\nscripted example, inline and delegated: the lead's window peaks at {peaks} tokens")
    print(f"kept out: {1 - peaks[1] / peaks[0]:.1%}; tokens in all: {totals}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300, help="in each round")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    sink = subprocess.Popen([sys.executable, "-c", SINK], stdout=subprocess.PIPE, text=True)
    with sink, tempfile.TemporaryDirectory() as environ["HANDSPAN_SPOOL"]:
        try:
            url = f"http://127.0.0.1:{sink.stdout.readline().strip()}"
            handspan.configure(endpoint=url, enforce=True)
            budget = handspan.Budget(tokens=10**12, iterations=10**9)
            package = handspan.TaskPackage(role="child", objective="Work", budget=budget)
            with handspan.agent("lead", tools=["grep"]) as lead, lead.delegate(package) as child:
                compare(Bare(url), Shim(child), options.calls, options.rounds)
            handspan.flush()
        finally:
            sink.kill()
    tokens_kept_out()


if __name__ == "__main__":
    main()
