"""Views over a real store."""

import math
from dataclasses import replace

import pytest

from handspan_collector.model.results import Score
from handspan_collector.model.rows import Selection
from handspan_collector.store import own
from handspan_collector.store.interface import Scoring
from handspan_evals.jobs import catch_up
from handspan_evals.reading import open_session
from handspan_evals.settings import parse_settings
from handspan_evals.summary import summarise
from handspan_evals.views import stored
from handspan_evals.views.agents import agent_figures, load_runs, worst_runs
from handspan_evals.views.compare_runs import other_runs
from handspan_evals.views.compare_versions import compare_versions
from tests.support.model_server import ModelServer
from tests.support.traces import START_NS, Agent, Tool, merge, trace

SETTINGS = "[agents.worker]\nbudget = { iterations = 2 }\n"


def run(name, version, calls, minute):
    worker = Agent(
        "worker", steps=[Tool("step", {"n": n}) for n in range(calls - 1)], tokens=(90, 10)
    )
    lead = Agent("lead", steps=[worker], tokens=(5, 5))
    start_ns = START_NS + minute * 60 * 10**9
    return trace(lead, name, resource={"service.version": version}, start_ns=start_ns)


@pytest.fixture
def store(tmp_path):
    runs = [run("good", "1", 1, 0), run("full", "2", 2, 1), run("over", "2", 4, 2)]
    with own(tmp_path / "traces.duckdb") as owner:
        owner.store.write(merge(*runs))
        catch_up(owner.store, parse_settings(SETTINGS))
        yield owner.store


def test_the_figures_of_each_agent(store):
    data = load_runs(store, Selection())
    worker, lead = agent_figures(data).to_dict("records")

    assert (worker["agent"], worker["runs"], worker["faulty"]) == ("worker", 3, 1)
    assert worker["budget"] == pytest.approx((1 + 1 + 0.5) / 3)
    assert worker["budget_use"] == pytest.approx((0.5 + 1 + 2) / 3)
    assert (worker["overruns"], worker["total_tokens"], worker["rule"]) == (
        1,
        700,
        "budget-overrun",
    )
    assert math.isnan(worker["contract"])
    assert math.isnan(lead["budget"])
    assert list(worst_runs(data)["budget"]) == [0.5]


def test_two_versions(store):
    compared = compare_versions(store, Selection(), "2", "1")

    assert (compared.sessions, compared.faulty) == ((2, 1), (1, 0))
    (rule,) = compared.rules.to_dict("records")
    assert (rule["agent_path"], rule["rate_a"], rule["rate_b"]) == ("lead/worker", 0.5, 0)
    (task,) = compared.tasks.to_dict("records")
    assert (task["bad_run"], task["good_run"]) == (*store.resolve("over"), *store.resolve("good"))


def test_the_run_to_compare_with_is_a_clean_one_before_a_newer_one(store):
    session = open_session(store, "good").session
    assert [row["session_id"] for row in other_runs(store, session)] == ["full", "over"]


def test_a_large_session_is_recalled_from_its_rows_and_explained_later(store, monkeypatch):
    monkeypatch.setattr(stored, "_QUICK_SPANS", 1)
    whole = open_session(store, "over")
    worker = whole.session.runs[1].id

    recalled = stored.recall(store, "over")

    assert not recalled.is_explained
    assert recalled.scored.findings == tuple(replace(f, caused_by=None) for f in whole.findings)
    assert recalled.scored.scores[worker]["budget"] == Score(value=0.5)
    assert recalled.explained().scores == whole.scores


def test_recalling_shows_the_judges_verdicts_and_never_asks_it(store, tmp_path, monkeypatch):
    scored = open_session(store, "over")
    verdict = replace(scored.findings[0], id="judged", rule="dropped-finding", tier="judge")
    store.save([summarise(replace(scored, findings=(*scored.findings, verdict)))], [])
    with ModelServer([]) as judge:
        config = f'{SETTINGS}[judge]\nmodel = "m"\nurl = "{judge.openai_url}"\n'
        (tmp_path / "handspan.toml").write_text(config)
        monkeypatch.chdir(tmp_path)
        settings = parse_settings(config, tmp_path)
        store.set_scoring(Scoring(version=scored.scored_by, settings=settings.to_json()))

        recalled = stored.recall(store, "over").scored

        assert judge.served == []
    assert recalled.findings[-1] == verdict
    assert recalled.scores[verdict.agent_id]["budget"].parts[0].used == 4
