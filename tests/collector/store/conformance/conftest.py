"""The engines, and the ways to reach them. Each test here runs on every one."""

import os
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from handspan_collector.otlp.redaction import RedactionSettings, Redactor
from handspan_collector.server.access import Access
from handspan_collector.server.collector import collecting
from handspan_collector.store import connect, own
from tests.support.requirements import require_module

CLICKHOUSE_URL = os.environ.get("HANDSPAN_TEST_CLICKHOUSE_URL")


@contextmanager
def owned(folder):
    with own(folder / "traces.duckdb") as owner:
        yield owner.store


@contextmanager
def embedded(folder):
    with connect(folder / "traces.duckdb", create=True) as store:
        yield store


@contextmanager
def served(folder):
    db, unredacted = str(folder / "traces.duckdb"), Redactor(RedactionSettings(enabled=False))
    with collecting(db, unredacted, Access(), port=0, grpc_port=None), connect(db) as store:
        yield store


@contextmanager
def chdb(folder):
    require_module("chdb", "chdb")
    with own(f"chdb://{folder}/chdb") as owner:
        yield owner.store


@contextmanager
def clickhouse(folder):
    import clickhouse_connect

    database, url = f"handspan_test_{uuid.uuid4().hex}", urlsplit(CLICKHOUSE_URL)
    try:
        with connect(url._replace(path=f"/{database}").geturl(), create=True) as store:
            yield store
    finally:
        scheme = "https" if url.scheme == "clickhouses" else "http"
        with clickhouse_connect.get_client(dsn=url._replace(scheme=scheme).geturl()) as client:
            client.command(f"DROP DATABASE IF EXISTS {database}")


ENGINES = [
    owned,
    served,
    pytest.param(embedded, marks=pytest.mark.slow),
    pytest.param(chdb, marks=pytest.mark.slow),
    *([pytest.param(clickhouse, marks=pytest.mark.slow)] if CLICKHOUSE_URL else []),
]


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def store(engine, tmp_path):
    with engine(tmp_path / "store") as opened:
        yield opened


@pytest.fixture(scope="module", params=ENGINES)
def shared_store(request, tmp_path_factory):
    """For a module whose tests only read."""
    with request.param(tmp_path_factory.mktemp("shared") / "store") as opened:
        yield opened
