"""docs/tables.md: its queries answer on the sample traces, and it names every column."""

import re
from pathlib import Path

import pytest

from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.store import own
from handspan_collector.store.duckdb.views import VIEWS
from handspan_evals.jobs import catch_up
from handspan_samples import TRACES

PAGE = (Path(__file__).parents[3] / "docs" / "tables.md").read_text()
QUERIES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
SECTIONS = dict(re.findall(r"^#+ `?([^`\n]+)`?\n(.*?)(?=^#|\Z)", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with own(tmp_path_factory.mktemp("samples") / "traces.duckdb") as owner:
        for batch in read_batches([TRACES], Redactor(), pytest.fail):
            owner.store.write(batch)
        catch_up(owner.store)
        yield owner.store


def test_each_worked_query_finds_something(store):
    assert len(QUERIES) >= 5
    for query in QUERIES:
        rows = store.sql(query).to_pylist()
        assert rows, query
        assert None not in rows[0].values(), query


@pytest.mark.parametrize("view", VIEWS)
def test_every_column_is_documented(store, view):
    text = SECTIONS[view] + SECTIONS["Derived views"]
    if view == "delegations":
        text += SECTIONS["agent_runs"]
    columns = store.sql(f"select * from {view} limit 0").column_names
    assert [column for column in columns if f"`{column}`" not in text] == []
