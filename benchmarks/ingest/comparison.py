"""Ingest, scoring and disk beside MLflow, on each workload."""

import shutil
import time
from dataclasses import astuple, dataclass, replace
from statistics import median

from benchmarks.ingest.servers import Handspan, MLflow
from benchmarks.workload import Workload

_DIALECTS = ("genai", "openinference")
# With the share of the asked size that each gets: a span of a long run is ten times as large.
WORKLOADS = {
    **{f"heavy {d}": (Workload(d), 1) for d in _DIALECTS},
    **{f"interleaved {d}": (Workload(d, interleaved=200), 1) for d in _DIALECTS},
    **{f"100-turn {d}": (Workload(d, turns=100), 0.25) for d in _DIALECTS},
    **{f"light {d}": (Workload(d, light=True), 1) for d in _DIALECTS},
}
_WARM_UP = Workload(seed=0, dialect="genai"), Workload(seed=0, dialect="openinference")


@dataclass
class Run:
    spans_per_cpu_second: float
    spans_per_second: float  # until the last was acknowledged
    wire_per_disk: float


@dataclass
class Comparison:
    peer: Run
    ingest: Run
    scored: Run


def compare(folder, names, spans, rounds, say):
    """Return MLflow's version, and a `Comparison` of medians for each name."""
    results = {}
    with MLflow(folder / "mlflow") as peer:
        _warm_up(peer)
        for name in names:
            say(name)
            workload, share = WORKLOADS[name]
            # The servers take turns, so that a slow spell of the machine's falls on all alike.
            runs = [
                _round(peer, folder / "store", replace(workload, seed=seed), round(spans * share))
                for seed in range(1, rounds + 1)
            ]
            results[name] = Comparison(*map(_median, zip(*runs, strict=True)))
    return peer.version, results


def _round(peer, folder, workload, spans):
    requests = list(workload.requests(spans))
    return (
        # It is slow, and only gets slower as it fills, so it is given the first tenth.
        _run_peer(peer, requests[: max(1, len(requests) // 10)]),
        _run_handspan(folder, requests, scoring=False),
        _run_handspan(folder, requests, scoring=True),
    )


def _median(runs):
    return Run(*map(median, zip(*map(astuple, runs), strict=True)))


def _warm_up(server):
    """What is loaded on first use belongs to starting, not to ingest."""
    for workload in _WARM_UP:
        server.send(workload.requests(1))


def _run_peer(peer, requests):
    cpu, disk = peer.cpu_seconds(), peer.disk_bytes()
    spans, seconds = _send_and_check(peer, requests)
    wire = sum(len(request.body) for request in requests)
    return Run(
        spans / (peer.cpu_seconds() - cpu), spans / seconds, wire / (peer.disk_bytes() - disk)
    )


def _run_handspan(folder, requests, scoring):
    with Handspan(folder, scoring=scoring) as server:
        _warm_up(server)
        if scoring:
            server.wait_until_scored()
        cpu = server.cpu_seconds()
        spans, seconds = _send_and_check(server, requests)
        if scoring:
            server.wait_until_scored()
            _check_scored(server, requests)
        cpu = server.stop() - cpu
    wire = sum(len(request.body) for request in requests)
    run = Run(spans / cpu, spans / seconds, wire / server.disk_bytes())
    shutil.rmtree(folder)
    return run


def _send_and_check(server, requests):
    before, began = server.stored_spans(), time.perf_counter()
    spans = server.send(requests)
    seconds = time.perf_counter() - began
    if (stored := server.stored_spans() - before) != spans:
        raise SystemExit(f"{type(server).__name__} acknowledged {spans} spans and stored {stored}")
    return spans, seconds


def _check_scored(server, requests):
    whole = "select session_id from sessions where len(crashes) = 0 and delegations >= 3"
    found = server.store.sql(whole, max_rows=10**6)["session_id"].to_pylist()
    if missing := {id for request in requests for id in request.finished}.difference(found):
        raise SystemExit(f"{len(missing)} sessions were not scored whole")
