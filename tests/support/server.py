"""A real `handspan serve` on free ports.

with serving(tmp_path, ui=True) as server:
    server.send(batch)
    server.wait_until_scored()
    page.goto(server.ui_url)
"""

import http.client
import os
import re
import signal
import ssl
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from handspan_collector.otlp.encode import to_json_lines

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def wait_for(condition, what, seconds=90):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def request(method, url, body=None, headers=None, trust=None):
    """`trust` is the file of the certificate authority, for https."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        context = ssl.create_default_context(cafile=trust)
        connection = http.client.HTTPSConnection(parts.netloc, timeout=60, context=context)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    with closing(connection):
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


def clean_environment(**extra):
    """This process's environment, less the settings of whoever runs the tests."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("HANDSPAN_", "OTEL_"))}
    return kept | extra


class Server:
    """Runs in `folder`, in a process group of its own. `config` is the text of a handspan.toml."""

    def __init__(self, folder, *args, ui=False, db=None, config=None, env=None, **popen):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.db = db or self.folder / "store" / "traces.duckdb"
        if config is not None:
            (self.folder / "handspan.toml").write_text(config)
        ports = ["--port", "0", "--grpc-port", "0", *(["--ui-port", "0"] if ui else ["--no-ui"])]
        command = [sys.executable, "-m", "handspan_cli", "serve", "--db", self.db, *ports, *args]
        self._log = self.folder / "serve.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=clean_environment(**(env or {})),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **popen,
            )

    @property
    def log(self):
        return self._log.read_text()

    def wait_until_ready(self):
        """Sets `url` (OTLP/HTTP), `grpc_url` and `ui_url`."""
        wait_for(lambda: "Ready." in self.log or self.process.poll() is not None, "the server")
        assert self.process.poll() is None, self.log
        said = dict(re.findall(r"^(\S+) +(http\S+)$", self.log, re.MULTILINE))
        self.url = said["OTLP/HTTP"]
        self.grpc_url, self.ui_url = said.get("OTLP/gRPC"), said.get("Dashboard")

    def send(self, batch, headers=None, trust=None):
        for line in to_json_lines(batch):
            path = "/v1/logs" if line.startswith(b'{"resourceLogs"') else "/v1/traces"
            reply = request("POST", self.url + path, line, JSON | (headers or {}), trust)
            assert reply.status == 200, reply.body

    def store(self):
        from handspan_collector.store import connect

        return connect(self.db)

    def wait_until_scored(self, sessions=1):
        """Wait until at least this many sessions are stored, and nothing is pending."""
        with self.store() as store:

            def done():
                status = store.status()
                return status.sessions >= sessions and not status.pending

            wait_for(done, "scoring")

    def stop(self, how=signal.SIGTERM):
        """Signal the whole group, as a terminal does, and return the exit status."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        return self.process.wait(60)


@contextmanager
def serving(folder, *args, **options):
    server = Server(folder, *args, **options)
    try:
        server.wait_until_ready()
        yield server
    finally:
        if server.process.poll() is None:
            server.stop(signal.SIGKILL)
