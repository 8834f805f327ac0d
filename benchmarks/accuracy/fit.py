"""Derives the weights of the rules that weigh signs, and tests them on cases left out in turn.

python -m benchmarks.accuracy.fit [--write]
"""

import argparse
import json
import random
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.accuracy.casebook import HELD_BACK, batches
from benchmarks.accuracy.noise import bury
from handspan_evals.evidence import SessionEvidence, weighing

WEIGHTS = Path(weighing.__file__).with_name("weights.json")
RULES = (
    "empty-handoff",
    "hidden-failure",
    "dropped-finding",
    "dropped-constraint",
    "conflicting-handoffs",
)
FOLDS = 5
USUAL_WEIGHT = 0.3
SHRINKAGE = 0.4  # keeps a sign that few cases show near the usual weight
CAUTION = (
    0.8  # raises the bar from even odds to about 7 in 10: a false alarm costs more than a miss
)
STEPS = 400
NOISE = 8000  # bytes; enough that a result is no longer read whole


@dataclass
class Example:
    """One agent of one case. It is flagged if the signs of any one candidate are enough."""

    case: str
    candidates: list
    is_faulty: bool
    in_noise: bool


def examples(cases, *, in_noise=False):
    found = {rule: [] for rule in RULES}
    for case in cases:
        evidence = SessionEvidence(case.session())
        for run in evidence.session.runs:
            suspicions = evidence.of(run.id).suspicions()
            for rule in RULES:
                label, candidates = (run.name, rule), [s for s in suspicions if s.rule == rule]
                if candidates and label not in case.allowed:
                    found[rule].append(
                        Example(case.name, candidates, label in case.expected, in_noise)
                    )
    return found


class Table:
    """A row for each candidate and a column for each sign, negative for those against."""

    def __init__(self, examples):
        self.examples = examples
        rows = [
            {**signs.in_favour, **{name: -value for name, value in signs.against.items()}}
            for example in self.examples
            for signs in example.candidates
        ]
        self.names = sorted({name for row in rows for name, value in row.items() if value})
        self.signs = np.array([[row.get(name, 0) for name in self.names] for row in rows], float)
        self.sizes = np.array([len(example.candidates) for example in self.examples])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.labels = np.array([example.is_faulty for example in self.examples], float)

    def margins(self, weights, bar):
        return np.maximum.reduceat(self.signs @ weights - bar, self.starts)

    def fit(self, counts):
        """Logistic regression on a soft maximum over each example's candidates, by Adam.

        No label says which candidate is the fault. `counts` is how much each example counts.
        """
        values = np.full(len(self.names) + 1, USUAL_WEIGHT)
        mean, square = np.zeros_like(values), np.zeros_like(values)
        for step in range(1, STEPS + 1):
            odds = np.exp(2 * (self.signs @ values[:-1] - values[-1]))
            total = np.add.reduceat(odds, self.starts)
            error = counts * (1 / (1 + total**-0.5) - self.labels)
            blame = np.repeat(error / total, self.sizes) * odds
            pull = 2 * SHRINKAGE * (values[:-1] - USUAL_WEIGHT)
            slope = np.append(blame @ self.signs + pull, -error.sum())
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            rate = 0.15 * (1 - step / STEPS)
            values -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-9)
            values[:-1] = np.maximum(values[:-1], 0)
        return values[:-1], values[-1]

    @property
    def counts(self):
        return np.array([0.3 if example.in_noise else 1.0 for example in self.examples])

    def weights(self):
        weights, bar = self.fit(self.counts)
        named = zip(self.names, weights.round(2).tolist(), strict=True)
        return {weighing.BAR: round(float(bar) + CAUTION, 2), **dict(named)}

    def left_out_margins(self):
        """Each example's margin, under weights that were fitted without its case."""
        folds = np.array([zlib.crc32(e.case.encode()) % FOLDS for e in self.examples])
        margins = np.zeros(len(folds))
        for fold in range(FOLDS):
            fitted = self.fit(self.counts * (folds != fold))
            margins[folds == fold] = self.margins(*fitted)[folds == fold]
        return margins


def describe(table, margins):
    flagged = [e for e, margin in zip(table.examples, margins, strict=True) if margin > CAUTION]
    hits = sum(e.is_faulty and not e.in_noise for e in flagged)
    false = sum(not e.is_faulty and not e.in_noise for e in flagged)
    faults = sum(e.is_faulty and not e.in_noise for e in table.examples)
    return f"{hits} of {faults} faults, {false} false"


def tables():
    """By rule, of every case that is not held back, as written and in noise."""
    cases = [case for name, batch in batches().items() if name not in HELD_BACK for case in batch]
    rng = random.Random(0)
    buried = [case.with_results(lambda result: bury(result, NOISE, rng)) for case in cases]
    as_written, in_noise = examples(cases), examples(buried, in_noise=True)
    return {rule: Table(as_written[rule] + in_noise[rule]) for rule in RULES}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help=f"replace {WEIGHTS.name}")
    args = parser.parse_args()
    fitted = {}
    for rule, table in tables().items():
        fitted[rule] = table.weights()
        seen = table.margins(*table.fit(table.counts))
        left_out = table.left_out_margins()
        print(f"{rule:22} fitted: {describe(table, seen):32} left out: {describe(table, left_out)}")
    if args.write:
        WEIGHTS.write_text(json.dumps(fitted, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
