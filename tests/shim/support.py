"""Reads what the shim wrote with the collector's own decoders."""

import json
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import handspan
from handspan.lifecycle import states_at
from handspan_collector.assembly import assemble
from handspan_collector.model.raw import Batch
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.protobuf import ProtobufDecoder
from handspan_collector.otlp.redaction import Redactor
from tests.support.server import clean_environment

ROOT = Path(__file__).resolve().parents[2]


def package(role="worker", objective="Do the work", **fields):
    return handspan.TaskPackage(role=role, objective=objective, **fields)


def call_model(agent, input_tokens=10, output_tokens=5, messages="Go", **record):
    with agent.model_call("m", messages) as call:
        call.record("Done", input_tokens=input_tokens, output_tokens=output_tokens, **record)


def loads(attribute):
    return json.loads(str(attribute))


class View:
    def batches(self):
        raise NotImplementedError

    def batch(self):
        batches = self.batches()
        spans = {span.span_id: span for batch in batches for span in batch.spans}
        return Batch(list(spans.values()), [log for batch in batches for log in batch.logs])

    def spans(self, prefix=""):
        return [span for span in self.batch().spans if span.name.startswith(prefix)]

    def span(self, name):
        (span,) = (span for span in self.spans() if span.name == name)
        return span

    def events(self, prefix=""):
        return [log for log in self.batch().logs if log.event_name.startswith(prefix)]

    def session(self):
        (session,) = assemble(self.batch())
        return session

    def states(self):
        return list(states_at(self.session().events).values())

    def paths(self):
        """Each span as the last words of its ancestors' names and its own, sorted."""
        by_id = {span.span_id: span for span in self.spans()}

        def path(span):
            above = f"{path(by_id[span.parent_id])}/" if span.parent_id else ""
            return above + span.name.split()[-1]

        return sorted(map(path, by_id.values()))


class Recorded(View):
    def __init__(self, read):
        self.read = read

    def batches(self):
        decoder = JsonDecoder(Redactor())
        return [decoder.read(json.loads(line)).batch for line in self.read().splitlines()]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signal = self.path.rpartition("/")[2]
        self.server.headers = self.headers
        status = self.server.answer(signal, body)
        if status == 200:
            self.server.taken.append((signal, body))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(ThreadingHTTPServer, View):
    """Set `answer` to choose the status of each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda signal, body: 200
        self.taken = []

    def batches(self):
        decoder = ProtobufDecoder(Redactor())
        return [decoder.decode(body, signal).batch for signal, body in list(self.taken)]

    def handle_error(self, *_):
        pass  # a program may exit in the middle of a request

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Programs:
    """Runs source in a process of its own, where `configure` can set global state."""

    def __init__(self, folder):
        self.folder = folder
        self.spool = folder / "spool"
        self.file = Recorded((folder / "trace.jsonl").read_bytes)

    def write(self, source, name="program.py"):
        (self.folder / name).write_text(f"import handspan\n{textwrap.dedent(source)}")
        return [sys.executable, name]

    def environment(self, **variables):
        own = {"HANDSPAN_STRICT": "1", "HANDSPAN_SPOOL": str(self.spool)}
        return clean_environment(**own | variables)

    def run(self, source, **variables):
        done = subprocess.run(
            self.write(source),
            cwd=self.folder,
            env=self.environment(**variables),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done


def example_needing(page, what):
    """The example of a docs page that the general test of the docs has to pass over."""
    text = (ROOT / "docs" / page).read_text()
    return text.partition(f"<!-- needs: {what} -->\n```python\n")[2].partition("```")[0]
