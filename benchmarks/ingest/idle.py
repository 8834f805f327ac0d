"""How soon an idle collector is ready, and how soon it shows a session."""

import time
from statistics import median

from benchmarks.ingest.servers import Handspan, wait_until
from benchmarks.workload import Workload
from handspan_collector.model.rows import Selection


def seconds_to_ready(folder, starts=3):
    """From the start of the process until /healthz answers. The first start makes the store."""
    times = []
    for _ in range(starts):
        with Handspan(folder) as server:
            times.append(server.seconds_to_ready)
    return median(times)


def seconds_to_scored(folder, sessions=5):
    """From sending a whole session until the list has it, scored and settled: the slowest."""
    times = []
    with Handspan(folder) as server:
        wait_until(server.store.scoring, "the scoring process")
        for seed in range(sessions):
            (request,) = Workload(seed=seed).requests(1)
            listed = Selection(text=request.finished[0])
            began = time.perf_counter()
            server.send([request])
            wait_until(
                lambda own=listed: any(server.store.table("sessions", own)["settled"].to_pylist()),
                "a session to be scored",
                pause=0.05,
            )
            times.append(time.perf_counter() - began)
    return max(times)
