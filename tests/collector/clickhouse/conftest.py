import pytest

from handspan_collector.store.clickhouse import open_embedded
from tests.support.requirements import require_module


@pytest.fixture
def open_handle(tmp_path):
    """Each call gives another store on one engine, as a second collector or worker would have."""
    require_module("chdb", "chdb")
    opened = []

    def open_another():
        opened.append(open_embedded(tmp_path / "chdb"))
        return opened[-1]

    yield open_another
    for store in opened:
        store.close()


@pytest.fixture
def store(open_handle):
    return open_handle()
