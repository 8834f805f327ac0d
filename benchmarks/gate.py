"""Time `handspan gate` on one trace file, from process start to exit."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from handspan_samples import FEATURED, TRACES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=TRACES / f"{FEATURED}.jsonl", type=Path)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    command = [sys.executable, "-m", "handspan_cli", "gate", options.file.resolve()]
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, whatever this shell says.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}

        def gate():
            started, spent = time.perf_counter(), sum(os.times()[2:4])
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            if done.returncode not in (0, 1) or "Gate " not in done.stdout:
                sys.exit(done.stdout + done.stderr)
            return time.perf_counter() - started, sum(os.times()[2:4]) - spent

        gate()
        rounds = [gate() for _ in range(options.rounds)]
    seconds, cpu = map(statistics.median, zip(*rounds, strict=True))
    print(f"{options.file.name}, {options.file.stat().st_size / 1024:.0f} KiB")
    print(f"median {seconds:.2f} s, CPU {cpu:.2f} s (target: under 1 s)")


if __name__ == "__main__":
    main()
