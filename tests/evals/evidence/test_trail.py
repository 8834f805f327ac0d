import pytest

from handspan_evals.evidence import SessionEvidence, addresses
from tests.evals.evidence.support import evidence_of, lead, worker
from tests.support.traces import Tool


def steps(session, sightings):
    return [(session.run_by_id[s.run_id].name, s.place.value) for s in sightings]


def test_a_fact_is_followed_from_its_tool_to_the_answer():
    session = lead(worker("Depth is 4,417.", "depth=4417"), answer="It is 4 417.")
    trail = SessionEvidence(session).follow("4417")
    assert steps(session, trail.sightings) == [
        ("worker", "tool-result"),
        ("worker", "window"),
        ("worker", "handoff"),
        ("lead", "received"),
        ("lead", "window"),
        ("lead", "answer"),
    ]
    assert not trail.losses


@pytest.mark.parametrize(
    ("handoff", "received", "lost_at"),
    [
        ("It is busy.", "It is busy.", ("worker", "handoff")),
        ("It is busy, at depth 4417.", "It is busy, at", ("lead", "received")),
        ("Depth 4417.", "Depth 4417.", ("lead", "answer")),
    ],
)
def test_the_place_that_lost_a_fact_is_named(handoff, received, lost_at):
    session = lead(worker(handoff, "depth=4417", received=received))
    assert steps(session, SessionEvidence(session).follow("4417").losses) == [lost_at]


@pytest.mark.parametrize("query", ["441", "417", "", "  ", "(.*"])
def test_part_of_a_number_or_an_empty_query_matches_nothing(query):
    assert not SessionEvidence(lead(worker("Depth 4417.", "4,417"))).follow(query).sightings


@pytest.mark.parametrize(
    ("text", "topic", "expected"),
    [
        ("Two queries were slow.", "slow queries", True),
        ("checkSlowQueries", "slow query", True),
        ("The db is backed by disk.", "database", True),
        ("I read auth/session.py", "src/auth/session.py", True),
        ("接続プールは正常です", "接続プール", True),
        ("The pool is fine.", "connection pool", False),
        ("p50 latency is fine", "p99 latency", False),
        ("I read auth/token.py", "src/auth/session.py", False),
    ],
)
def test_addresses(text, topic, expected):
    assert addresses(text, topic) is expected


def test_a_failed_call_below_a_run_touches_its_topic():
    helper = worker("No luck.", Tool("check_disk_space", {}, "denied", failed=True), name="helper")
    evidence = evidence_of(worker("Backups and disk space are fine.", helper))
    assert evidence.touches("disk space")
    assert not evidence.touches("backups")
