"""What collectors and workers that do not know of each other can do to one store."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from handspan_collector.errors import HandspanError, StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.store.clickhouse import records, saving, schema, traces
from handspan_collector.store.clickhouse.address import server_address
from tests.collector.store.records import (
    NOON,
    A,
    B,
    add_sessions,
    column,
    due,
    log,
    long_run,
    progress,
    review,
    same,
    span,
    summary,
)

pytestmark = pytest.mark.slow


def physical_rows(store, table):
    return store._engine.rows(f"SELECT count() FROM {table}")[0][0]


def test_a_batch_that_two_collectors_write_at_once_counts_once_before_any_merge(
    open_handle, monkeypatch
):
    first, second = open_handle(), open_handle()
    first._engine.run("SYSTEM STOP MERGES")
    batch = Batch([span(A), *long_run(A, 3)], [log(A)])
    first.write(batch)
    monkeypatch.setattr(records, "_already_stored", lambda *_: ({}, {}))  # it looked too early
    second.write(batch)

    assert physical_rows(first, "stored_spans") == 8
    assert same(first.read([A]), batch)
    assert (first.status().spans, first.status().logs) == (4, 1)
    counts = "select (select count(*) from spans) as spans, (select count(*) from texts) as texts"
    assert first.sql(counts).to_pylist() == [{"spans": 4, "texts": 3}]
    assert list(due(first)) == [A]


def test_a_batch_resent_to_another_collector_adds_no_row(open_handle):
    first, second = open_handle(), open_handle()
    batch = Batch([span(A), *long_run(A, 3)])
    first.write(batch)
    before = due(first)
    assert second.write(batch).spans == 0
    assert physical_rows(first, "stored_spans") == 4
    assert due(first) == before


def test_a_trace_is_scored_though_its_collector_died_before_marking_it(store, monkeypatch):
    def die(*_):
        raise StoreUnavailableError("gone")

    batch = Batch([span(A), span(A, 2)])
    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(traces, "mark", die)
        store.write(batch)
    assert due(store) == {}
    store.write(batch)  # the sender got no 200
    assert due(store)[A].has_root


def save_unaware(store, monkeypatch, *arguments):
    """Save as a worker would that looked for other sessions just before they were written."""
    looks, real = [], saving.saved_with
    with monkeypatch.context() as patch:
        patch.setattr(saving, "saved_with", lambda *a: real(*a) if looks else looks.append(1) or [])
        store.save(*arguments)


def test_of_two_saves_at_once_the_fuller_session_wins(store, monkeypatch):
    store.write(Batch([span(A), span(B)]))
    pending = due(store)
    store.save([summary(A, B, spans=2)], progress([pending[B]]))
    save_unaware(store, monkeypatch, [summary(A, spans=1)], progress([pending[A]]))
    assert column(store, "sessions", "trace_ids") == [[A, B]]


def test_a_trace_that_two_workers_put_in_different_sessions_is_scored_again(store, monkeypatch):
    store.write(Batch([span(A), span(B)]))
    pending = due(store)
    store.save([summary(A, B, spans=2)], progress([pending[A]]))
    save_unaware(store, monkeypatch, [summary(B, spans=1)], progress([pending[B]]))
    assert list(due(store)) == [B]
    store.save([summary(A, B, spans=2)], progress(due(store).values()))
    assert (column(store, "sessions", "trace_ids"), due(store)) == ([[A, B]], {})


def test_a_slow_worker_that_overwrites_a_fuller_session_has_it_scored_again(store):
    store.write(Batch([span(A), span(B), span(B, 2)]))
    pending = due(store)
    store.save([summary(A, B, spans=3)], progress([pending[B]]))
    store.save([summary(A, B, spans=2)], progress([pending[A]]))
    assert list(due(store)) == [B]


def test_a_session_whose_start_moves_to_another_month_is_still_one(store):
    add_sessions(store, summary(A))
    store.save([summary(A, at=NOON - timedelta(days=40))], [])
    assert column(store, "sessions", "started_at") == [NOON - timedelta(days=40)]
    assert column(store, "findings", since=NOON) == []


def test_retention_drops_whole_days_but_not_one_with_a_pinned_session(store, monkeypatch):
    for days, trace in ((30, A), (20, B)):
        with monkeypatch.context() as patch:
            then = time.time_ns() - days * 86_400 * 10**9
            patch.setattr(time, "time_ns", lambda then=then: then)
            add_sessions(store, summary(trace))
    store.add_reviews([review("1", "pin", B, "pinned")])

    assert store.expire(datetime.now(UTC)) == 1
    parts = "SELECT sum(rows) FROM system.parts WHERE active AND table = 'stored_spans'"
    assert store._engine.rows(parts) == [(1,)]  # dropped, where a deleted row would still count
    assert [s.trace_id for s in store.read([A, B]).spans] == [B]


def test_a_migration_that_was_cut_short_is_finished_by_the_next_process(open_handle):
    engine = open_handle()._engine
    engine.run("TRUNCATE TABLE handspan_format")
    engine.run("DROP TABLE stored_reviews")
    assert open_handle().reviews() == []


def test_a_store_from_a_newer_release_is_refused(open_handle):
    open_handle()._engine.run("INSERT INTO handspan_format SELECT 99")
    with pytest.raises(HandspanError, match="format 99, from a newer release"):
        open_handle()


def test_the_engine_can_parse_a_clusters_statements(store):
    address = server_address("clickhouse://127.0.0.1/traces?cluster=main")
    parsed = [
        store._engine.rows("SELECT formatQuerySingleLine(%(q)s)", q=statement)[0][0]
        for statement in schema.statements(address, 0)
    ]
    assert sum("ENGINE = Replicated" in s for s in parsed) == len(schema.TABLES)
    assert sum("ENGINE = Distributed" in s for s in parsed) == len(schema.TABLES)
    assert all("ON CLUSTER main" in s for s in parsed if s.startswith("CREATE"))
