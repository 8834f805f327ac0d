"""Real frameworks, a scripted model and a real `handspan serve`, all on loopback."""

import pytest

from handspan_evals.reading import open_session
from interop.environments import PROGRAMS, run
from tests.support.model_server import ModelServer
from tests.support.server import serving


def pytest_addoption(parser):
    parser.addoption(
        "--all-frameworks", action="store_true", help="also the frameworks that CI leaves out"
    )


@pytest.fixture
def collector(tmp_path):
    with serving(tmp_path / "server") as server:
        yield server


@pytest.fixture
def run_program(collector, tmp_path):
    """Run a file of programs/ against a script; return what the model served."""

    def run_program(python, program, script, *arguments, **variables):
        with ModelServer(script) as model:
            run(
                [python, PROGRAMS / program, *arguments],
                tmp_path,
                OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
                OPENAI_BASE_URL=model.openai_url,
                OPENAI_API_KEY="none",
                **variables,
            )
        return model.served

    return run_program


@pytest.fixture
def stored(collector):
    """Wait for scoring; return the stored sessions that have an agent, scored, and their rows."""

    def stored():
        collector.wait_until_scored()
        with collector.store() as store:
            rows = store.sql("SELECT * FROM agent_runs").to_pylist()
            ids = dict.fromkeys(row["session_id"] for row in rows)
            return [open_session(store, id) for id in ids], rows

    return stored
