"""One store that grows large: its rate and memory early and late, and reads under ingest."""

import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.ingest.servers import Handspan, cpu_seconds
from handspan_collector.model.rows import Selection
from handspan_evals.reading import open_session


@dataclass
class Stage:
    spans: int  # stored by its end
    spans_per_second: float
    spans_per_cpu_second: float  # of the collector's process, which also serves the scoring
    collector_bytes: int  # the most that was resident
    all_bytes: int  # with the scoring process


@dataclass
class Scale:
    early: Stage
    late: Stage
    reads: dict  # the seconds that each took, by kind
    sessions: int
    pending: int
    wire_per_disk: float
    seconds_to_ready: float


class _Stream:
    """One endless workload, handed out in stretches."""

    def __init__(self, workload):
        self._requests = workload.requests(10**12)
        self.spans = self.bytes = 0

    def up_to(self, spans):
        while self.spans < spans:
            request = next(self._requests)
            self.spans += request.spans
            self.bytes += len(request.body)
            yield request


def grow(folder, workload, spans, score_all, say):
    """With `score_all`, scoring catches up before the reads, and again at the end."""
    stream, stretch = _Stream(workload), spans // 20
    with Handspan(folder) as server:
        stages = []
        for size in (spans // 10, spans):
            say(f"filling a store to {size:,} spans")
            _fill(server, stream.up_to(size - stretch))
            stages.append(_measure_stage(server, list(stream.up_to(size))))
        if score_all:
            say("waiting for scoring")
            server.wait_until_scored()
        status = server.store.status()
        say("reading under ingest")
        reads = _measure_reads(server, list(stream.up_to(spans + stretch)))
        if score_all:
            server.wait_until_scored()
        if (stored := server.stored_spans()) != stream.spans:
            raise SystemExit(f"{stream.spans} spans were acknowledged and {stored} stored")
    wire_per_disk = stream.bytes / server.disk_bytes()
    with Handspan(folder, scoring=False) as again:
        ready = again.seconds_to_ready
    return Scale(*stages, reads, status.sessions, status.pending, wire_per_disk, ready)


def _fill(server, requests):
    """Make the next request while one is being stored."""
    with ThreadPoolExecutor(1) as sender:
        sent = sender.submit(int)
        for request in requests:
            sent.result()
            sent = sender.submit(server.send, [request])
        sent.result()


def _measure_stage(server, requests):
    collector, *others = server.processes()
    own = everyone = 0
    cpu, began = cpu_seconds(collector), time.perf_counter()
    for request in requests:
        server.send([request])
        own = max(own, resident := collector.memory_info().rss)
        everyone = max(everyone, resident + sum(other.memory_info().rss for other in others))
    seconds, cpu = time.perf_counter() - began, cpu_seconds(collector) - cpu
    spans = sum(request.spans for request in requests)
    return Stage(server.stored_spans(), spans / seconds, spans / cpu, own, everyone)


def _measure_reads(server, requests):
    store, rng = server.store, random.Random(1)
    scored = store.table("sessions", Selection(), columns=["session_id"])["session_id"].to_pylist()
    if not scored:
        raise SystemExit("no session has been scored yet: use more spans, or --score-all")
    kinds = {
        "list": lambda: store.table("sessions", Selection(), limit=100),
        "open": lambda: store.read(store.resolve(rng.choice(scored))),
        "open and score": lambda: open_session(store, rng.choice(scored)),
    }
    for read in kinds.values():
        read()  # loads this process's modules
    times = defaultdict(list)
    sender = threading.Thread(target=server.send, args=[requests])
    sender.start()
    while sender.is_alive():
        for kind, read in kinds.items():
            time.sleep(rng.uniform(0, 0.05))  # so as not to fall in step with the commits
            began = time.perf_counter()
            read()
            times[kind].append(time.perf_counter() - began)
    return times
