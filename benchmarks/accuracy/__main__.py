"""Prints precision and recall for each batch of cases, as written and buried in noise."""

import argparse
import random
from collections import Counter
from pathlib import Path

from benchmarks.accuracy.casebook import HELD_BACK, KNOWN_ERRORS, RULES, batches
from benchmarks.accuracy.noise import bury
from handspan_evals.settings import load_settings, parse_settings


def measure(cases, settings, verbose):
    tally = Counter()
    for case in cases:
        findings = case.findings(settings)
        raised = {(finding.agent, finding.rule) for finding in findings}
        false = raised - case.expected - case.allowed
        for outcome, flags in (
            ("found", raised & case.expected),
            ("missed", case.expected - raised),
            ("false", false),
        ):
            tally[outcome] += len(flags)
            tally.update((outcome, rule) for _, rule in flags)
        if not case.expected:
            tally["clean"] += 1
            tally["flagged"] += bool(false)
            tally["errors"] += any(finding.severity == "error" for finding in findings)
        if verbose:
            for agent, rule in sorted(case.expected - raised):
                print(f"  {case.name}: missed {rule} on {agent}")
            for finding in findings:
                if (finding.agent, finding.rule) in false:
                    print(f"  {case.name}: false {finding.rule}: {finding.message}")
    return tally


def describe(tally):
    found = tally["found"]
    return (
        f"precision {found / max(1, found + tally['false']):.2f}, "
        f"recall {found / max(1, found + tally['missed']):.2f} "
        f"({found} found, {tally['missed']} missed, {tally['false']} false), "
        f"{tally['flagged']} of {tally['clean']} clean flagged, {tally['errors']} as an error"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="*", help="only these")
    parser.add_argument("--noise", type=int, default=0, metavar="KB", help="around each result")
    parser.add_argument("--config", type=Path, help="a handspan.toml, to switch a model on")
    parser.add_argument("--verbose", action="store_true", help="name each miss and false alarm")
    parser.add_argument("--record", action="store_true", help=f"only rewrite {KNOWN_ERRORS.name}")
    args = parser.parse_args()
    if args.record:
        seen = (cases for name, cases in batches().items() if name not in HELD_BACK)
        lines = (f"{error}\n" for cases in seen for case in cases for error in case.errors())
        KNOWN_ERRORS.write_text("".join(sorted(lines)), encoding="utf-8")
        return
    settings = load_settings(args.config) if args.config else parse_settings("")
    total = Counter()
    for name, cases in batches().items():
        if args.batches and name not in args.batches:
            continue
        if args.noise:
            rng = random.Random(name)
            cases = [
                c.with_results(lambda r, rng=rng: bury(r, args.noise * 1000, rng)) for c in cases
            ]
        tally = measure(cases, settings, args.verbose)
        print(f"{name:12} {describe(tally)}")
        total += tally
    for rule in RULES:
        counts = (f"{what} {total[what, rule]:3}" for what in ("found", "missed", "false"))
        print(f"{rule:22}", *counts, sep="  ")
    print(f"{'all':12} {describe(total)}")
    print("target       precision 0.90, recall 0.75, 10% of clean flagged, 0 as an error")


if __name__ == "__main__":
    main()
