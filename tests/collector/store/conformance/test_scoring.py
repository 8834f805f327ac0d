import time
from dataclasses import asdict
from datetime import timedelta

from handspan_collector.model.raw import Batch
from handspan_collector.model.rows import ROW_TYPES, Selection
from handspan_collector.store.arrow import rows_of, schema_of
from handspan_collector.store.interface import Scoring, Shard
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
    progress,
    span,
    summary,
    trace_id,
)


def test_pending_traces_come_longest_unchanged_first(store):
    began = time.time_ns()
    for each in (span(A, 2), span(B), span(C, 2), span(A, 3)):
        store.write(Batch([each]))
    found = store.pending(10, 0, Shard())
    assert [(t.trace_id, t.has_root) for t in found] == [(B, True), (C, False), (A, False)]
    assert all(began <= t.changed_ns <= time.time_ns() for t in found)
    assert store.pending(2, 0, Shard()) == found[:2]
    assert store.status().pending == 3


def test_a_late_span_or_log_makes_a_scored_trace_pending_again(store):
    add_sessions(store, summary(A), summary(B), summary(C))
    assert not due(store, stale=True)
    assert store.status().pending == 0
    store.write(Batch([span(A, 2)], [log(B)]))
    assert {id: trace.has_root for id, trace in due(store).items()} == {A: True, B: True}


def test_a_trace_that_changed_while_it_was_scored_stays_pending(store):
    store.write(Batch([span(A)]))
    taken = due(store)[A]
    store.write(Batch([span(A, 2)]))
    store.save([summary(A)], progress([taken]))
    assert due(store)[A].revision > taken.revision


def test_an_unsettled_trace_is_due_once_it_has_a_root_or_is_stale(store):
    store.write(Batch([span(A), span(B, 2)]))
    store.save([summary(A), summary(B)], progress(due(store).values(), settled=False))
    assert set(due(store)) == {A}
    assert set(due(store, stale=True)) == {A, B}
    assert store.status().pending == 0
    store.save([], progress(due(store, stale=True).values()))
    assert not due(store, stale=True)


def test_shards_are_disjoint_and_keep_a_session_together(store):
    alone = [span(trace_id(f"alone {n}"), 1 + n % 2) for n in range(30)]
    together = [span(trace_id(f"turn {n}"), 1, {"session.id": "chat"}) for n in range(10)]
    store.write(Batch([*alone, *(span(s.trace_id, 2) for s in together)]))
    store.write(Batch(together))
    store.write(Batch([span(s.trace_id, 3, {"session.id": s.trace_id}) for s in together]))
    shards = [set(due(store, shard=Shard(number, 3))) for number in (1, 2, 3)]
    assert all(shards)
    assert sum(map(len, shards)) == len(set.union(*shards)) == 40
    assert any({s.trace_id for s in together} <= shard for shard in shards)


def test_link_finds_the_traces_that_have_a_key(store):
    store.write(Batch([span(trace) for trace in (A, B, C, D)]))
    assert store.link({}) == set()
    assert store.link({A: [0, 2**64 - 1], D: [7]}) == {A, D}
    assert store.link({B: {2**64 - 1, 5}}) == {A, B}
    assert store.link({C: [5]}) == store.link({C: [5]}) == {B, C}
    store.delete([B])
    assert store.link({C: [5]}) == {C}


def test_saved_rows_come_back_and_saving_again_changes_nothing(store):
    moment = NOON + timedelta(microseconds=123_456)
    saved = summary(A, B, id="chat", at=moment, task="naïve 🙂", cost_usd=0.1, input_tokens=2**40)
    add_sessions(store, saved)
    store.save([saved], [])
    for name in ROW_TYPES:
        table = store.table(name, Selection())
        assert table.schema == schema_of(name)
        expected = [
            {key: list(v) if isinstance(v, tuple) else v for key, v in asdict(row).items()}
            for row in rows_of(name, [saved])
        ]
        assert sorted(table.to_pylist(), key=lambda row: row.get("agent_id", "")) == expected
    assert not due(store)
    assert store.status().sessions == 1


def test_a_row_that_no_engine_could_hold_is_mended(store):
    add_sessions(store, summary(A, task="cut \ud83d", input_tokens=10**30))
    assert column(store, "sessions", "task") == ["cut \ufffd"]
    assert column(store, "sessions", "input_tokens") == [2**63 - 1]


def test_sessions_that_are_joined_replace_their_parts_and_keep_their_ids(store):
    add_sessions(store, summary(A, id="first"), summary(B, id="second"), summary(C, id="other"))
    store.save([summary(B, A, id="joined")], [])
    store.save([summary(A, B, id="renamed")], [])
    for name in ROW_TYPES:
        assert set(column(store, name, "session_id")) == {"renamed", "other"}
    for id in ("first", "second", "joined", "renamed", A, B):
        assert store.resolve(id) == (A, B)
    assert store.resolve("other") == (C,)
    assert store.resolve("unknown") == store.resolve("") == ()


def test_a_trace_that_is_left_without_its_session_becomes_pending(store):
    add_sessions(store, summary(A, B))
    store.save([summary(A)], [])
    assert set(due(store)) == {B}
    assert store.resolve(B) == (B,)


def test_where_projects_share_an_id_the_newest_wins(store):
    later = NOON + timedelta(hours=1)
    add_sessions(store, summary(A, id="s", project="new", at=later), summary(B, id="s"))
    assert store.resolve("s") == (A,)
    assert store.resolve("s", "default") == (B,)
    assert store.resolve("s", "other") == ()


def test_rows_of_a_trace_deleted_meanwhile_are_not_kept(store):
    store.write(Batch([span(A), span(B), span(C)]))
    taken = due(store).values()
    store.delete([A])
    store.save([summary(B, A), summary(C)], progress(taken))
    for name in ROW_TYPES:
        assert set(column(store, name)) == {C}
    assert set(due(store)) == {B}


def test_new_settings_make_every_trace_pending(store):
    assert store.scoring() is None
    store.set_scoring(Scoring(version="1", settings="{}"))
    add_sessions(store, summary(A), summary(B))

    same_version = Scoring(version="1", settings='{"gate": 1}')
    store.set_scoring(same_version)
    assert store.scoring() == same_version
    assert not due(store)

    store.set_scoring(same_version, force=True)
    taken = due(store)
    assert set(taken) == {A, B}

    store.set_scoring(Scoring(version="2", settings="{}"))
    store.save([], progress(taken.values()))  # scored under the old ones
    assert set(due(store)) == {A, B}
    store.save([], progress(due(store).values()))
    assert not due(store)
