import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from handspan_collector.model.raw import Batch, JsonArray
from handspan_collector.store.interface import Written
from tests.collector.store.records import A, B, C, due, log, long_run, of_every_kind, same, span


def test_what_is_read_equals_what_was_written_and_resending_changes_nothing(store):
    batch = of_every_kind()
    assert store.write(batch) == Written(3, 5)
    before = due(store)
    assert store.write(of_every_kind()) == Written(0, 0)
    assert same(store.read([A]), batch)
    assert due(store) == before


def test_values_that_json_lacks_come_back_and_a_lone_surrogate_is_replaced(store):
    store.write(Batch([span(A, 1, {"nan": math.nan, "cut \ud83d": "x" * 200 + "\ud83d"})]))
    (stored,) = store.read([A]).spans
    assert math.isnan(stored.attributes["nan"])
    assert stored.attributes["cut \ufffd"] == "x" * 200 + "\ufffd"


def test_an_empty_store_and_empty_requests(store):
    assert store.write(Batch()) == Written()
    assert same(store.read([]), Batch())
    assert same(store.read([A, "no'such"]), Batch())
    assert store.trace_ids() == []
    status = store.status()
    assert (status.spans, status.logs, status.sessions, status.pending) == (0, 0, 0, 0)


def test_only_the_asked_traces_are_read_in_order_of_arrival(store):
    spans = [span(B, 9), span(A, 5), span(B, 3), span(C, 1), span(A, 1), span(B, 4)]
    store.write(Batch(spans[:1]))
    store.write(Batch(spans[1:3]))
    store.write(Batch(spans[3:]))
    assert same(store.read({A, B}), Batch([s for s in spans if s.trace_id != C]))
    assert same(store.read([B, B]), Batch([s for s in spans if s.trace_id == B]))
    assert store.trace_ids() == [B, A, C]


def test_duplicates_within_a_batch_and_across_overlapping_batches_are_stored_once(store):
    spans = long_run(A, 6)
    assert store.write(Batch(spans[:4] * 3, [log(A)] * 2)) == Written(4, 1)
    assert store.write(Batch(spans[2:], [log(A), log(A, 2)])) == Written(2, 1)
    assert same(store.read([A]), Batch(spans, [log(A), log(A, 2)]))
    assert store.sql("select count(*) as n from spans").to_pylist() == [{"n": 6}]
    assert (store.status().spans, store.status().logs) == (6, 2)


def test_of_two_different_spans_with_one_id_the_first_is_kept(store):
    first, second = span(A, 1, {"n": 1}), span(A, 2, {"text": "a" * 500})
    store.write(Batch([first, replace(first, attributes={"n": 1.0}), second]))
    before = due(store)[A].revision
    rival = Batch([replace(second, attributes={"text": "b" * 500})])
    assert store.write(rival) == Written(0, 0)
    after = due(store)[A].revision
    store.write(rival)

    stored = store.read([A])
    assert list(stored.spans) == [first, second]
    assert sorted(stored.conflicts) == [(A, first.span_id), (A, second.span_id)]
    assert before < after == due(store)[A].revision


def test_a_conflict_that_a_batch_reports_is_kept(store):
    batch = Batch([span(A)], conflicts=[(A, span(A).span_id)])
    store.write(batch)
    assert same(store.read([A]), batch)


def test_traces_may_share_span_ids_and_texts(store):
    spans = [span(trace, 1, {"prompt": "the same " * 100}) for trace in (A, B)]
    for each in spans:
        store.write(Batch([each]))
    store.delete([A])
    assert same(store.read([A, B]), Batch(spans[1:]))


def test_logs_of_no_trace_are_kept_once_and_never_pending(store):
    untimed = replace(log(""), time_ns=0, observed_ns=7)
    logs = [log("", 1, "long " * 100), log("", 2, JsonArray(("{}",))), untimed]
    assert store.write(Batch(logs=[*logs, log(A)])) == Written(0, 4)
    assert store.write(Batch(logs=logs)) == Written(0, 0)
    assert same(store.read([""]), Batch(logs=logs))
    assert list(due(store, stale=True)) == [A]
    assert store.trace_ids() == [A, ""]


def test_a_long_run_is_stored_and_read_with_each_message_once(store):
    spans = long_run(A, 300)  # 45 MB as it was sent
    for start in range(0, 300, 100):
        store.write(Batch(spans[start : start + 100]))
    stored = store.read([A]).spans
    assert list(stored) == spans
    messages = {id(m) for s in stored for m in s.attributes["gen_ai.input.messages"].items}
    assert len(messages) == 300
    assert store.sql("select count(*) as n from texts").to_pylist() == [{"n": 300}]


def test_a_huge_trace_and_a_huge_value(store):
    spans = [span(A, n) for n in range(2, 10_002)] + [span(A, 1, {"blob": "é" * 3_000_000})]
    assert store.write(Batch(spans)).spans == 10_001
    assert list(store.read([A]).spans) == spans


def test_two_writers_and_a_reader_at_once(store):
    spans = long_run(A, 24, size=200)
    start = threading.Barrier(3)

    def write(order):
        start.wait()
        for first in order:
            store.write(Batch(spans[first : first + 6]))

    def read():
        start.wait()
        return [list(store.read([A]).spans) for _ in range(4)]

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, order) for order in ([0, 6, 12, 18], [15, 9, 3])]
        seen = pool.submit(read).result()
        for writer in writers:
            writer.result()
    assert all(each in spans for snapshot in seen for each in snapshot)
    stored = store.read([A])
    assert sorted(stored.spans, key=lambda s: s.span_id) == spans
    assert not stored.conflicts
    assert store.status().spans == 24


def test_rejected_records_add_up_by_reason(store):
    for reason, count in (("no id", 2), ("bad time", 1), ("no id", 3)):
        store.count_rejected(reason, count)
    assert store.status().rejected == {"no id": 5, "bad time": 1}
