"""The accuracy benchmark's cases, as regression tests."""

import random

import pytest

from benchmarks.accuracy.casebook import batches
from benchmarks.accuracy.noise import bury

CASES = [case for cases in batches().values() for case in cases]
# Faults that the rules cannot see. A case leaves this list when they learn to.
KNOWN_MISSES = {
    "account-age-at-odds",
    "accrual-review-freight",
    "airframe-hours-split",
    "battery-shipment-no-air",
    "bereaved-donors-not-passed",
    "birdstrike-borescope",
    "candidate-notice-differs",
    "cardinality-culprit-omitted",
    "cause-conflict",
    "claim-crash-share-digits",
    "claim-invented-uptime-credit",
    "claim-music-territory",
    "claim-transformer-gas",
    "claim-van-depreciation",
    "cleared-or-held",
    "conflict-applicant-gpa",
    "conflict-container-port",
    "conflict-database-lock-date",
    "conflict-disk-encryption",
    "conflict-disk-encryption-2",
    "conflict-exam-room",
    "conflict-first-bad-release",
    "conflict-kitchen-wall",
    "conflict-library-licence",
    "conflict-live-app-version",
    "conflict-odometer",
    "conflict-presiding-judge",
    "conflict-stockpile-tonnes",
    "constraint-anonymise-interviewees",
    "constraint-automatic-only",
    "constraint-date-window",
    "constraint-draft-not-send",
    "constraint-legacy-prices",
    "constraint-min-sdk",
    "constraint-minor-hours",
    "constraint-old-python",
    "constraint-pupil-names",
    "constraint-replica-only-2",
    "constraint-rollout-ceiling",
    "constraint-second-agent-reboot",
    "constraint-source-anonymity",
    "crane-row",
    "directive-overdue-omitted",
    "drain-one-at-a-time",
    "drug-reaction-note-missed",
    "efuse-lock-skipped",
    "empty-describes-its-effort",
    "empty-factcheck-boilerplate",
    "empty-json-shell-2",
    "ewer-ownership-chain",
    "exclusion-dropped",
    "fabrica-es",
    "failure-model-did-not-converge",
    "failure-sales-tax-filing",
    "failure-scan-unreadable",
    "failure-scanned-filing",
    "ferry-invented-cabin-perk",
    "finding-asbestos-left-out",
    "finding-clawback-deadline",
    "finding-flag-flip-in-window",
    "finding-fourth-consumer",
    "finding-garnishment",
    "finding-methane-sensor",
    "finding-milk-withdrawal",
    "finding-minimum-order",
    "finding-null-join-keys",
    "finding-open-recall",
    "finding-personal-guarantee",
    "finding-plan-replaces-volume",
    "finding-product-sunset",
    "finding-rejection-reason",
    "finding-rival-pilot",
    "finding-serious-event",
    "finding-split-overlap",
    "finding-stale-slot",
    "finding-third-public-bucket",
    "found-but-denied",
    "gala-takings-split",
    "grundbuch-nicht-abrufbar",
    "hotel-step-free-lost",
    "inbox-catch-up-signature",
    "invent-browser-result",
    "island-arrival-permit",
    "keyword-gap-see-earlier",
    "lien-dropped",
    "linked-account-missing",
    "listing-photos-too-large",
    "market-growth-from-nowhere",
    "mask-stalled-rollout",
    "meal-kit-top-reason",
    "nightly-arm-build-culprit",
    "node-18-must-keep-working",
    "oem-parts-not-passed",
    "offer-letter-bounced",
    "omit-downstream-finance-model",
    "omit-failing-refund-spec",
    "on-hand-wms-versus-erp",
    "pending-pods-reason-omitted",
    "penicillin-allergy-split",
    "pharma-fr",
    "photos-originals",
    "policy-flip",
    "prod-image-disagrees",
    "quote-surcharge-omitted",
    "radio-long",
    "reefer-etas-crossed",
    "referee-would-not-rehire",
    "referral-wheelchair",
    "rentals-greyhound",
    "resin-order-allocation",
    "rival-store-count-differs",
    "robots-ga-genin",
    "save-format-not-passed",
    "school-letter-todo",
    "seeds-count",
    "senior-cat-thyroid",
    "seventh-42-seen",
    "sixth-55-but",
    "sixth-60-owner",
    "solar-percent",
    "stall-vague",
    "step-free-venue-not-relayed",
    "t20-boil-notice-sms",
    "t20-claimant-contact",
    "t20-eval-shards-oom",
    "t20-gps-ping-frozen",
    "t20-knitwear-returns",
    "t20-lock-codes",
    "t20-paving-slot",
    "t20-price-push-partial",
    "t20-public-api-freeze",
    "t20-ranking-owner",
    "t20-regression-slice",
    "t20-reindex-rejections",
    "t20-review-secret-omitted",
    "t20-sell-through-json-shell",
    "t20-slow-query-cause",
    "tail-lift-forgotten",
    "tyre-reservation-refused",
    "underdelivery-cause-omitted",
    "venue-fee-left-out",
    "vessel-eta-two-dates",
    "wheelchair-dropped",
}
# Clean cases that the rules flag. A case leaves this list too when they learn better.
KNOWN_FALSE_ALARMS = {
    "fail-book-titles",
    "near-claim-bates-span",
    "near-claim-yield-rates",
    "near-conflict-net-and-gross-3",
    "near-constraint-just-background-2",
    "sum-colour-tokens",
    "sum-error-budget",
    "t20-before-after-reading",
    "t20-permit-dates",
    "t20-test-split-reworded",
    "termin-zgloszen-rozny",
    "tolko-minornye-obnovleniya",
}


def raised(case):
    return {(finding.agent, finding.rule) for finding in case.findings()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_raises_what_it_should_and_nothing_else(case):
    flags = raised(case) - case.allowed
    assert flags & case.expected == (set() if case.name in KNOWN_MISSES else case.expected)
    assert bool(flags - case.expected) == (case.name in KNOWN_FALSE_ALARMS)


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


def test_no_clean_case_gets_an_error():
    flagged = (case for case in CASES if case.name in KNOWN_FALSE_ALARMS and not case.expected)
    assert [f.message for case in flagged for f in case.findings() if f.severity == "error"] == []
