import pytest

from handspan_collector.store import own


@pytest.fixture
def store(tmp_path):
    with own(tmp_path / "traces.duckdb") as owner:
        yield owner.store
