"""The benchmarks' workload: sessions of a lead and its subagents, as OTLP requests.

The lead delegates to 3 to 5 subagents, each of which makes 4 to 12 model calls with a tool call
between each two. Every model call carries its agent's whole history and tool definitions, which
makes a heavy span 8 to 9 KB and a session about 70 spans. The same arguments give the same bytes.

    for request in Workload("genai", interleaved=200).requests(10_000): post(request.body)
    for batch in Workload("openinference", turns=100).batches(800): store.write(batch)

`python -m benchmarks.workload FOLDER` writes the requests as files that `handspan import` reads.
"""

import argparse
import random
from collections import deque
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.ingest import wire
from benchmarks.ingest.prose import Prose
from benchmarks.ingest.recorders import MODEL, RECORDERS, Call

_REQUEST_SPANS = 512  # the default of the SDKs
_REQUEST_BYTES = 4_000_000
_MILLISECOND = 10**6
_ROLES = ("scout", "auditor", "builder", "critic", "tester")
_TOOLS = ("search_wiki", "open_file", "run_query", "read_alert", "run_checks")
_DELEGATE = "delegate_task"


class Request(NamedTuple):
    body: bytes
    spans: int
    finished: tuple[str, ...]  # the ids of the sessions whose root it holds


@dataclass(frozen=True)
class Workload:
    dialect: str = "openinference"  # a key of `RECORDERS`
    light: bool = False  # the same spans with no content, of about 300 bytes each
    interleaved: int = 1  # how many sessions are under way at once
    turns: int | None = None  # the model calls of each subagent, in place of 4 to 12
    seed: int = 1  # workloads that differ in anything share no ids
    start_ns: int = 1_767_225_600 * 10**9  # 2026-01-01
    gap_seconds: float = 60  # between the starts of two sessions
    service: str = "benchmark"

    def requests(self, spans):
        """Whole sessions, until there are at least this many spans. Children precede parents."""
        resource = {"service.name": self.service}
        held, finished, size = [], [], 0
        for span, finishes in self._spans(spans):
            if len(held) == _REQUEST_SPANS or (held and size + len(span) > _REQUEST_BYTES):
                yield Request(wire.request(resource, held), len(held), tuple(finished))
                held, finished, size = [], [], 0
            held.append(span)
            size += len(span)
            if finishes:
                finished.append(finishes)
        if held:
            yield Request(wire.request(resource, held), len(held), tuple(finished))

    def batches(self, spans):
        """The same, decoded and redacted as the collector would."""
        from handspan_collector.otlp.protobuf import ProtobufDecoder
        from handspan_collector.otlp.redaction import Redactor

        decoder = ProtobufDecoder(Redactor())
        for request in self.requests(spans):
            yield decoder.decode(request.body, "traces").batch

    def _spans(self, wanted):
        rng = random.Random(repr(self))
        prose = Prose(rng.getrandbits(64))
        under_way, start_ns = [], self.start_ns
        while wanted > 0 or under_way:
            while wanted > 0 and len(under_way) < self.interleaved:
                under_way.append(_Session(self, rng, prose, start_ns))
                wanted -= len(under_way[-1].spans)
                start_ns += round(self.gap_seconds * 10**9)
            session = rng.choice(under_way)
            span = session.spans.popleft()
            if not session.spans:
                under_way.remove(session)
            yield span, None if session.spans else session.id


class _Session:
    def __init__(self, workload, rng, prose, start_ns):
        self._workload, self._rng, self._prose, self._now = workload, rng, prose, start_ns
        self._trace_id = rng.randbytes(16)
        self.id = f"session-{rng.getrandbits(48):012x}"
        self._tag = wire.attributes({"session.id": self.id})
        self.spans = deque()
        self._agent("lead", "lead", self._text(300, 300), None)

    def _agent(self, role, name, task, parent):
        rng, workload = self._rng, self._workload
        run = self._begin(parent)
        tools = (_DELEGATE, *_TOOLS[1:]) if parent is None else _TOOLS
        recorder = RECORDERS[workload.dialect](tools, workload.light)
        recorder.hear("system", _system_prompt(role))
        recorder.hear("user", task)
        if parent is None:
            for number, child in enumerate(rng.sample(_ROLES, rng.randint(3, 5)), 1):
                arguments = {"query": self._text(200, 700), "area": f"{child}-{number}"}
                self._step(recorder, run[0], _DELEGATE, arguments, child)
        else:
            for _ in range((workload.turns or rng.randint(4, 12)) - 1):
                self._step(recorder, run[0], rng.choice(_TOOLS), {"query": self._text(40, 40)})
        answer = self._text(400, 1200)
        self._model_call(recorder, run[0], answer, None)
        self._end(run, name, recorder.agent_run(name, task, answer))
        return answer

    def _step(self, recorder, run_id, tool, arguments, child=None):
        call = Call(f"call_{self._rng.getrandbits(64):016x}", tool, arguments)
        self._model_call(recorder, run_id, self._text(40, 200), call)
        span = self._begin(run_id)
        if child:
            result = self._agent(child, arguments["area"], arguments["query"], span[0])
        else:
            result = self._text(300, 3000)
            self._now += self._rng.randint(20, 900) * _MILLISECOND
        self._end(span, tool, recorder.tool_call(call, result))
        recorder.hear("tool", result, call)

    def _model_call(self, recorder, run_id, reply, call):
        span = self._begin(run_id)
        self._now += self._rng.randint(400, 4000) * _MILLISECOND
        self._end(span, f"chat {MODEL}", recorder.model_call(reply, call), wire.CLIENT)

    def _text(self, least, most):
        size = self._rng.randint(least, most)
        return " " * size if self._workload.light else self._prose.take(size)

    def _begin(self, parent):
        self._now += _MILLISECOND
        return self._rng.randbytes(8), parent, self._now

    def _end(self, begun, name, attributes, kind=wire.INTERNAL):
        span_id, parent, start_ns = begun
        self._now += _MILLISECOND
        times = (start_ns, self._now)
        self.spans.append(
            wire.span(self._trace_id, span_id, parent, name, kind, *times, self._tag + attributes)
        )


@cache
def _system_prompt(role):
    """It belongs to the application, so every session has the same."""
    return f"You are the {role}. {Prose(list(role.encode())).take(2000)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--spans", type=int, default=10_000)
    parser.add_argument("--dialect", choices=RECORDERS, default=Workload.dialect)
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--interleaved", type=int, default=1)
    parser.add_argument("--turns", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = vars(parser.parse_args())
    folder, spans = options.pop("folder"), options.pop("spans")
    folder.mkdir(parents=True, exist_ok=True)
    for number, request in enumerate(Workload(**options).requests(spans)):
        (folder / f"{number:05}.pb").write_bytes(request.body)


if __name__ == "__main__":
    main()
