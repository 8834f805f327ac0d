"""Real collectors, workers and commands, each in its own process, on one engine."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from handspan_collector.model.raw import Batch
from handspan_collector.otlp.encode import to_json_lines
from handspan_collector.store import connect
from handspan_samples import TRACES
from tests.collector.clickhouse.http_front import http_front
from tests.collector.store.records import review
from tests.support.commands import handspan
from tests.support.requirements import require_module
from tests.support.server import JSON, clean_environment, request, serving, wait_for
from tests.support.traces import Agent, Tool, trace

pytestmark = pytest.mark.slow


@pytest.fixture
def front(tmp_path):
    require_module("chdb", "chdb")
    with http_front(tmp_path / "engine") as server:
        yield server


def turn(session, number):
    helper = Agent("counter", "Count the crates.", "There are 912.", [Tool("count", {}, "407")])
    lead = Agent("lead", "How many crates?", "912.", [helper])
    return trace(lead, f"{session}/{number}", session_id=session, start_ns=10**18 + number * 10**10)


def post(server, batch):
    return request("POST", f"{server.url}/v1/traces", b"".join(to_json_lines(batch)), JSON)


def test_two_collectors_and_two_workers_score_each_session_whole(front, tmp_path):
    with ExitStack() as stack:
        collectors = [
            stack.enter_context(serving(tmp_path / name, "--no-scoring", db=front.url))
            for name in "ab"
        ]
        store = stack.enter_context(connect(front.url))
        store.status()
        for shard in ("1/2", "2/2"):
            command = [sys.executable, "-m", "handspan_cli", "eval", "--follow", "--shard", shard]
            worker = subprocess.Popen(
                command, cwd=tmp_path, env=clean_environment(HANDSPAN_DB=front.url)
            )
            stack.callback(worker.wait, 60)
            stack.callback(worker.terminate)

        def scored(spans):
            rows = store.sql("select spans, warnings > 0 as warned from sessions where settled")
            return rows.to_pylist() == [{"spans": spans, "warned": 1}] * 4

        size = len(turn("any", 0).spans)
        for number in range(2):  # the second turn is late: it comes after the first was scored
            for session in "wxyz":
                spans = turn(session, number).spans
                collectors[0].send(Batch(spans[::2]))
                collectors[1].send(Batch(spans[1:]))
            wait_for(lambda n=number: scored(size * (n + 1)), "whole sessions")
        assert store.status().spans == 8 * size


def test_a_slow_server_gives_senders_503_and_then_recovers(front, tmp_path):
    with serving(tmp_path, "--no-scoring", db=f"{front.url}?timeout=3") as collector:
        wait_for(lambda: post(collector, turn("a", 0)).status == 200, "the first write")
        front.awake.clear()
        reply = post(collector, turn("b", 0))
        assert (reply.status, bool(reply.headers["Retry-After"])) == (503, True)
        front.awake.set()
        wait_for(lambda: post(collector, turn("b", 0)).status == 200, "a write")
        assert "sesame" not in collector.log


def test_a_server_that_is_down_is_named_without_the_password(tmp_path):
    require_module("clickhouse_connect", "clickhouse")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        url = f"clickhouse://me:tulip@{place}/traces"
        done = handspan("sessions", "--db", url, cwd=tmp_path, status=2)
        with serving(tmp_path, db=url) as collector:
            reply = post(collector, turn("a", 0))
    assert done.stderr.startswith(f"error: ClickHouse at {place}/traces cannot be used")
    assert reply.status == 503
    assert "tulip" not in done.stderr + collector.log + reply.body.decode()


def test_a_wrong_password_is_explained(front, tmp_path):
    done = handspan("sessions", "--db", front.url.replace("open", "shut"), cwd=tmp_path, status=2)
    assert "Authentication failed" in done.stderr and "sesame" not in done.stderr


def test_a_store_moves_to_clickhouse_with_equal_sessions_figures_and_verdicts(tmp_path):
    require_module("chdb", "chdb")
    old, new = str(tmp_path / "old.duckdb"), f"chdb://{tmp_path}/new"

    def run(*arguments):
        return handspan(*arguments, cwd=tmp_path).stdout

    run("import", TRACES, "--db", old)
    findings = "select id, trace_id, rule, started_at from findings order by id limit 1"
    (finding,) = json.loads(run("sql", findings, "--db", old, "--json"))
    about = {"trace_id": finding["trace_id"], "rule": finding["rule"]}
    with connect(old) as store:
        store.add_reviews([review("1", "verdict", finding["id"], "confirmed", **about)])
    run("export", "--db", old, "-o", "all.jsonl")
    run("import", "all.jsonl", "--db", new)

    ids = [s["trace_id"] for s in json.loads(run("sessions", "--db", old, "--json"))["sessions"]]
    week = ["report", "--week", finding["started_at"][:10], "--json"]
    for command in (["show", *ids, "--json"], ["sessions", "--json"], week):
        assert json.loads(run(*command, "--db", new)) == json.loads(run(*command, "--db", old))
    assert json.loads(run("sql", "select value from reviews", "--db", new, "--json")) == [
        {"value": "confirmed"}
    ]
