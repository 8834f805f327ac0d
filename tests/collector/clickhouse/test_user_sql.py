import select
import socket
from datetime import UTC, datetime

import pytest

from handspan_collector.errors import HandspanError

pytestmark = pytest.mark.slow


def test_a_query_reaches_no_file_url_or_other_database(store, tmp_path):
    file = tmp_path / "private.csv"
    file.write_text("hidden\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        here = f"127.0.0.1:{listener.getsockname()[1]}"
        for query in (
            f"select file('{file}')",
            f"select FILE('{file}') as `a (children 1)`",
            f"select 'x' in file('{file}')",
            f"select * from `{file}`",
            f"select * from url('http://{here}/')",
            f"select * from (explain select * from url('http://{here}/'))",
            f"select * from remote('{here}', system.one)",
            f"describe url('http://{here}/')",
            f"select 1 into outfile '{tmp_path}/out'",
            f"select 1; select file('{file}')",
            "select * from system.settings",
            "select 0 in system.one",
            "select 1 settings readonly = 0",
            "select * from (select 1 settings max_execution_time = 0)",
            "truncate table stored_spans",
        ):
            with pytest.raises(HandspanError) as refusal:
                store.sql(query, seconds=2)
            assert "hidden" not in str(refusal.value)
        assert select.select([listener], [], [], 0)[0] == []
    assert not (tmp_path / "out").exists()


def test_everyday_queries_work(store):
    query = """with t as (select number as n from numbers(4)) -- file('a')
        select countIf(t.n > 0) as n, 'url(%)' as text, toDateTime('2026-01-02', 'UTC') as day
        from t;"""
    day = datetime(2026, 1, 2, tzinfo=UTC)
    assert store.sql(query).to_pylist() == [{"n": 3, "text": "url(%)", "day": day}]
    assert "delegations" in store.sql("show tables")["name"].to_pylist()
    assert "handoff" in store.sql("describe delegations")["column_name"].to_pylist()
