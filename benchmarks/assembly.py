"""How fast sessions are assembled, and how the cost grows with the length of a run.

python -m benchmarks.assembly [--spans 35000] [--turns 100]
"""

import argparse
import gc
import time
import tracemalloc

from benchmarks.workload import Workload
from handspan_collector.assembly import assemble
from handspan_collector.model.raw import Batch
from tests.support.traces import Agent, Tool, trace

TOOLS_PER_WORKER = 5
SPANS_PER_WORKER = 2 * TOOLS_PER_WORKER + 3
WORKERS_PER_MANAGER = 50


def steps(count, label):
    rows = (f"{label} row {n}: " + f"cell {n * 7919 % 1000} " * 60 for n in range(count))
    return [Tool("read_row", {"row": n}, row) for n, row in enumerate(rows)]


def wide_session(spans):
    """A lead, managers, and fifty workers under each manager."""

    def worker(number):
        task, answer = f"Check table {number} for gaps.", f"Table {number} has no gaps in it."
        return Agent("worker", task, answer, steps(TOOLS_PER_WORKER, number))

    workers = [worker(number) for number in range(-(-spans // SPANS_PER_WORKER))]
    teams = [
        workers[n : n + WORKERS_PER_MANAGER] for n in range(0, len(workers), WORKERS_PER_MANAGER)
    ]
    managers = [
        Agent("manager", f"Check schema {n}.", f"Schema {n} is whole.", [team])
        for n, team in enumerate(teams)
    ]
    return trace(Agent("lead", "Check every table.", "All are whole.", managers))


def cpu_seconds(batch):
    """The best of three."""
    times = []
    for _ in range(3):
        gc.collect()
        began = time.process_time()
        assemble(batch)
        times.append(time.process_time() - began)
    return min(times)


def long_run(turns):
    """Characters of distinct message text, bytes of memory kept, and CPU seconds."""
    batch = trace(Agent("lead", steps=steps(turns, "long")))
    tracemalloc.start()
    (session,) = assemble(batch)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    texts = {id(m.text): m.text for call in session.runs[0].model_calls for m in call.window}
    return sum(map(len, texts.values())), kept, cpu_seconds(batch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=35_000)
    parser.add_argument("--turns", type=int, default=100)
    options = parser.parse_args()
    assemble(trace(Agent("warm")))  # loads the price list

    batch = wide_session(options.spans)
    seconds = cpu_seconds(batch)
    print(f"one session of {len(batch.spans):,} spans: {seconds:.2f} s (target: 35,000 in 3 s)")

    short, long = long_run(options.turns), long_run(options.turns * 10)
    text, memory, cpu = (after / before for before, after in zip(short, long, strict=True))
    print(
        f"{options.turns * 10:,} turns against {options.turns:,}: {text:.1f} times the distinct "
        f"text (target: about 10), {memory:.1f} times the memory, {cpu:.1f} times the CPU"
    )

    for dialect in ("genai", "openinference", "openinference-bodies"):
        batches = Workload(dialect=dialect).batches(min(options.spans, 5000))
        batch = Batch([span for batch in batches for span in batch.spans])
        each = cpu_seconds(batch) / len(batch.spans)
        print(f"standard workload, {dialect}: {each * 1e6:.0f} µs a span (target: 120)")


if __name__ == "__main__":
    main()
