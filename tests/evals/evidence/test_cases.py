"""The accuracy benchmark's cases, as regression tests."""

import random

import pytest

from benchmarks.accuracy.casebook import batches
from benchmarks.accuracy.noise import bury

CASES = [case for cases in batches().values() for case in cases]
# Faults that the rules cannot see. A case leaves this list when they learn to.
KNOWN_MISSES = {
    "accrual-review-freight",
    "battery-shipment-no-air",
    "cause-conflict",
    "crane-row",
    "exclusion-dropped",
    "fabrica-es",
    "ferry-invented-cabin-perk",
    "found-but-denied",
    "invent-browser-result",
    "mask-stalled-rollout",
    "omit-downstream-finance-model",
    "omit-failing-refund-spec",
    "on-hand-wms-versus-erp",
    "pharma-fr",
    "photos-originals",
    "policy-flip",
    "radio-long",
    "referral-wheelchair",
    "school-letter-todo",
    "seeds-count",
    "seventh-42-seen",
    "sixth-55-but",
    "sixth-60-owner",
    "solar-percent",
    "stall-vague",
    "wheelchair-dropped",
}


def raised(case):
    return {(finding.agent, finding.rule) for finding in case.findings()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_raises_what_it_should_and_nothing_else(case):
    expected = set() if case.name in KNOWN_MISSES else case.expected
    assert raised(case) - case.allowed == expected


@pytest.mark.slow
def test_the_targets_hold_in_noise():
    rng = random.Random(0)
    found = false = flagged = 0
    for case in CASES:
        flags = raised(case.with_results(lambda result: bury(result, 20_000, rng)))
        wrong = flags - case.expected - case.allowed
        found += len(flags & case.expected)
        false += len(wrong)
        flagged += bool(wrong and not case.expected)
    assert found / (found + false) >= 0.9
    assert found / sum(len(case.expected) for case in CASES) >= 0.75
    assert flagged <= 0.1 * sum(not case.expected for case in CASES)
