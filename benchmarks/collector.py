"""The collector's speed, disk and memory beside their targets, with MLflow as the peer.

Both run as real servers on loopback, Handspan with its default settings. One sender posts
protobuf requests one at a time, and every span that is acknowledged is counted in the store. CPU
time is that of all of a server's processes, from after a warm-up until Handspan has shut down.
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

from benchmarks.ingest import comparison, idle, scale
from benchmarks.workload import Workload

PARTS = ("peer", "idle", "scale")


def main():
    options = _options()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if "peer" in options.parts:
            names = [n for n in comparison.WORKLOADS if all(w in n for w in options.only.split())]
            results = comparison.compare(folder, names, options.spans, options.rounds, _say)
            _print_comparison(*results)
        if "idle" in options.parts:
            print("\nWhen idle")
            ready = idle.seconds_to_ready(folder / "ready")
            _row("Collector start to ready", f"{ready:.2f} s", "< 2 s", ready < 2)
            seen = idle.seconds_to_scored(folder / "scored")
            _row("Root span sent to scored and visible, worst", f"{seen:.2f} s", "< 3 s", seen < 3)
        if "scale" in options.parts:
            workload = Workload(options.dialect, interleaved=options.interleaved, gap_seconds=30)
            home = options.keep.absolute() if options.keep else folder / "scale"
            _print_scale(scale.grow(home, workload, options.scale, options.score_all, _say))


def _options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--spans", type=int, default=25_000, help="peer: the size of each workload")
    add("--rounds", type=int, default=3, help="peer: each figure is the median of so many")
    add("--only", default="", help="peer: only the workloads whose names hold these words")
    add("--scale", type=int, default=1_000_000, help="scale: the size that the store grows to")
    add("--dialect", default="openinference", choices=("genai", "openinference"), help="scale")
    add("--interleaved", type=int, default=1, help="scale: sessions under way at once")
    add("--score-all", action="store_true", help="scale: wait until every session is scored")
    add("--keep", type=Path, metavar="FOLDER", help="scale: leave FOLDER/traces.duckdb behind")
    options = parser.parse_args()
    if unknown := set(options.parts).difference(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    if options.keep and (options.keep / "traces.duckdb").exists():
        parser.error(f"{options.keep} holds a store already")
    options.parts = options.parts or PARTS
    return options


def _print_comparison(version, results):
    print(f"\n{'':26}{'Spans a CPU second':>27}{'Spans a second':>27}{'Wire ÷ disk':>18}")
    columns = ("MLflow", "ingest", "scored") * 2 + ("MLflow", "scored")
    print(f"{f'MLflow {version}':26}" + "".join(f"{column:>9}" for column in columns))
    for name, result in results.items():
        runs = (result.peer, result.ingest, result.scored)
        rates = [r.spans_per_cpu_second for r in runs] + [r.spans_per_second for r in runs]
        disks = f"{result.peer.wire_per_disk:9.1f}{result.scored.wire_per_disk:9.1f}"
        print(f"{name:26}" + "".join(f"{rate:9,.0f}" for rate in rates) + disks)

    for title, run, target in (
        ("Durable ingest for each CPU second, against MLflow", "ingest", 7),
        ("The same, with every session assembled and scored", "scored", 1.5),
    ):
        print(f"\n{title}")
        for name, result in results.items():
            ratio = getattr(result, run).spans_per_cpu_second / result.peer.spans_per_cpu_second
            wanted = None if "light" in name else f"≥ {target}×"
            _row(name, f"{ratio:.2f}×", wanted, ratio >= target)
    print("\nDisk, as a share of the wire bytes")
    for name, result in results.items():
        ratio, target = result.scored.wire_per_disk, 40 if "100-turn" in name else 10
        _row(name, f"1/{ratio:.1f}", None if "light" in name else f"≤ 1/{target}", ratio >= target)


def _print_scale(result):
    early, late = result.early, result.late
    print(
        f"\nAt {late.spans:,} spans, while ingesting and scoring "
        f"({result.sessions:,} sessions scored, {result.pending:,} waiting)"
    )
    for kind, label, target in (
        ("list", "List the newest 100 sessions", "< 50 ms"),
        ("open", "Open one: find it and read its spans", "< 50 ms"),
        ("open and score", "Open one, then assemble and score it", None),
    ):
        times = [seconds * 1000 for seconds in result.reads[kind]]
        tail = quantiles(times, n=10)[-1] if len(times) > 1 else times[0]
        _row(label, f"{median(times):.0f} ms (p90 {tail:.0f})", target, median(times) < 50)
    _row("Disk", f"1/{result.wire_per_disk:.1f}", "≤ 1/10", result.wire_per_disk >= 10)
    ready = result.seconds_to_ready
    _row("Collector start to ready", f"{ready:.2f} s", "< 2 s", ready < 2)

    print(f"\nFrom {early.spans:,} to {late.spans:,} spans")
    for label, name, unit, worse in (
        ("Spans a second", "spans_per_second", 1, -1),
        ("Spans a CPU second of the collector", "spans_per_cpu_second", 1, -1),
        ("Collector's memory, MB", "collector_bytes", 1e6, 1),
    ):
        before, after = getattr(early, name) / unit, getattr(late, name) / unit
        change = after / before - 1
        figure = f"{before:,.0f} → {after:,.0f} ({change:+.0%})"
        _row(label, figure, "within 20%", change * worse <= 0.2)
    memory = late.all_bytes / 1e6
    _row("Memory with the scoring process", f"{memory:,.0f} MB", "< 1 GB", memory < 1000)


def _row(label, figure, target, met):
    verdict = f"{target:>12}  {'met' if met else 'MISSED'}" if target else ""
    print(f"  {label:44}{figure:>26}{verdict}", flush=True)


def _say(progress):
    print(f"… {progress}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
