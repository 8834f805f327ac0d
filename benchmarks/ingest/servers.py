"""Handspan and its peer as real servers on loopback, with what it takes to measure them."""

import http.client
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil

from handspan_collector.store import connect

MLFLOW = "mlflow>=3.18"
_MLFLOW_HOME = Path(__file__).parents[2] / ".envs" / "mlflow"


def wait_until(condition, what, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(pause)


class _Server:
    """A process group that takes OTLP on `port`, with its files in `folder`."""

    def __init__(self, folder, command, health, environment, headers):
        self.folder = folder
        self._headers = {"Content-Type": "application/x-protobuf", **headers}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HANDSPAN", "OTEL"))}
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._log = folder / "server.log"
        began = time.perf_counter()
        with self._log.open("wb") as log:
            self.process = psutil.Popen(
                list(map(str, command)),
                cwd=folder,
                env=inherited | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_until(lambda: self._answers(health), f"{command[0]} to start", pause=0.01)
        except BaseException:
            self.__exit__()
            raise
        self.seconds_to_ready = time.perf_counter() - began

    def send(self, requests):
        """One at a time, as an exporter does. Return how many spans were acknowledged."""
        spans = 0
        for request in requests:
            while (status := self._request("POST", "/v1/traces", request.body)) in (429, 503):
                time.sleep(1)
            if status != 200:
                raise SystemExit(f"status {status}: {self._log.read_text()[-2000:]}")
            spans += request.spans
        return spans

    def processes(self):
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self):
        return sum(map(cpu_seconds, self.processes()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)
        self.process.wait(120)

    def _answers(self, path):
        if self.process.poll() is not None:
            raise SystemExit(f"the server stopped: {self._log.read_text()[-2000:]}")
        with suppress(OSError):
            return self._request("GET", path, None) == 200
        return False

    def _request(self, method, path, body):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            connection.request(method, path, body, self._headers)
            response = connection.getresponse()
            response.read()
            return response.status


class Handspan(_Server):
    """`handspan serve` with its default settings, less the dashboard."""

    def __init__(self, folder, *, scoring=True):
        self.port, grpc_port = _free_ports(2)
        self.db = folder / "traces.duckdb"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "handspan.toml").touch()  # so that none further up is found
        command = [sys.executable, "-m", "handspan_cli", "serve", "--db", self.db, "--no-ui"]
        command += ["--port", self.port, "--grpc-port", grpc_port]
        super().__init__(folder, command + ["--no-scoring"] * (not scoring), "/healthz", {}, {})
        self.store = connect(self.db)

    def stored_spans(self):
        return self.store.status().spans

    def wait_until_scored(self):
        wait_until(lambda: not self.store.status().pending, "scoring", seconds=7200, pause=0.5)

    def stop(self):
        """Return the CPU seconds of its whole life, which ends by compressing what is logged."""
        children = sum(map(cpu_seconds, self.processes()[1:]))
        self.process.terminate()
        wait_until(lambda: self.process.status() == psutil.STATUS_ZOMBIE, "the server to stop")
        return children + cpu_seconds(self.process)

    def disk_bytes(self):
        return sum(file.stat().st_size for file in self.folder.glob(f"{self.db.name}*"))


class MLflow(_Server):
    """One worker on SQLite, with no background jobs and no telemetry."""

    def __init__(self, folder):
        (self.port,) = _free_ports(1)
        self.db = folder / "mlflow.db"
        self.version = _install_mlflow()
        command = [_MLFLOW_HOME / "bin" / "mlflow", "server", "--host", "127.0.0.1"]
        command += ["--port", self.port, "--workers", 1]
        command += ["--backend-store-uri", f"sqlite:///{self.db}"]
        environment = {
            "DO_NOT_TRACK": "true",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        super().__init__(folder, command, "/health", environment, {"x-mlflow-experiment-id": "0"})

    def stored_spans(self):
        return self._ask("SELECT count(*) FROM spans")

    def disk_bytes(self):
        """Without its log, which would count against a short run."""
        return self._ask("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")

    def _ask(self, query):
        with closing(sqlite3.connect(self.db)) as database:
            return database.execute(query).fetchone()[0]


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def _install_mlflow():
    """Return its version."""
    python = _MLFLOW_HOME / "bin" / "python"
    if not (_MLFLOW_HOME / "bin" / "mlflow").exists():
        print(f"Installing {MLFLOW} in {_MLFLOW_HOME}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", _MLFLOW_HOME], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", MLFLOW], check=True)
    ask = "from importlib.metadata import version; print(version('mlflow'))"
    return subprocess.check_output([python, "-c", ask], text=True).strip()


def _free_ports(count):
    with ExitStack() as stack:
        servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(server).getsockname()[1] for server in servers]
