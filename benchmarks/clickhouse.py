"""Ingest, scoring, disk and queries on ClickHouse's embedded engine, with millions of spans."""

import argparse
import gc
import json
import random
import statistics
import tempfile
import time
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from benchmarks.workload import Workload
from handspan_collector.model.rows import Selection
from handspan_collector.otlp.protobuf import ProtobufDecoder
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.store import own
from handspan_collector.store.interface import Shard
from handspan_evals import jobs
from handspan_evals.reading import open_session
from handspan_evals.review.compute import review
from handspan_evals.review.periods import Period

_START_NS = 1_767_571_200 * 10**9  # Monday 2026-01-05
_SECOND_WEEK = Period(date(2026, 1, 12), date(2026, 1, 18))
_SPANS_A_SESSION = 70
_REQUESTS_AT_ONCE = 8  # about 4,000 spans a write, as from a batching OpenTelemetry Collector


def load(store, spans, *, light):
    """Two weeks of sessions. CPU time covers the engine too, since it runs in this process."""
    gap = timedelta(weeks=2).total_seconds() * _SPANS_A_SESSION / spans
    workload = Workload("genai", light=light, interleaved=200, start_ns=_START_NS, gap_seconds=gap)
    decoder, before = ProtobufDecoder(Redactor()), store.status().size_bytes
    written = wire = 0
    began, generating = time.process_time(), 0.0
    requests = workload.requests(spans)
    while True:
        thread_began = time.thread_time()
        # Protobuf messages merge when they are joined.
        body = b"".join(request.body for request in islice(requests, _REQUESTS_AT_ONCE))
        generating += time.thread_time() - thread_began
        if not body:
            break
        written += store.write(decoder.decode(body, "traces").batch).spans
        wire += len(body)
    ingest = time.process_time() - began - generating
    began = time.process_time()
    jobs.catch_up(store)
    scoring = time.process_time() - began
    disk = store.status().size_bytes - before
    return {
        "spans": written,
        "spans ingested a CPU second": round(written / ingest),
        "spans scored a CPU second": round(written / scoring),
        "bytes on disk a span": round(disk / written),
        "wire / disk": round(wire / disk, 1),
    }


def milliseconds(action, rounds):
    action()
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        action()
        times.append((time.perf_counter() - began) * 1000)
    return f"{statistics.median(times):,.0f} ms"


def query(store):
    ids = store.table("sessions", Selection(), columns=["session_id"])["session_id"].to_pylist()
    pick = random.Random(0).choice
    status = store.status()
    print(
        f"{status.spans:,} spans, {status.sessions:,} sessions, {status.size_bytes / 1e6:,.0f} MB"
    )
    for name, action, rounds in (
        ("list 50 sessions", lambda: store.table("sessions", Selection(), limit=50), 20),
        ("read one session's spans", lambda: store.read(store.resolve(pick(ids))), 20),
        ("open one: read, assemble and score", lambda: open_session(store, pick(ids)), 20),
        ("a worker's look for pending traces", lambda: store.pending(64, 0, Shard()), 20),
        ("weekly review", lambda: review(store, _SECOND_WEEK), 3),
    ):
        print(f"  {name}: {milliseconds(action, rounds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000_000)
    parser.add_argument("--heavy", type=int, default=250_000, help="how many of them have content")
    parser.add_argument("--keep", type=Path, help="keep the store here; if it is there, only query")
    options = parser.parse_args()
    gc.set_threshold(50_000)  # as the commands do
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        with own(f"chdb://{folder}/store") as owner:
            figures = folder / "figures.json"
            if not figures.exists():
                heavy = load(owner.store, options.heavy, light=False)
                light = load(owner.store, options.spans - options.heavy, light=True)
                figures.write_text(json.dumps({"heavy": heavy, "light": light}))
            for kind, measured in json.loads(figures.read_text()).items():
                print(f"{kind}: " + ", ".join(f"{n:,} {name}" for name, n in measured.items()))
            query(owner.store)


if __name__ == "__main__":
    main()
