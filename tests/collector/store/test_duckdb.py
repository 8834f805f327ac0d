"""What the DuckDB store promises beyond the interface."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, Event, JsonArray, Link
from handspan_collector.store import changes, connect, own
from handspan_collector.store.duckdb import copying, recent, user_sql, views
from handspan_collector.store.interface import Written
from tests.collector.store.records import (
    A,
    B,
    add_sessions,
    due,
    log,
    long_run,
    noise,
    review,
    same,
    span,
    summary,
    trace_id,
)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store" / "traces.duckdb"


@pytest.fixture
def store(db):
    with own(db) as owner:
        yield owner.store


def test_traces_that_the_writer_has_forgotten_are_still_stored_once(store, monkeypatch):
    monkeypatch.setattr(recent, "_BUDGET", 0)
    monkeypatch.setattr(recent, "_FILTER_BITS", 8)  # so that new ids are mistaken for old ones
    runs = [long_run(trace_id(str(n)), 4, size=200) for n in range(6)]
    for turns in (2, 4):
        for run in runs:
            assert store.write(Batch(run[:turns])) == Written(2)
    assert store.write(Batch([each for run in runs for each in run])) == Written()
    assert all(same(store.read([run[0].trace_id]), Batch(run)) for run in runs)
    assert store.sql("select count(*) as n from texts").to_pylist() == [{"n": 24}]
    assert len(store.trace_ids()) == 6


def test_large_traces_are_handed_out_for_scoring_a_few_at_a_time(store, monkeypatch):
    for name in "abcde":
        run = long_run(trace_id(name), 10, size=10_000)
        store.write(Batch(run[:5]))
        store.write(Batch(run[5:]))
    for budget, count in ((250_000, 2), (1, 1)):
        monkeypatch.setattr(changes, "_BYTES_AT_ONCE", budget)
        assert len(due(store)) == count


def test_compaction_returns_the_space_and_takes_the_text_off_the_disk(store, db):
    def on_disk():
        # Read from elsewhere, since closing the file here would drop DuckDB's lock.
        script = "import pathlib, sys; sys.stdout.buffer.writelines(f.read_bytes() "
        script += "for f in pathlib.Path(sys.argv[1]).rglob('*') if f.is_file())"
        return subprocess.check_output([sys.executable, "-c", script, db.parent])

    secret, other = "Qz!private#Wv", "Jx%public&Kq"
    for trace, text in ((A, secret), (B, other)):
        store.write(Batch([span(trace, 1, {"short": text, "long": text + " " * 500}, name=text)]))
        add_sessions(store, summary(trace, task=text))
        store.add_reviews([review(trace, target=trace, value=text)])
    store.write(Batch(long_run(A, 30, size=100_000)))
    store.compact()
    before = store.status().size_bytes
    assert secret.encode() in on_disk()

    store.delete([A])
    store.compact()
    assert secret.encode() not in on_disk()
    assert other.encode() in on_disk()
    assert store.status().size_bytes < before / 2


def test_compaction_and_backup_go_on_beside_writers_and_readers(store, tmp_path):
    spans, done = long_run(A, 40, size=200), threading.Event()

    def read():
        while not done.wait(0.01):
            found = list(store.read([A]).spans)
            assert found == spans[: len(found)]

    with ThreadPoolExecutor(2) as pool:
        reader = pool.submit(read)
        writer = pool.submit(lambda: [store.write(Batch([each])) for each in spans])
        try:
            for number in range(3):
                store.compact()
                store.backup(str(tmp_path / f"copy {number}"))
            writer.result()
        finally:
            done.set()
        reader.result()
    assert list(store.read([A]).spans) == spans
    for number in range(3):
        copied = list(connect(tmp_path / f"copy {number}").read([A]).spans)
        assert copied == spans[: len(copied)]


def test_writers_need_not_wait_while_the_records_are_copied(store, monkeypatch):
    spans = long_run(A, 12, size=200)
    for each in spans[:10]:
        store.write(Batch([each]))
    later, copy_records = iter(spans[10:]), copying._Copy._copy_records

    def copy_then_write(copy):
        copy_records(copy)
        if each := next(later, None):
            pool.submit(store.write, Batch([each])).result()

    monkeypatch.setattr(copying, "_ROWS_AT_ONCE", 3)
    monkeypatch.setattr(copying._Copy, "_copy_records", copy_then_write)
    with ThreadPoolExecutor(1) as pool:
        store.compact()
    assert list(store.read([A]).spans) == spans
    assert store.status().spans == 12


def test_a_backup_that_cannot_be_written_is_explained(store, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(HandspanError, match="Cannot write"):
        store.backup(str(tmp_path / "file" / "copy"))
    store.backup(str(tmp_path / "copy"))


@pytest.mark.parametrize("threshold", ["32MB", "100KB"], ids=["in the log", "in a checkpoint"])
def test_a_full_disk_refuses_writes_for_now_and_loses_nothing(db, threshold):
    script = """
import os, resource, sys
from handspan_collector.errors import StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.store import own
from handspan_collector.store.duckdb import files
from tests.collector.store.records import A, noise, span

files._CONFIG["checkpoint_threshold"] = sys.argv[2]
_, unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
with own(sys.argv[1]) as owner:
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, unlimited))
    refusals = 0
    for n in range(1, 31):
        batch = Batch([span(A, n, {"text": noise(n, 200_000)})])
        try:
            owner.store.write(batch)
        except StoreUnavailableError:
            refusals += 1
            assert owner.store.status().spans in (n - 1, n)
            resource.setrlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
            owner.store.write(batch)
    os._exit(10 + refusals)
"""
    done = subprocess.run([sys.executable, "-c", script, db, threshold], capture_output=True)
    assert done.returncode == 11, done.stderr.decode()
    expected = [span(A, n, {"text": noise(n, 200_000)}) for n in range(1, 31)]
    assert list(connect(db).read([A]).spans) == expected


def test_the_views_give_values_whole(store):
    long = "a long text. " * 1000
    values = {"a.b": long, "n": 3, "list": JsonArray(('{"x":1}',)), "map": {"k": [b"hi", long]}}
    readable = values | {"list": '[{"x":1}]', "map": {"k": ["aGk=", long]}}
    extras = {"events": (Event("e", 5, values),), "links": (Link(B, "f" * 16, {"k": long}),)}
    store.write(
        Batch([span(A, 1, values, kind=3, **extras), span(A, 2, {"n": 4})], [log(A, 1, values)])
    )

    first, second = store.sql("select * from spans order by span_id").to_pylist()
    assert json.loads(first["attributes"]) == readable
    assert json.loads(first["events"]) == [{"name": "e", "time_ns": 5, "attributes": readable}]
    assert json.loads(first["links"])[0]["attributes"] == {"k": long}
    assert (first["kind"], second["kind"], second["events"]) == ("client", "unspecified", "[]")
    assert json.loads(second["attributes"]) == {"n": 4}
    assert json.loads(store.sql("select body from logs")["body"][0].as_py()) == readable
    found = store.sql("select name from spans where attributes ->> 'a.b' like '%long text%'")
    assert found["name"].to_pylist() == ["step 1"]


def test_a_query_for_too_much_text_is_refused(store, monkeypatch):
    store.write(Batch(long_run(A, 50)))
    for module in (views, user_sql):
        monkeypatch.setattr(module, "MOST_BYTES", 100_000)
    for query in ("select attributes from spans", "select repeat('x', 9000) from range(20)"):
        with pytest.raises(HandspanError, match="Add a LIMIT"):
            store.sql(query)
    assert store.sql("select attributes from spans limit 2").num_rows == 2
    assert store.sql("select name, short_attributes from spans").num_rows == 50


def test_queries_reach_only_the_views(store, db):
    file = db.parent / "traces.duckdb.scratch" / "notes.csv"  # the one folder the engine may use
    file.write_text(f"word\n{noise(1, 10)}\n")
    for query in (
        f"select * from read_blob('{db}')",
        f"select * from '{file}'",
        f'select * from (with "{file}" as (select 1) select 1), "{file}"',
        f"select (select count(*) from read_text('{file}'))",
        f"describe '{file}'",
        f"summarize '{file}'",
        f"copy (select 1) to '{file}'",
        f"attach '{db.parent / 'other'}'",
        "select * from query('select 1')",
        "select * from store.main.spans",
        "select * from duckdb_settings()",
        "select handspan_unpack('body', '', '1')",
        "select repeat('x', 10 * 10)",
        "select repeat(repeat('x', 99), 99)",
        "select range(10000)",
        "checkpoint",
        "explain analyze select 1",
        "select 1\0",
        "select " + "(" * 3000 + "1" + ")" * 3000,
        "select 1 -- " + "x" * 100_000,
    ):
        with pytest.raises(HandspanError):
            store.sql(query)
            pytest.fail(f"it ran: {query}")
    for query in ("show tables", "describe spans", "summarize gaps", "from range(1)", "values (1)"):
        assert store.sql(query).num_rows
