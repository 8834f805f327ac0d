"""The accuracy benchmark's cases, as regression tests. Those held back stay out of them."""

import json
import random
from collections import Counter

import pytest

from benchmarks.accuracy import fit
from benchmarks.accuracy.casebook import HELD_BACK, KNOWN_ERRORS, batches
from benchmarks.accuracy.noise import bury

SEEN = {name: cases for name, cases in batches().items() if name not in HELD_BACK}
# Spread evenly over the rules, as the targets assume.
MIXED = ("twenty-first", "twenty-second", "twenty-third", "twenty-fourth", "twenty-fifth")
KNOWN = KNOWN_ERRORS.read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(
    "batch", [pytest.param(name, marks=[] if name in MIXED else pytest.mark.slow) for name in SEEN]
)
def test_the_rules_err_only_where_they_are_known_to(batch):
    names = {case.name for case in SEEN[batch]}
    errors = sorted(error for case in SEEN[batch] for error in case.errors())
    assert errors == [error for error in KNOWN if error.split()[0] in names], (
        "if the change is for the better: python -m benchmarks.accuracy --record"
    )


def test_each_case_has_a_name_of_its_own():
    names = Counter(case.name for cases in batches().values() for case in cases)
    assert [name for name, count in names.items() if count > 1] == []


def test_no_clean_case_gets_an_error():
    flagged = {error.split()[0] for error in KNOWN}
    clean = [c for cases in SEEN.values() for c in cases if c.name in flagged and not c.expected]
    assert clean
    assert [f.message for case in clean for f in case.findings() if f.severity == "error"] == []


@pytest.mark.slow
def test_the_targets_hold_in_noise():
    rng = random.Random(0)
    cases = [case for name in MIXED for case in SEEN[name]]
    found = false = flagged = 0
    for case in cases:
        buried = case.with_results(lambda result: bury(result, 20_000, rng))
        flags = {(finding.agent, finding.rule) for finding in buried.findings()}
        wrong = flags - case.expected - case.allowed
        found += len(flags & case.expected)
        false += len(wrong)
        flagged += bool(wrong and not case.expected)
    assert found / (found + false) >= 0.9
    assert found / sum(len(case.expected) for case in cases) >= 0.75
    assert flagged <= 0.1 * sum(not case.expected for case in cases)


@pytest.mark.slow
def test_the_weights_are_those_that_the_cases_give():
    shipped = json.loads(fit.WEIGHTS.read_text(encoding="utf-8"))
    for rule, table in fit.tables().items():
        assert shipped[rule] == pytest.approx(table.weights(), abs=0.1), (
            "python -m benchmarks.accuracy.fit --write"
        )
