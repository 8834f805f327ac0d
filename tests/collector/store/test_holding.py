"""One process at a time holds a store, and clients find out which on every call."""

import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from handspan_collector.errors import HandspanError, NotFoundError, StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server.access import Access
from handspan_collector.server.collector import collecting
from handspan_collector.store import connect, holding, own, routing
from handspan_collector.store.places import Local
from tests.collector.store.records import A, B, C, span, trace_id
from tests.support.server import wait_for


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store" / "traces.duckdb"


def serving(db, **access):
    return collecting(str(db), Redactor(), Access(**access), port=0, grpc_port=None)


@contextmanager
def held_by_another_process(db, then=""):
    script = f"""
import sys
from handspan_collector.store import own
with own(sys.argv[1]) as owner:
    {then}
    print(flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, db], **pipes) as process:
        assert process.stdout.readline()
        yield process


def test_a_missing_store_is_named_and_nothing_is_made(db):
    with pytest.raises(NotFoundError, match=r"no store at .*traces\.duckdb"):
        connect(db)
    assert not db.parent.exists()


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("postgres://user:hunter2@db/x", "cannot be at postgres://"),
        ("http://", "looks like"),
        ("http://127.0.0.1:port", "looks like"),
        ("http://user:hunter2@127.0.0.1:1", "HANDSPAN_TOKEN"),
        (".", "is a folder"),
        (f"{__file__}/traces.duckdb", "Cannot make the folder"),
    ],
)
def test_a_place_that_cannot_be_a_store_is_explained(place, cause):
    with pytest.raises(HandspanError, match=cause) as refusal:
        connect(place, create=True)
    assert "hunter2" not in str(refusal.value)


def test_odd_names_work_or_are_refused_plainly(tmp_path):
    store = connect(tmp_path / "it's [a] *é*" / "traces.csv", create=True)
    store.write(Batch([span(A)]))
    store.compact()
    assert store.trace_ids() == [A]
    for name in ("why?", "back\\slash"):
        with pytest.raises(HandspanError, match="DuckDB cannot use"):
            connect(tmp_path / name, create=True)


def test_one_connection_follows_the_store_into_and_out_of_a_server(db):
    store = connect(db, create=True)
    store.write(Batch([span(A)]))
    with serving(db, token="only-in-the-address-file"):
        assert store.is_served()
        store.write(Batch([span(B)]))
    assert not store.is_served()
    store.write(Batch([span(C)]))
    assert store.trace_ids() == [A, B, C]


def test_every_name_of_a_file_finds_its_server(db, tmp_path):
    with serving(db):
        (tmp_path / "link").symlink_to(db)
        assert connect(tmp_path / "link").is_served()


def test_a_second_server_is_refused_and_told_of_the_first(db):
    with serving(db) as first, pytest.raises(HandspanError) as refusal, own(db):
        pass
    assert f"process {os.getpid()}, at {first.url}" in str(refusal.value)


def test_others_wait_for_a_holder_and_only_then_name_it(db, monkeypatch):
    with held_by_another_process(db) as holder, ThreadPoolExecutor(1) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(holding, "PATIENCE_SECONDS", 0.2)
            with pytest.raises(StoreUnavailableError, match=rf"python \(process {holder.pid}\)"):
                connect(db).status()
        waiting = pool.submit(connect(db).write, Batch([span(A)]))
        holder.stdin.close()
        assert waiting.result().spans == 1


def test_the_address_of_a_killed_server_is_not_believed(db, tmp_path):
    with serving(tmp_path / "other.duckdb") as stranger:
        announce = f"owner.announce({stranger.url!r})"  # as if its port had been given to another
        with held_by_another_process(db, announce) as server:
            server.kill()
        assert json.loads(holding.address_file(db).read_text())["url"] == stranger.url
        connect(db).write(Batch([span(A)]))
        assert connect(tmp_path / "other.duckdb").trace_ids() == []
    assert connect(db).trace_ids() == [A]
    assert not holding.address_file(db).exists()


def test_an_idle_connection_holds_nothing(db):
    def at_rest():
        return sorted(file.suffix for file in db.parent.iterdir()) == [".duckdb", ".lock"]

    store = connect(db, create=True)
    store.write(Batch([span(A)]))
    assert at_rest()
    with store:
        store.sql("select * from spans")
        wait_for(at_rest, "the connection to let go")
        # DuckDB's own lock keeps out even a reader in another process.
        script = "import duckdb, sys; duckdb.connect(sys.argv[1], read_only=True)"
        subprocess.run([sys.executable, "-c", script, db], check=True)


def test_a_busy_connection_opens_the_file_once_a_turn_and_lets_others_in(db, monkeypatch):
    openings, real_open = [], Local.open
    monkeypatch.setattr(Local, "open", lambda place: openings.append(1) or real_open(place))
    monkeypatch.setattr(routing, "_IDLE_SECONDS", 600)
    monkeypatch.setattr(routing, "_TURN_SECONDS", 1200)
    with connect(db, create=True) as store:
        for _ in range(5):
            store.status()
    assert len(openings) == 2  # the first made the store

    monkeypatch.setattr(routing, "_TURN_SECONDS", 0.2)
    with connect(db) as busy, ThreadPoolExecutor(1) as pool:
        busy.status()
        other = pool.submit(connect(db).write, Batch([span(A)]))
        while not other.done():
            busy.status()
        assert other.result().spans == 1


def test_processes_that_race_to_make_and_fill_a_store_lose_nothing(db):
    script = """
import sys
from handspan_collector.model.raw import Batch
from handspan_collector.store import connect
from tests.collector.store.records import span, trace_id
store = connect(sys.argv[1], create=True)
for n in range(1, 5):
    store.write(Batch([span(trace_id("shared"), n), span(trace_id(sys.argv[2]), n)]))
"""
    racers = [subprocess.Popen([sys.executable, "-c", script, db, name]) for name in "xy"]
    assert [racer.wait() for racer in racers] == [0, 0]
    store = connect(db)
    assert set(store.trace_ids()) == set(map(trace_id, ("shared", "x", "y")))
    assert store.status().spans == 12


def test_only_the_owner_can_read_any_file(db):
    def modes():
        paths = (db.parent, *db.parent.iterdir())
        return {path.name: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths}

    umask = os.umask(0)
    try:
        with own(db) as owner:
            owner.announce("http://127.0.0.1:1", token="secret")
            owner.store.compact()
            owner.store.write(Batch([span(A)]))
            owner.store.backup(str(db.parent / "copy"))
            found = modes()
    finally:
        os.umask(umask)
    assert {"traces.duckdb.wal", "traces.duckdb.owner", "copy"} <= found.keys()
    assert found == dict.fromkeys(found, 0)
