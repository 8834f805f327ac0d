import json
from datetime import timedelta, timezone

import pytest

from handspan_collector.errors import HandspanError, StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.model.rows import ROW_TYPES, Selection
from handspan_collector.store.arrow import schema_of
from tests.collector.store.records import NOON, A, B, C, add_sessions, column, log, review, span
from tests.collector.store.records import summary as session

HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def store(shared_store):
    shared_store.write(Batch([span(A, 2, {"model": "small", "n": 3})], [log(A)]))
    add_sessions(
        shared_store,
        session(A, id="Alpha", service="web", task="Überprüfe 100% of it", errors=1, case_id="c"),
        session(B, at=NOON + HOUR, project="shop", version="2", agents=("Solo",), rules=()),
        session(C, at=NOON + 2 * HOUR, environment="prod", warnings=1, worst_message="a_b's"),
    )
    shared_store.add_reviews([review("1")])
    return shared_store


SELECTIONS = [
    ({}, {A, B, C}),
    ({"since": NOON + HOUR}, {B, C}),
    ({"until": (NOON + HOUR).astimezone(timezone(5 * HOUR))}, {A}),
    ({"project": "shop"}, {B}),
    ({"project": ""}, set()),
    ({"service": "web"}, {A}),
    ({"environment": "prod"}, {C}),
    ({"version": "2"}, {B}),
    ({"agent": "helper"}, {A, C}),
    ({"agent": "help"}, set()),
    ({"rule": "tool-loop", "since": NOON + HOUR}, {C}),
    ({"text": "ALPH"}, {A}),
    ({"text": "überprüfe"}, {A}),
    ({"text": "solo"}, {B}),
    ({"text": "%"}, {A}),
    ({"text": "_B'"}, {C}),
    ({"failing": True}, {A, C}),
    ({"case_id": "c"}, {A}),
    ({"trace_ids": (B, C), "failing": True}, {C}),
    ({"trace_ids": ()}, set()),
]


@pytest.mark.parametrize(("selection", "expected"), SELECTIONS)
def test_a_selection_picks_whole_sessions(store, selection, expected):
    assert column(store, "sessions", **selection) == sorted(expected)
    assert column(store, "agent_runs", **selection) == sorted([*expected, *expected])


def test_a_limit_gives_the_newest(store):
    assert column(store, "sessions", limit=2) == [C, B]
    assert column(store, "agent_runs", limit=3, failing=True) == [C, C, A]


def test_columns_come_as_asked_even_with_no_rows(store):
    for name in ROW_TYPES:
        assert store.table(name, Selection(project="none")).schema == schema_of(name)
    assert store.table("scores", Selection(), columns=["value", "agent"]).to_pylist()[0] == {
        "value": 0.5,
        "agent": "helper",
    }
    with pytest.raises(HandspanError, match="no column 'agnt'; did you mean 'agent'"):
        store.table("scores", Selection(), columns=["agnt"])


def test_choices(store):
    assert store.choices() == {
        "project": ["default", "shop"],
        "service": ["web"],
        "environment": ["prod"],
        "version": ["2"],
        "agent": ["Solo", "helper", "lead"],
        "rule": ["tool-loop"],
    }


def test_every_view_has_its_rows(store):
    counts = {"spans": 4, "logs": 1, "texts": 0, "traces": 3, "sessions": 3, "agent_runs": 6}
    counts |= {"delegations": 3, "scores": 3, "findings": 3, "gaps": 3, "reviews": 1}
    for view, count in counts.items():
        assert store.sql(f"select * from {view}").num_rows == count, view


def test_the_spans_view(store):
    (row,) = store.sql("select * from spans where parent_id is not null;").to_pylist()
    assert json.loads(row["short_attributes"]) == {"model": "small", "n": 3}
    expected = {"trace_id": A, "name": "step 2", "project": "default", "service": "shop"}
    expected |= {"started_at": NOON, "seconds": 1, "status": "unset"}
    assert {key: row[key] for key in expected} == expected


def test_the_delegations_view(store):
    found = store.sql(
        "select parent, agent, handoff, budget, rules from delegations where session_id = 'Alpha'"
    )
    assert found.to_pylist() == [
        {
            "parent": "lead",
            "agent": "helper",
            "handoff": 0.5,
            "budget": None,
            "rules": ["tool-loop"],
        }
    ]


def test_rows_are_bounded_and_keep_their_order(store):
    found = store.sql("select trace_id from sessions order by started_at desc -- why", max_rows=2)
    assert found["trace_id"].to_pylist() == [C, B]


@pytest.mark.parametrize(
    "query",
    [
        "",
        "selec 1",
        "select nothing from spans",
        "select * from nowhere",
        "delete from spans",
        "drop table sessions",
        "create table t as select 1",
        "insert into reviews (id) values ('x')",
        "select 1; delete from spans",
        "with gone as (delete from spans returning *) select * from gone",
        "set threads = 8",
    ],
)
def test_a_query_that_is_wrong_or_writes_is_refused(store, query):
    with pytest.raises(HandspanError) as refusal:
        store.sql(query)
    assert not isinstance(refusal.value, StoreUnavailableError)
    assert store.status().spans == 4


@pytest.mark.parametrize(
    "query", ["select * from '{}'", "select * from read_csv('{}')", "select * from file('{}')"]
)
def test_a_query_reads_no_files(store, query, tmp_path):
    file = tmp_path / "private.csv"
    file.write_text("word\nhidden\n")
    with pytest.raises(HandspanError):
        store.sql(query.format(file))


def test_a_query_is_stopped_in_time(store):
    endless = "select sum(a.n * b.n % 7) from n as a, n as b"
    numbers = "select row_number() over () as n from " + ", ".join(f"spans s{i}" for i in range(9))
    with pytest.raises(HandspanError, match=r"0\.2 s"):
        store.sql(f"with n as ({numbers}) {endless}", seconds=0.2)
    assert store.sql("select 1 as one").to_pylist() == [{"one": 1}]
