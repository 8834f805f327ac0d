import json
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

import handspan_evals
from handspan_samples import FEATURED, TRACES
from tests.support.server import serving
from tests.support.traces import Agent, trace


@pytest.fixture(scope="module")
def traces():
    with handspan_evals.load(*TRACES.glob("refund-*")) as loaded:
        yield loaded


@pytest.mark.parametrize(
    "name", ["sessions", "agent_runs", "delegations", "findings", "scores", "gaps"]
)
def test_each_frame_equals_its_sql_view(traces, name):
    def rows(frame):
        lines = frame.to_json(orient="records", lines=True, date_format="iso").splitlines()
        return [json.loads(line) for line in sorted(filter(None, lines))]

    frame, view = getattr(traces, name)(), traces.sql(f"select * from {name}")
    assert list(frame.columns) == list(view.columns)
    assert rows(frame) == rows(view)


def test_filters_pick_whole_sessions_and_an_empty_frame_keeps_its_columns(traces):
    assert list(traces.sessions(failing=True)["session_id"]) == [FEATURED]
    failed = traces.delegations(rule="hidden-failure")
    assert len(failed) == 3 and failed["handoff"].min() <= 0.5
    nothing = traces.delegations(until=date(2001, 1, 1))
    assert isinstance(nothing, pd.DataFrame) and nothing.empty and "handoff" in nothing
    with pytest.raises(TypeError, match="no filter 'servise'"):
        traces.sessions(servise="x")


def test_one_session_is_the_typed_model(traces):
    scored = traces.session(FEATURED)
    assert isinstance(scored, handspan_evals.ScoredSession)
    assert [f.id for f in scored.findings] == list(traces.findings(text=FEATURED)["id"])
    with pytest.raises(handspan_evals.NotFoundError):
        traces.session("no-such-session")


def test_a_result_that_was_cut_says_so(traces):
    with pytest.warns(UserWarning, match="first 2 rows"):
        assert len(traces.sql("select span_id from spans", max_rows=2)) == 2


def test_a_server_is_read_by_its_url_or_its_file_and_the_file_after_it_stops(tmp_path):
    with serving(tmp_path) as server:
        server.send(trace(Agent("lead"), "live"))
        server.wait_until_scored()
        by_file = handspan_evals.connect(server.db)
        assert list(handspan_evals.connect(server.url).sessions()["session_id"]) == ["live"]
        assert by_file.session("live").session.runs[0].name == "lead"
        server.stop()
    assert len(by_file.sessions()) == 1


def test_importing_the_package_loads_nothing_else():
    code = "import sys, handspan_evals; print([m for m in sys.modules if 'handspan' in m])"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert loaded.stdout.strip() == "['handspan_evals']"
