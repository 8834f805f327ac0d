"""Time the weekly review over a DuckDB store of many sessions."""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from handspan_collector.store import connect, own
from handspan_evals.jobs import record_settings
from handspan_evals.review.compute import review
from handspan_evals.review.html import to_html
from handspan_evals.review.periods import Period
from handspan_evals.settings import Settings
from tests.support.rows import MONDAY, Run, lead, save, summary

WEEK = Period(MONDAY.date(), MONDAY.date() + timedelta(6))
RULES = ("unsupported-claim", "hidden-failure", "dropped-finding", "tool-loop", "uncovered-scope")
_AT_ONCE = 5_000


def session(generator, number, at, *, risk=0.04, services=4):
    """Two subagents out of five. Faults come together, and tokens have a long tail."""
    chance = risk * (8 if generator.random() < 0.05 else 0.6)
    size = generator.lognormvariate(7, 0.8)
    runs = []
    for agent in generator.sample(range(5), 2):
        rules = [rule for n, rule in enumerate(RULES) if generator.random() < chance / (n + 1)]
        tokens = round(size * generator.lognormvariate(0, 0.4))
        runs.append(
            Run(
                f"agent_{agent}",
                handoff=generator.choice((0.0, 0.5)) if rules else 1.0,
                budget=min(1.0, 5000 / tokens),
                contract=None if agent == 0 else 0.5 if "uncovered-scope" in rules else 1.0,
                rules=rules,
                subject=f"subject {round(generator.expovariate(0.5))}",
                tokens=tokens,
                cost=tokens * 2e-6,
                seconds=generator.lognormvariate(1, 1),
                budget_use=tokens / 5000,
            )
        )
    service = f"service_{number % services}"
    return summary(number, lead(), *runs, at=at, service=service, version=f"1.{at.day}")


def fill(path, sessions):
    """Half in the week and half in the one before. Faults double on the week's third day."""
    generator = random.Random(0)
    with own(path) as owner:
        record_settings(owner.store, Settings())  # or the command would score it all again
        for start in range(0, sessions, _AT_ONCE):
            days = {n: 14 * n / sessions - 7 for n in range(start, min(start + _AT_ONCE, sessions))}
            rows = [
                session(generator, n, MONDAY + timedelta(day), risk=0.08 if day >= 2 else 0.04)
                for n, day in days.items()
            ]
            save(owner.store, rows)


def timed(action, rounds=3):
    seconds, cpu = [], sum(os.times()[:4])
    for _ in range(rounds):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    cpu = (sum(os.times()[:4]) - cpu) / rounds
    return f"median {statistics.median(seconds):.2f} s, CPU {cpu:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=100_000)
    sessions = parser.parse_args().sessions
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "traces.duckdb")
        fill(path, sessions)
        with connect(path) as store:
            result = review(store, WEEK)
            computing = timed(lambda: to_html(review(store, WEEK)))
        report = ["report", "--db", path, "--week", str(WEEK.first), "-o", "review.html"]
        command = [sys.executable, "-m", "handspan_cli", *report]
        whole = timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))
        with connect(path) as store:
            if review(store, WEEK).overall != result.overall:
                raise SystemExit("the command changed the store, so it did other work")
    read = result.overall.sessions + result.overall.sessions_before
    print(f"{read:,} sessions, {result.tests} comparisons, {len(result.changes)} changes")
    print(f"review and HTML: {computing} (target: under 3 s for 100,000)")
    print(f"`handspan report`, from process start: {whole}")


if __name__ == "__main__":
    main()
