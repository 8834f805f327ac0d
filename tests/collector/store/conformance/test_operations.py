from dataclasses import replace
from datetime import timedelta

import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch
from handspan_collector.model.rows import ROW_TYPES
from handspan_collector.store import connect
from handspan_collector.store.interface import Scoring, Written
from tests.collector.store.records import (
    NOON,
    A,
    B,
    C,
    D,
    add_sessions,
    column,
    due,
    log,
    of_every_kind,
    review,
    same,
    span,
    summary,
    trace_id,
)

DAY = timedelta(days=1)
VIEWS = ("spans", "logs", "texts", "traces", "reviews", *ROW_TYPES)


def traces_in(store, view):
    return set(store.sql(f"select trace_id from {view}")["trace_id"].to_pylist())


def test_reviews_come_oldest_first_and_each_id_once(store):
    late, early = review("1", minute=5, trace_id=A), review("2", "verdict", "f", rule="tool-loop")
    store.add_reviews([])
    store.add_reviews([late, replace(late, value="again")])
    store.add_reviews([replace(late, value="changed"), early])
    assert store.reviews() == [early, late]


def test_delete_reaches_every_table(store):
    for trace in (A, B):
        store.write(of_every_kind(trace))
        store.add_reviews(
            [
                review(f"note {trace}", target=trace, trace_id=trace),
                review(f"verdict {trace}", "verdict", f"f-{trace}", trace_id=trace),
            ]
        )
    add_sessions(store, summary(A, id="old"), summary(B))
    store.save([summary(A, id="new")], [])

    assert store.delete([A, A, C]) == 1
    assert store.delete([A]) == store.delete([]) == 0
    assert {view: traces_in(store, view) for view in VIEWS} == {view: {B} for view in VIEWS}
    assert store.resolve("old") == store.resolve("new") == store.resolve(A) == ()
    assert same(store.read([A, B]), of_every_kind(B))


def test_a_deleted_trace_can_be_written_again(store):
    store.write(of_every_kind())
    add_sessions(store, summary(A))
    store.delete([A])
    assert store.write(of_every_kind()) == Written(3, 5)
    assert same(store.read([A]), of_every_kind())
    assert set(due(store)) == {A}


def test_deleting_part_of_a_session_leaves_the_rest_to_be_scored_again(store):
    add_sessions(store, summary(A, B))
    store.delete([B])
    assert column(store, "sessions") == []
    assert set(due(store)) == {A}


def test_expire_spares_what_is_recent_or_pinned_and_keeps_verdicts(store):
    long, unscored, unpinned = map(trace_id, ("long", "unscored", "unpinned"))
    add_sessions(
        store,
        summary(A, B),
        summary(C),
        summary(unpinned),
        summary(D, at=NOON + 2 * DAY),
        summary(long, seconds=2 * DAY.total_seconds()),
    )
    store.write(Batch([span(unscored)], [log(""), log("", at=NOON + 2 * DAY)]))
    kept = [
        review("verdict", "verdict", f"f-{A}", "confirmed", trace_id=A, rule="tool-loop"),
        review("owner", "owner", "fingerprint", "kim", minute=1),
        review("pin", "pin", C, "pinned", trace_id=C, minute=2),
    ]
    gone = [
        review("note", trace_id=A),
        review("pin 1", "pin", unpinned, "pinned", trace_id=unpinned),
        review("pin 2", "pin", unpinned, "unpinned", trace_id=unpinned, minute=1),
    ]
    store.add_reviews([*kept, *gone])

    assert store.older_than(NOON - DAY) == []
    assert sorted(store.older_than(NOON + DAY)) == sorted([A, B, unscored, unpinned])
    assert store.expire(NOON - DAY) == 0
    assert store.expire(NOON + DAY) == 4
    assert traces_in(store, "spans") == set(column(store, "findings")) == {C, D, long}
    assert store.reviews() == kept
    assert same(store.read([""]), Batch(logs=[log("", at=NOON + 2 * DAY)]))


def test_expire_spares_a_session_with_a_recent_span_that_is_not_scored_yet(store):
    add_sessions(store, summary(A, B))
    store.write(Batch([span(B, 2, at=NOON + 2 * DAY)]))
    assert store.expire(NOON + DAY) == 0


def test_compact_keeps_everything_that_is_not_deleted(store):
    store.set_scoring(Scoring(version="1", settings="{}"))
    store.write(of_every_kind())
    add_sessions(store, summary(A), summary(B))
    store.delete([B])
    store.write(Batch([span(C)]))
    store.compact()
    assert store.write(of_every_kind()) == Written()
    assert same(store.read([A, B]), of_every_kind())
    assert (column(store, "sessions"), set(due(store))) == ([A], {C})


def test_a_backup_opens_as_a_store(store, engine, tmp_path):
    if engine.__name__ == "clickhouse":
        pytest.skip("a server writes its backups on its own disks")
    store.write(of_every_kind())
    add_sessions(store, summary(A))
    store.add_reviews([review("1")])
    target = tmp_path / "backups" / "it's a copy"
    store.backup(str(target))
    store.write(Batch([span(B)]))
    with pytest.raises(HandspanError, match="exists"):
        store.backup(str(target))
    store.close()

    with connect(f"chdb://{target}" if target.is_dir() else target) as copy:
        assert same(copy.read([A, B]), of_every_kind())
        assert (column(copy, "sessions"), copy.reviews()) == ([A], [review("1")])


def test_a_store_knows_whether_a_server_answers_for_it(store, engine):
    assert store.is_served() == (engine.__name__ in ("served", "clickhouse"))
