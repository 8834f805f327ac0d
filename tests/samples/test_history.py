import json
from datetime import UTC, date, datetime

import pytest

from handspan_collector.model.rows import Selection
from handspan_collector.store import own
from handspan_evals import jobs
from handspan_evals.reading import merged
from handspan_evals.review.compute import review
from handspan_evals.review.exports import pinned_tasks
from handspan_evals.review.ledger import record
from handspan_evals.review.periods import choose_period
from handspan_evals.settings import parse_settings
from handspan_evals.settings.review import ReviewSettings
from handspan_samples import history

TUESDAY = date(2026, 3, 17)
PERIOD = choose_period(ReviewSettings(), datetime(2026, 3, 17, tzinfo=UTC))


def load(store, batches):
    store.write(merged(list(batches)))
    jobs.catch_up(store)


@pytest.fixture
def store(tmp_path):
    with own(tmp_path / "traces.duckdb") as owner:
        yield owner.store


def test_the_review_finds_the_regression_and_names_its_version(store):
    load(store, history.batches(TUESDAY))
    result = review(store, PERIOD)
    assert result.summary == f"refund_checker got worse with version {history.REGRESSION}."
    assert {change.measure for change in result.changes} >= {"score:handoff", "rule:hidden-failure"}
    trends = {problem.rule: problem.trend for problem in result.problems}
    assert trends.items() >= {
        ("hidden-failure", "new"),
        ("unsupported-claim", "steady"),
        ("tool-loop", "gone"),
    }
    assert result.queue[0].version == history.REGRESSION
    assert review(store, PERIOD.shifted(-1)).changes == ()


def test_the_review_finds_nothing_in_a_steady_history(store):
    load(store, history.batches(TUESDAY, steady=True))
    result = review(store, PERIOD)
    assert result.tests > 20
    assert result.summary == "Nothing changed beyond noise."
    assert {problem.trend for problem in result.problems} == {"steady"}


@pytest.mark.slow
def test_it_ends_today_with_no_session_in_the_future():
    now = datetime.now(UTC)
    *_, last = history.batches(now.date())
    starts = [datetime.fromtimestamp(s.start_ns / 1e9, UTC) for s in last.spans if not s.parent_id]
    assert {start.date() for start in starts} == {now.date()}
    assert max(starts) <= datetime.now(UTC)


def test_reviews_outlast_scoring_again_and_pins_outlast_retention(store):
    first_day = PERIOD.shifted(-2)
    load(store, [next(history.batches(TUESDAY))])
    item = next(item for item in review(store, first_day).queue if item.findings)
    finding = item.findings[0]
    about = {"author": "Ana", "trace_id": item.trace_id}
    record(store, "verdict", finding.id, "confirmed", rule=finding.rule, **about)
    record(store, "note", item.trace_id, "Worth a test.", **about)
    record(store, "pin", item.trace_id, "pinned", **about)

    jobs.catch_up(store, parse_settings("limits.max_depth = 3"))
    assert store.expire(datetime.now(UTC)) > 0
    (kept,) = review(store, PERIOD).pinned
    assert (kept.trace_id, kept.findings[0].verdict) == (item.trace_id, "confirmed")
    (exported,) = map(json.loads, pinned_tasks(store, Selection()))
    assert exported["task"] == item.task
    assert exported["notes"] == [{"author": "Ana", "text": "Worth a test."}]
