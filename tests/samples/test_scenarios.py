from datetime import UTC, datetime

import pytest

from handspan_collector.model.results import Severity
from handspan_evals.reading import score_batch
from handspan_evals.settings import Settings
from handspan_samples import FEATURED, TRACES
from handspan_samples.__main__ import main
from handspan_samples.scenarios import all_scenarios

SCENARIOS = all_scenarios()


def scored(name):
    (session,) = score_batch(SCENARIOS[name].play().batch(), Settings())
    return session


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_committed_trace_is_what_the_script_makes(name):
    committed = (TRACES / f"{name}.jsonl").read_bytes()
    assert committed == SCENARIOS[name].play().to_json_lines(), "run `make samples`"


def test_every_trace_has_a_script():
    assert {path.stem for path in TRACES.glob("*.jsonl")} == set(SCENARIOS)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_shows_its_rules(name):
    result, shows = scored(name), SCENARIOS[name].shows
    assert result.session.id == name
    assert not result.crashes
    assert shows <= {finding.rule for finding in result.findings}
    if not shows:
        assert [f.message for f in result.findings if f.severity != Severity.NOTE] == []


def test_the_featured_run_and_a_clean_one_are_a_pair():
    failed, clean = scored(FEATURED), scored("refund-clean")
    assert failed.session.case == clean.session.case == "double-refunds"
    assert (failed.findings[0].rule, failed.findings[0].agent) == (
        "hidden-failure",
        "ledger_auditor",
    )
    assert "handspan.trim" in {event.name for event in failed.session.events}
    assert not failed.session.gaps


def test_samples_are_labelled_as_scripted():
    for scenario in SCENARIOS.values():
        assert scenario.play().batch().spans[0].source.resource["handspan.scripted"] is True


def test_the_environment_does_not_reach_a_scenario(monkeypatch):
    expected = SCENARIOS[FEATURED].play().to_json_lines()
    monkeypatch.setenv("TRACEPARENT", f"00-{'a' * 32}-{'b' * 16}-01")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "host.name=mine")
    monkeypatch.setenv("HANDSPAN_CASE", "other")
    assert SCENARIOS[FEATURED].play().to_json_lines() == expected


def test_a_scenario_can_be_played_as_another_session():
    start = datetime(2027, 1, 4, tzinfo=UTC)
    first = SCENARIOS[FEATURED].play().batch()
    again = SCENARIOS[FEATURED].play("again", start=start, version="9").batch()
    assert min(span.start_ns for span in again.spans) == start.timestamp() * 1e9
    assert again.spans[0].source.resource["service.version"] == "9"
    assert again.spans[0].trace_id != first.spans[0].trace_id


def test_an_unknown_scenario_is_named(capsys):
    assert main(["nothing"]) == 2
    assert "no scenario nothing" in capsys.readouterr().err
