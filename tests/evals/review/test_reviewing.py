from datetime import timedelta

import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import Selection
from handspan_evals.review.ledger import pin, record
from handspan_evals.review.sheets import extent
from tests.evals.review.weeks import WEEK, reviewed, week
from tests.support.rows import MONDAY, Run, lead, summary


def with_findings(**sessions):
    """An agent for each keyword, with a finding in that many of the sessions."""
    return lambda n: [
        Run(name, rules=["tool-loop"] * (n < hits)) for name, hits in sessions.items()
    ]


def test_each_problem_has_a_trend_and_links_to_the_replay(store):
    result = reviewed(
        store,
        week(3, 2, with_findings(returning=2)),
        week(1, 100, with_findings(growing=3, steady=9, gone=4, shrinking=60, new=0, returning=0)),
        week(0, 100, with_findings(growing=40, steady=12, shrinking=2, new=2, returning=2, once=1)),
        week(0, 20, with_findings(gone=0)),
    )
    trends = {
        problem.agent_path.removeprefix("lead/"): problem.trend for problem in result.problems
    }
    assert trends == {name: name for name in ("growing", "steady", "new", "shrinking", "gone")} | {
        "returning": "steady"
    }
    first = result.problems[0]
    assert (first.trend, first.share, first.share_before) == ("growing", 0.4, 0.03)
    example = first.examples[0]
    address = f"session={example.trace_id}&finding={example.id}"
    assert example.url == f"https://handspan.example/replay?{address}"
    assert result.other_problems == 1


def test_more_traffic_does_not_make_a_problem_grow(store):
    result = reviewed(store, week(1, 40, with_findings(a=8)), week(0, 400, with_findings(a=80)))
    assert [problem.trend for problem in result.problems] == ["steady"]


def test_with_no_traffic_no_problem_is_called_gone(store):
    assert reviewed(store, week(1, 10, with_findings(a=5))).problems == ()


@pytest.mark.parametrize("later", [1, 3], ids=["seen the week before", "seen long ago"])
@pytest.mark.parametrize(
    ("agents", "service", "trend"),
    [
        (None, "shop", "unknown"),
        ({"other": 0}, "shop", "unknown"),
        ({"a": 0}, "elsewhere", "unknown"),
        ({"a": 0}, "shop", "gone"),
    ],
)
def test_an_open_problem_is_gone_only_if_its_agent_ran(store, later, agents, service, trend):
    (problem,) = reviewed(store, week(0, 7, with_findings(a=3))).problems
    about = {"trace_id": problem.examples[0].trace_id, "rule": problem.rule}
    record(store, "status", problem.fingerprint, "open", author="Ana", now=MONDAY, **about)
    traffic = [week(-later, 7, with_findings(**agents), service=service)] if agents else []

    (carried,) = reviewed(store, *traffic, period=WEEK.shifted(later)).problems

    assert carried.trend == trend
    assert ("no run of its agent" in extent(carried)) == (trend == "unknown")


def test_the_queue_is_varied_and_stays_put_while_it_is_worked_through(store):
    hog = week(0, 1, lambda _: [lead(tokens=90_000)])
    result = reviewed(store, week(0, 60, with_findings(a=40)), week(0, 2, with_findings(b=2)), hog)
    reasons = [item.reason for item in result.queue]
    assert len({item.trace_id for item in result.queue}) == 10
    assert [sum(word in r for r in reasons) for word in ("in b", "90,000 tokens", "spot")] == [
        2,
        1,
        1,
    ]

    first = result.queue[0]
    record(store, "verdict", first.findings[0].id, "dismissed", author="Ana", rule="tool-loop")
    record(store, "note", first.trace_id, "It was paging.", author="Ana")
    again = reviewed(store)
    assert [item.trace_id for item in again.queue] == [item.trace_id for item in result.queue]
    assert again.queue[0].findings[0].verdict == "dismissed"
    assert [(note.author, note.text) for note in again.queue[0].notes] == [
        ("Ana", "It was paging.")
    ]


def test_any_session_can_be_pinned_by_its_id_and_unpinned(store):
    reviewed(store, [summary("old", at=MONDAY - timedelta(90))])
    pin(store, "session-old", author="Ana")
    (pinned,) = reviewed(store).pinned
    record(store, "pin", pinned.trace_id, "unpinned", author="Ana")
    assert (pinned.session_id, reviewed(store).pinned) == ("session-old", ())
    with pytest.raises(HandspanError, match="no stored session"):
        pin(store, "absent", author="Ana")


def test_precision_counts_each_findings_latest_verdict(store):
    given = [("a", "dismissed"), ("a", "confirmed"), ("b", "confirmed"), ("c", "dismissed")]
    for number, (finding, verdict) in enumerate([*given, ("d", "confirmed"), ("d", "")]):
        now = MONDAY + timedelta(number)
        record(store, "verdict", finding, verdict, author="Ana", rule="tool-loop", now=now)
    (precision,) = reviewed(store).precision
    assert (precision.confirmed, precision.dismissed) == (2, 1)
    assert (precision.share.value, precision.share.low) == (pytest.approx(2 / 3), None)


def test_an_open_problem_carries_over_and_a_fixed_one_that_returns_says_so(store):
    problems = reviewed(store, week(0, 7, with_findings(a=2, b=7, c=2))).problems
    a, b, c = sorted(problems, key=lambda problem: problem.agent_path)
    for problem, kind, value in (
        (a, "owner", "Bo"),
        (b, "status", "fixed"),
        (c, "status", "fixed"),
    ):
        about = {"trace_id": problem.examples[0].trace_id, "rule": problem.rule}
        record(
            store,
            kind,
            problem.fingerprint,
            value,
            author="Ana",
            now=MONDAY + timedelta(3),
            **about,
        )
    assert [p.agent_path for p in reviewed(store).problems if p.recurred] == ["lead/b"]

    (carried,) = reviewed(store, week(-3, 1, with_findings()), period=WEEK.shifted(3)).problems
    assert (carried.agent_path, carried.owner, carried.status) == ("lead/a", "Bo", "open")
    assert carried.carried_over
    for service, problems in (("shop", (carried,)), ("other", ())):
        selection = Selection(service=service)
        assert reviewed(store, period=WEEK.shifted(3), selection=selection).problems == problems
    assert reviewed(store, period=WEEK.shifted(-2)).problems == ()


@pytest.mark.parametrize(
    ("kind", "value", "author", "reason"),
    [
        ("note", "text", " ", "your name"),
        ("note", " ", "Ana", "a note has"),
        ("note", "x" * 4001, "Ana", "a note has"),
        ("status", "done", "Ana", "open, fixed, accepted"),
    ],
    ids=lambda value: value[:10],
)
def test_a_bad_entry_is_refused(store, kind, value, author, reason):
    with pytest.raises(HandspanError, match=reason):
        record(store, kind, "target", value, author=author)
    assert store.reviews() == []
