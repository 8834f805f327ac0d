"""`handspan explain`, the page made from the same text, and `handspan init`."""

import json
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from handspan_cli.main import build_app
from handspan_collector.errors import HandspanError
from handspan_collector.otlp.encode import to_json_lines
from handspan_evals.rules import manual
from handspan_evals.rules.catalog import built_in_rules
from handspan_evals.settings import Settings
from tests.evals.engine.scoring import found, lead_with, score, worker
from tests.support.traces import Tool, merge, trace

PAGE = Path(__file__).parents[3] / "docs/rules.md"


@pytest.fixture
def handspan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HANDSPAN_CONFIG", "HANDSPAN_DB"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_the_page_is_current():
    expected = manual.markdown(manual.entries(Settings()))
    assert PAGE.read_text("utf-8") == expected, (
        "python -m handspan_evals.rules.manual > docs/rules.md"
    )


@pytest.mark.parametrize("rule", built_in_rules().values(), ids=list(built_in_rules()))
def test_each_rule_says_when_it_fires_and_when_not(rule):
    assert rule.summary.endswith(".") and "\n\nFires " in rule.text and "\n\nNot " in rule.text


def test_explain_one_rule_as_the_settings_leave_it(handspan):
    assert "repeats = 3" in handspan("explain", "tool-loop")
    Path("handspan.toml").write_text('[rules]\ntool-loop = { repeats = 5, severity = "error" }')
    entry = json.loads(handspan("explain", "tool-loop", "--json"))
    assert (entry["severity"], entry["options"]) == ("error", {"repeats": 5})
    with pytest.raises(HandspanError, match="did you mean tool-loop"):
        handspan("explain", "loop")


def test_explain_lists_every_rule(handspan):
    listed = handspan("explain")
    assert all(name in listed for name in built_in_rules())
    assert len(json.loads(handspan("explain", "--json"))["rules"]) == len(built_in_rules())


def observed(*children):
    batches = [trace(lead_with(child), f"run {n}") for n, child in enumerate(children)]
    Path("runs.jsonl").write_bytes(b"".join(to_json_lines(merge(*batches))))
    return batches


def steps(count):
    return [Tool("read", {"page": page}, f"page {page}") for page in range(count)]


def test_init_proposes_what_usual_runs_meet_and_a_loop_does_not(handspan):
    usual = [worker(*steps(count), tokens=(1000, 10)) for count in (1, 2, 5)]
    *fine, looping = observed(*usual, worker(*[Tool("read", {}, "[]")] * 30))
    handspan("init", "runs.jsonl")
    text = Path("handspan.toml").read_text()
    assert tomllib.loads(text)["agents"]["worker"]["budget"] == {
        "tokens": 9100,
        "window_tokens": 1500,
        "iterations": 9,
        "tool_calls": 8,
        "handoff_tokens": 100,
    }
    assert not any(found(score(batch, text), "budget-overrun") for batch in fine)
    assert found(score(looping, text), "budget-overrun")


def test_init_reads_the_store_as_it_reads_files(handspan):
    observed(worker(*steps(2)), worker(*steps(3)))
    handspan("import", "runs.jsonl")
    assert handspan("init", "-o", "-") == handspan("init", "runs.jsonl", "-o", "-")
    assert json.loads(handspan("init", "--json", "--service", "other"))["agents"] == []


def test_init_keeps_a_name_from_a_trace_as_a_name(handspan):
    name = 'a"]\n[rules] *\x1b東'
    (batch,) = observed(worker(name=name))
    text = handspan("init", "runs.jsonl", "-o", "-")
    assert "\x1b" not in text and "rules" not in tomllib.loads(text)
    assert all(policy.budget for policy in score(batch, text).policies.values())


def test_init_with_nothing_observed_and_then_again(handspan):
    handspan("init")
    assert tomllib.loads(Path("handspan.toml").read_text()) == {"gate": {}}
    with pytest.raises(HandspanError, match="--force"):
        handspan("init")
    handspan("init", "--force")
