"""Plays scripted agents through the real shim, with a fixed clock and fixed ids.

@scenario(shows=["hidden-failure"])
def quiet_timeout(stage: Stage) -> None:
    with stage.lead("lead", "Is the backup fresh?") as lead:
        with lead.delegate("checker", "Find the newest backup") as checker:
            checker.tool("list_backups", error="timed out", bucket="nightly")
            checker.answer("All checks passed.")
        lead.answer("Yes.")
"""

from __future__ import annotations

import random
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from opentelemetry.context import Context, attach, detach
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.id_generator import IdGenerator

from handspan import conventions
from handspan._control.entry import agent
from handspan._recording.capture import MemorySink
from handspan._recording.recorder import Recorder, private_tracer, recording_with
from handspan_collector.model.raw import Batch
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.redaction import Redactor
from handspan_samples.actor import Actor, Clock

_FIRST_START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class _SeededIds(IdGenerator):
    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed)

    def generate_span_id(self) -> int:
        return self._random.getrandbits(64) or 1

    def generate_trace_id(self) -> int:
        return self._random.getrandbits(128) or 1


class Stage:
    """One session. Its id seeds every span id, so the same script always gives the same bytes."""

    def __init__(
        self,
        session: str,
        *,
        start: datetime = _FIRST_START,
        service: str = "samples",
        version: str | None = None,
        environment: str | None = None,
        project: str | None = None,
        case: str | None = None,
        model: str = "gpt-4.1-mini",
    ) -> None:
        described: dict[str, str | bool | None] = {
            "service.name": service,
            "service.version": version,
            "service.namespace": project,
            "deployment.environment.name": environment,
            conventions.SCRIPTED: True,
        }
        resource = Resource({key: value for key, value in described.items() if value is not None})
        self._session, self._case, self._model = session, case, model
        self._clock = Clock(round(start.timestamp() * 1000) * 1_000_000)
        self._sink = MemorySink()
        self._recorder = Recorder(
            sink=self._sink,
            tracer=private_tracer(resource, _SeededIds(session)),
            resource=resource,
            clock=self._clock,
            standalone=True,
        )

    @contextmanager
    def lead(
        self, name: str, task: str, *, system: str | None = None, **declared: Any
    ) -> Iterator[Actor]:
        """`declared` goes to `handspan.agent`: tools, budget, limits, block, enforce."""
        options = {"session": self._session, "case": self._case, "enforce": False, **declared}
        token = attach(Context())
        try:
            with recording_with(self._recorder), agent(name, task=task, **options) as run:
                actor = Actor(run, self._clock, self._model, system)
                yield actor
                actor.wait(0.01)
        finally:
            detach(token)

    def to_json_lines(self) -> bytes:
        return self._sink.captured.to_json_lines()

    def batch(self) -> Batch:
        """As the collector would have decoded it."""
        decoder = JsonDecoder(Redactor())
        spans, *events = self.to_json_lines().splitlines()
        logs = [log for line in events for log in decoder.decode(line, "logs").batch.logs]
        return Batch(decoder.decode(spans, "traces").batch.spans, logs)


@dataclass(frozen=True)
class Scenario:
    name: str  # of its session and its file
    script: Callable[[Stage], None]
    shows: frozenset[str]  # rules that must fire on it
    options: dict[str, Any]

    def play(self, session: str | None = None, **options: Any) -> Stage:
        # Spread over a working day, so that the samples do not all share one start.
        start = _FIRST_START + timedelta(seconds=zlib.crc32(self.name.encode()) % 28_800)
        stage = Stage(session or self.name, **{"start": start, **self.options, **options})
        self.script(stage)
        return stage


def scenario(
    *, shows: Iterable[str] = (), **options: Any
) -> Callable[[Callable[[Stage], None]], Scenario]:
    """`options` go to `Stage`. With no `shows`, no error or warning may fire on the scenario."""
    return lambda script: Scenario(
        script.__name__.replace("_", "-"), script, frozenset(shows), options
    )
