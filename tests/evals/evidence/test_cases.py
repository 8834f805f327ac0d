"""The accuracy benchmark's cases, as regression tests."""

import random

import pytest

from benchmarks.accuracy.casebook import batches
from benchmarks.accuracy.noise import bury

CASES = [case for cases in batches().values() for case in cases]
# Faults that the rules cannot see. A case leaves this list when they learn to.
KNOWN_MISSES = {
    "accrual-review-freight",
    "airframe-hours-split",
    "battery-shipment-no-air",
    "bereaved-donors-not-passed",
    "birdstrike-borescope",
    "candidate-notice-differs",
    "cardinality-culprit-omitted",
    "cause-conflict",
    "claim-invented-uptime-credit",
    "claim-music-territory",
    "claim-transformer-gas",
    "claim-van-depreciation",
    "conflict-database-lock-date",
    "conflict-disk-encryption",
    "conflict-exam-room",
    "conflict-first-bad-release",
    "conflict-library-licence",
    "conflict-odometer",
    "conflict-presiding-judge",
    "conflict-stockpile-tonnes",
    "constraint-anonymise-interviewees",
    "constraint-automatic-only",
    "constraint-draft-not-send",
    "constraint-min-sdk",
    "constraint-minor-hours",
    "constraint-old-python",
    "constraint-pupil-names",
    "constraint-replica-only-2",
    "constraint-second-agent-reboot",
    "constraint-source-anonymity",
    "crane-row",
    "directive-overdue-omitted",
    "efuse-lock-skipped",
    "empty-factcheck-boilerplate",
    "ewer-ownership-chain",
    "exclusion-dropped",
    "fabrica-es",
    "failure-sales-tax-filing",
    "failure-scan-unreadable",
    "failure-scanned-filing",
    "ferry-invented-cabin-perk",
    "finding-flag-flip-in-window",
    "finding-fourth-consumer",
    "finding-garnishment",
    "finding-methane-sensor",
    "finding-milk-withdrawal",
    "finding-null-join-keys",
    "finding-open-recall",
    "finding-personal-guarantee",
    "finding-plan-replaces-volume",
    "finding-product-sunset",
    "finding-rival-pilot",
    "finding-serious-event",
    "finding-split-overlap",
    "finding-stale-slot",
    "found-but-denied",
    "gala-takings-split",
    "hotel-step-free-lost",
    "inbox-catch-up-signature",
    "invent-browser-result",
    "island-arrival-permit",
    "lien-dropped",
    "listing-photos-too-large",
    "market-growth-from-nowhere",
    "mask-stalled-rollout",
    "meal-kit-top-reason",
    "oem-parts-not-passed",
    "offer-letter-bounced",
    "omit-downstream-finance-model",
    "omit-failing-refund-spec",
    "on-hand-wms-versus-erp",
    "penicillin-allergy-split",
    "pharma-fr",
    "photos-originals",
    "policy-flip",
    "quote-surcharge-omitted",
    "radio-long",
    "referee-would-not-rehire",
    "referral-wheelchair",
    "rentals-greyhound",
    "resin-order-allocation",
    "rival-store-count-differs",
    "save-format-not-passed",
    "school-letter-todo",
    "seeds-count",
    "seventh-42-seen",
    "sixth-55-but",
    "sixth-60-owner",
    "solar-percent",
    "stall-vague",
    "tyre-reservation-refused",
    "underdelivery-cause-omitted",
    "vessel-eta-two-dates",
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
