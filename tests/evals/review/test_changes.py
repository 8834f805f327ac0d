import pytest

from benchmarks.review_noise import false_alarms, make_pool
from tests.evals.review.weeks import reviewed, week
from tests.support.rows import Run, lead


def faulty(every, **fields):
    """The reader fails in one session of so many, beside a writer that never does."""
    return lambda n: [Run(handoff=float(n % every > 0), **fields), Run("writer")]


GOOD, BAD = faulty(30), faulty(2)


def test_a_regression_is_told_once_with_its_agent_and_version(store):
    old, new = week(0, 30, GOOD, [0, 1]), week(0, 60, BAD, [2, 3, 4], version="2")
    result = reviewed(store, week(1, 90, GOOD), old, new)
    (change,) = result.changes
    assert result.summary == "reader got worse with version 2."
    assert change.sentence == (
        "The handoff score of reader fell from 0.97 to 0.66 (90 sessions, against 90 before)."
    )
    assert change.cause == "It goes with version 2: 0.50 with it, 0.97 without."
    assert [(release.version, release.date.day) for release in result.releases] == [("2", 4)]


def test_among_many_versions_the_first_bad_one_is_named(store):
    daily = [
        week(0, 30, BAD if day >= 3 else GOOD, [day], version=f"{9 - day}") for day in range(7)
    ]
    (change,) = reviewed(store, week(1, 90, GOOD), *daily).changes
    assert change.version == "6"
    assert "from it onward" in change.cause


def test_versions_that_the_runs_cannot_tell_apart_are_given_as_a_range(store):
    brief = week(0, 2, lambda _: [Run()], [1], version="2")
    result = reviewed(store, week(1, 90, GOOD), brief, week(0, 90, BAD, [2, 3], version="3"))
    (change,) = result.changes
    assert (change.version, change.likely_versions) == (None, ("2", "3"))
    assert change.cause == "It arrived between versions 2 and 3, most likely with 3."


def test_one_agent_is_not_blamed_for_what_happened_to_all(store):
    def runs(faults):
        """Each agent fails in sessions of its own, and the first a little more often."""
        return lambda n: [Run(f"agent-{k}", handoff=float(faults(n) != k)) for k in range(6)]

    before = week(1, 100, runs(lambda n: None))
    now = week(0, 100, runs(lambda n: 0 if n < 16 else n % 6 if n < 52 else None))
    assert [change.agent for change in reviewed(store, before, now).changes] == ["agent-0", None]


def test_a_version_is_not_blamed_when_the_old_one_got_worse_too(store):
    old, new = week(0, 30, BAD), week(0, 90, BAD, [2, 3, 4], version="2")
    (change,) = reviewed(store, week(1, 120, GOOD), old, new).changes
    assert (change.version, change.cause) == (None, None)


def test_a_model_is_named(store):
    mixed = week(0, 50, GOOD) + week(0, 50, faulty(2, model="tiny"))
    (change,) = reviewed(store, week(1, 100, GOOD), mixed).changes
    assert (change.model, change.version) == ("tiny", None)


def test_an_improvement_is_told_too(store):
    result = reviewed(store, week(1, 60, BAD), week(0, 60, GOOD, version="2"))
    assert result.summary == "reader got better with version 2."


def test_a_custom_score_and_spending_are_tested_like_the_rest(store):
    def runs(value, tokens):
        return lambda n: [lead(custom={"correct": value - n % 2 / 10}, tokens=tokens + n)]

    result = reviewed(store, week(1, 20, runs(1, 500)), week(0, 20, runs(0.6, 900)))
    assert [(c.measure, c.direction) for c in result.changes] == [
        ("score:correct", "worse"),
        ("tokens", "worse"),
    ]


def test_a_new_agent_is_named_for_the_change_of_its_service(store):
    newcomer = week(
        0, 40, lambda n: [Run(), Run("newcomer", handoff=n % 2, tokens=0, cost=0, seconds=0)]
    )
    (change,) = reviewed(store, week(1, 40, lambda _: [Run()]), newcomer).changes
    assert (change.agent, change.mostly_agent) == (None, "newcomer")


def test_a_shift_in_traffic_is_not_passed_off_as_a_regression(store):
    def traffic(ago, easy, hard):
        return week(ago, easy, GOOD, service="easy") + week(ago, hard, BAD, service="hard")

    (change,) = reviewed(store, traffic(1, 210, 30), traffic(0, 30, 210)).changes
    assert change.service is None
    assert "shift in traffic" in change.cause


def test_a_sure_but_tiny_move_and_one_awful_session_are_no_news(store):
    before = week(1, 50, lambda n: [Run(), Run("writer")])
    now = week(
        0, 50, lambda n: [Run(handoff=0.99), *[Run("writer", handoff=min(n, 1))] * (1 if n else 40)]
    )
    assert reviewed(store, before, now).summary == "Nothing changed beyond noise."


@pytest.mark.slow
def test_steady_weeks_seldom_raise_an_alarm():
    rate, tests = false_alarms(make_pool(3000), 60, 400, 60)
    assert tests > 50
    assert rate <= 0.05
