"""Run a command against a private collector, and keep what it sends."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from handspan_cli.gating.environment import pointed_at
from handspan_cli.gating.one_port import one_port
from handspan_collector.display import plural
from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server.ingest import Totals
from handspan_collector.server.receiver import Receiver
from handspan_evals.reading import merged

_QUIET_SECONDS = 0.5
_ORPHAN_SECONDS = 3.0  # while some span still lacks its parent
_LONGEST_WAIT_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class Run:
    batch: Batch
    failure: str | None  # how the command ended, if badly
    loss: str | None  # what it sent that could not be read


def run_traced(command: Sequence[str], redactor: Redactor, *, keep_stdout_clean: bool) -> Run:
    if (program := shutil.which(command[0])) is None:
        raise HandspanError(f"cannot run {command[0]}: no such program, or it is not executable")
    batches: list[Batch] = []
    with Receiver(batches.append, redactor) as receiver:
        assert receiver.grpc_port is not None
        with (
            one_port(receiver.port, receiver.grpc_port) as url,
            tempfile.TemporaryDirectory() as spool,
        ):
            environment = pointed_at(url, spool, os.environ)
            status = _run([program, *command[1:]], environment, keep_stdout_clean)
            _wait_for_last_spans(batches)
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    failure = f"{command[0]} {ending}" if status else None
    return Run(merged(batches), failure, _loss(receiver.ingest.totals))


def _run(command: Sequence[str], environment: dict[str, str], keep_stdout_clean: bool) -> int:
    stdout = sys.stderr if keep_stdout_clean else None
    with subprocess.Popen(command, env=environment, stdout=stdout) as child:
        # A CI job that is cancelled signals only the gate.
        previous = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        try:
            return child.wait()
        except KeyboardInterrupt:
            child.terminate()
            raise
        finally:
            signal.signal(signal.SIGTERM, previous)


def _wait_for_last_spans(batches: list[Batch]) -> None:
    """A process that the command left behind may still be sending."""
    ended = time.monotonic()
    while time.monotonic() < ended + _LONGEST_WAIT_SECONDS:
        count = len(batches)
        spans = merged(batches[:count]).spans
        ids = {None, *(span.span_id for span in spans)}
        whole = all(span.parent_id in ids for span in spans)
        deadline = time.monotonic() + (_QUIET_SECONDS if whole else _ORPHAN_SECONDS)
        while len(batches) == count:
            if time.monotonic() > deadline:
                return
            time.sleep(0.05)


def _loss(totals: Totals) -> str | None:
    losses = [f"{plural(n, 'record')} where {reason}" for reason, n in totals.rejected.items()]
    losses += [
        f"{plural(n, 'export')} with status {status} ({HTTPStatus(status).phrase})"
        for (_, status), n in totals.requests.items()
        # Senders try again after these two.
        if status
        not in (HTTPStatus.OK, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS)
    ]
    return f"the collector refused {'; '.join(losses)}" if losses else None
