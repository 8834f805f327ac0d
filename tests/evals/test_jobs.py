import threading
import time
from contextlib import contextmanager

import pytest

from handspan_collector.errors import NotFoundError, StoreUnavailableError
from handspan_collector.model.raw import Batch, Link
from handspan_collector.model.rows import Selection
from handspan_collector.store import own
from handspan_evals import jobs, reading
from handspan_evals.settings import Settings, parse_settings
from tests.support.server import wait_for
from tests.support.traces import Agent, Tool, TraceBuilder, trace

COUNTER = Agent("counter", "Count the crates.", "There are 407.", [Tool("count", {}, "407")])
LEAD = Agent("lead", "How many crates?", "407.", [COUNTER])


@pytest.fixture
def store(tmp_path):
    with own(tmp_path / "traces.duckdb") as owner:
        yield owner.store


def sessions(store, *columns):
    table = store.table("sessions", Selection(), columns=["session_id", *columns])
    return sorted(tuple(row.values()) for row in table.to_pylist())


@contextmanager
def following(store, settings=None):
    stop = threading.Event()
    worker = threading.Thread(target=jobs.follow, args=(store, settings or Settings(), stop))
    worker.start()
    try:
        yield
    finally:
        stop.set()
        worker.join()


def test_only_what_changed_is_scored_again_and_a_later_turn_joins_its_session(store):
    store.write(trace(LEAD, "a"))
    store.write(trace(LEAD, "b"))
    assert (jobs.catch_up(store), jobs.catch_up(store)) == (2, 0)
    store.write(trace(LEAD, "a, second turn", session_id="a"))
    assert jobs.catch_up(store) == 1
    assert sessions(store, "delegations") == [("a", 2), ("b", 1)]


def test_a_linked_trace_that_came_first_moves_into_its_session_and_still_resolves(store):
    main, background = TraceBuilder("main"), TraceBuilder("background")
    tool = main.tool("delegate", main.agent("lead", None, {"gen_ai.conversation.id": "main"}))
    background.chat(background.agent("worker", links=(Link(main.trace_id, tool),)))
    for builder in (background, main):
        store.write(builder.batch())
        jobs.catch_up(store)
    assert sessions(store, "agents") == [("main", ["lead", "worker"])]
    assert reading.open_session(store, background.trace_id).session.id == "main"
    with pytest.raises(NotFoundError, match="nothing"):
        reading.open_session(store, "nothing")


def test_new_settings_score_everything_again_and_stay_with_the_store(store):
    store.write(trace(LEAD))
    jobs.catch_up(store)
    jobs.catch_up(store, parse_settings("[agents.counter]\nbudget = { iterations = 1 }"))
    store.write(trace(LEAD, "later"))
    jobs.catch_up(store)
    assert sessions(store, "budget") == [("later", 0.5), ("session", 0.5)]


def test_a_job_that_is_killed_resumes(store, monkeypatch):
    def kill(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(jobs, "_TRACES_AT_ONCE", 2)
    for name in "abcde":
        store.write(trace(LEAD, name))
    with pytest.raises(KeyboardInterrupt):
        jobs.catch_up(store, on_progress=kill)
    assert jobs.catch_up(store) == 3
    assert len(sessions(store)) == 5


@pytest.mark.parametrize("stage", ["assemble", "join_keys"])
def test_a_session_that_crashes_is_set_aside_while_the_others_go_on(store, monkeypatch, stage):
    bad = trace(LEAD, "bad")
    bad_id = bad.spans[0].trace_id

    def crashing(real):
        def call(batch, **options):
            if any(span.trace_id == bad_id for span in batch.spans):
                raise ZeroDivisionError("no crates")
            return real(batch, **options)

        return call

    monkeypatch.setattr(reading, "assemble", crashing(reading.assemble))
    if stage == "join_keys":
        monkeypatch.setattr(jobs, "join_keys", crashing(jobs.join_keys))
        monkeypatch.setattr(reading, "group", crashing(reading.group))
    store.write(bad)
    store.write(trace(LEAD, "good"))
    jobs.catch_up(store)
    crash = ["assembly: ZeroDivisionError: no crates"]
    assert sessions(store, "crashes") == sorted([(bad_id, crash), ("good", [])])
    assert store.status().pending == 0


def test_a_running_session_is_shown_but_not_blamed_until_it_settles(store, monkeypatch):
    monkeypatch.setattr(jobs, "QUIET_NS", 10**7)
    unheard = Agent("counter", "Count.", "There are 407 crates in the north yard.", received="")
    spans = trace(Agent("lead", "How many?", "No idea.", [unheard]), start_ns=time.time_ns()).spans
    with following(store):
        store.write(Batch([span for span in spans if span.parent_id]))
        (running,) = wait_for(lambda: sessions(store, "settled", "errors"), "a running session")
        assert running[1:] == (False, 0)
        store.write(Batch(spans))
        wait_for(lambda: sessions(store, "settled", "errors") == [("session", True, 1)], "the end")


def test_a_trace_whose_root_never_comes_settles_after_the_timeout(store, monkeypatch):
    store.write(Batch(trace(LEAD, start_ns=time.time_ns()).spans[:-1]))
    jobs.catch_up(store)
    assert [row[1] for row in sessions(store, "settled")] == [False]
    monkeypatch.setattr(jobs, "TIMEOUT_NS", 0)
    jobs.catch_up(store)
    assert [row[1] for row in sessions(store, "settled")] == [True]


def test_a_follower_outlasts_an_outage_and_takes_up_settings_set_meanwhile(store, monkeypatch):
    monkeypatch.setattr(jobs, "QUIET_NS", 10**7)
    monkeypatch.setattr(jobs, "_RETRY_SECONDS", 0.01)
    outages, pending = [StoreUnavailableError("busy")] * 2, store.pending

    def unreliable(*arguments):
        if outages:
            raise outages.pop()
        return pending(*arguments)

    monkeypatch.setattr(store, "pending", unreliable)
    store.write(trace(LEAD))
    with following(store):
        wait_for(lambda: sessions(store, "budget") == [("session", None)], "scoring")
        jobs.record_settings(store, parse_settings("[agents.counter]\nbudget = { iterations = 1 }"))
        wait_for(lambda: sessions(store, "budget") == [("session", 0.5)], "scoring again")
