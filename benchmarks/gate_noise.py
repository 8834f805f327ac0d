"""Simulate the baseline comparison: how often it fails for nothing, and what drop it finds."""

import argparse
import random
from functools import cache

from handspan_evals.gate.baseline import baseline_of
from handspan_evals.gate.comparison import compare
from handspan_evals.gate.scope import Scope
from handspan_evals.gate.verdict import Status
from tests.support.rows import Run, summary

AGENTS = ("reader", "checker", "writer")
# Cases × repeats, on each side.
DESIGNS = ((1, 40), (8, 5), (40, 1), (10, 1))


@cache
def _session(case, scores):
    return summary(0, *(Run(a, *own) for a, own in zip(AGENTS, scores, strict=True)), case=case)


def runs(generator, difficulty, repeats, drop=0.0):
    """Three agents with three scores each: 12 measures. Faults come together within a session.

    A faulty handoff scores 0. `drop` is taken from the reader's mean handoff score.
    """
    sessions = []
    for case, risk in enumerate(difficulty):
        for _ in range(repeats):
            chance = risk * (4 if generator.random() < 0.1 else 2 / 3)
            extra = drop / (1 - sum(difficulty) / len(difficulty))
            scores = tuple(
                (
                    0.0
                    if generator.random() < chance
                    or (agent == "reader" and generator.random() < extra)
                    else 1.0,
                    0.8 if generator.random() < chance else 1.0,
                    0.5 if generator.random() < 2 * chance else 1.0,
                )
                for agent in AGENTS
            )
            sessions.append(_session(f"case {case}", scores))
    return sessions


def failure_rates(trials, cases, repeats, *, risk, drop=0.0):
    """With the default `max_drop` of 0.05, and with 0, which leaves only the noise to beat."""
    generator = random.Random(f"{cases} {repeats} {risk} {drop}")
    usual = strict = 0
    for _ in range(trials):
        difficulty = [risk * 2 * (n + 0.5) / cases for n in range(cases)]
        baseline = baseline_of(runs(generator, difficulty, repeats))
        checks = compare(Scope(runs(generator, difficulty, repeats, drop)), baseline, 0).checks
        drops = [check.value for check in checks if check.status is not Status.PASSED]
        usual += max(drops, default=0) > 0.05
        strict += bool(drops)
    return usual / trials, strict / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    margin = 1.96 * (0.05 * 0.95 / trials) ** 0.5
    print(f"Unchanged behaviour, failed (target: at most 5%; {trials} trials, so ±{margin:.1%})")
    for cases, repeats in DESIGNS:
        usual, strict = failure_rates(trials, cases, repeats, risk=0.1)
        print(f"  {cases:2} cases × {repeats:2}: {usual:.1%}; with max_drop = 0, {strict:.1%}")
    drops = (0.1, 0.2, 0.3, 0.4)
    print("A drop in one agent's handoff score, found in 40 runs (8 cases × 5)")
    for risk in (0.0, 0.05, 0.1):
        found = (failure_rates(trials // 5, 8, 5, risk=risk, drop=drop)[0] for drop in drops)
        cells = ", ".join(f"{d}: {rate:.0%}" for d, rate in zip(drops, found, strict=True))
        print(f"  from a mean of {1 - risk:.2f}: {cells}")


if __name__ == "__main__":
    main()
