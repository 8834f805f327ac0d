"""Order of cause, ids, economy, and what holds for every session."""

import random
from dataclasses import replace

import pytest

from handspan_collector.model.results import Severity
from handspan_evals.rules import AgentRun, Context, Session
from handspan_evals.rules.catalog import built_in_rules
from handspan_evals.scoring import causes
from handspan_evals.settings import Settings
from handspan_samples.scenarios import all_scenarios
from tests.evals.engine.scoring import found, lead_with, only, score, score_of, worker
from tests.support.traces import Tool, run_named, trace

SCENARIOS = all_scenarios()
LOOPING = lead_with(
    worker(Tool("peek"), name="first", received=""), worker(*[Tool("peek", {}, "[]")] * 5)
)
TIGHT = "[agents.worker]\nbudget.tool_calls = 3"


def test_the_origin_comes_first_and_notes_last():
    findings = score(LOOPING, TIGHT).findings
    rules = ["tool-loop", "budget-overrun", "undelivered-handoff", "missing-contract"]
    assert list(dict.fromkeys(finding.rule for finding in findings)) == rules
    assert [f.caused_by for f in findings[:3]] == [None, findings[0].id, None]


def test_a_cause_never_comes_after_its_effect():
    late_loop = lead_with(worker(Tool("a"), Tool("b"), *[Tool("peek", {}, "[]")] * 3))
    scored = score(late_loop, "[agents.worker]\nbudget.tool_calls = 1")
    assert found(scored, "tool-loop") and only(scored, "budget-overrun").caused_by is None


def test_one_fault_is_not_reported_again_as_its_symptoms():
    scored = score(SCENARIOS["searching-in-circles"].play())
    graded = [f.rule for f in scored.findings if f.severity is not Severity.NOTE]
    assert graded == ["tool-loop", "unfinished-run", "incomplete-task"]
    without = score(
        SCENARIOS["searching-in-circles"].play(), "[rules]\nunfinished-run.enabled = false"
    )
    assert found(without, "empty-handoff")


def test_causes_name_only_rules_that_exist():
    named = {*causes._SAID_BY, *causes._FOLLOWS_FROM}
    named |= {rule for rules in causes._SAID_BY.values() for rule in rules}
    named |= {rule for links in causes._FOLLOWS_FROM.values() for _, rule in links}
    assert named <= set(built_in_rules())


def test_ids_belong_to_a_run_and_fingerprints_to_a_problem():
    def overrun(name, toml=TIGHT, **options):
        return only(score(trace(LOOPING, name, **options), toml), "budget-overrun")

    monday, tuesday = overrun("monday"), overrun("tuesday", TIGHT.replace("3", "2"))
    assert monday.id != tuesday.id and monday.message != tuesday.message
    assert monday.fingerprint == tuesday.fingerprint
    assert (
        overrun("monday", resource={"service.namespace": "other"}).fingerprint != monday.fingerprint
    )


def test_the_recipe_for_ids_never_changes():
    """Stored verdicts and waivers rest on it."""
    times = {"start_ns": 0, "end_ns": 1}
    run = AgentRun(id="r", trace_id="t", name="lead", path="lead", parent_id=None, depth=0, **times)
    context = Context(Session(id="t", trace_ids=("t",), runs=(run,), **times), Settings(), {})
    looping = context.for_rule(built_in_rules()["tool-loop"])
    finding = looping.finding(run, "any words", span_id="s", subject="grep")
    assert (finding.id, finding.fingerprint) == ("05c697e982e34d5b", "687e4a1140444d5a")


def test_economy():
    child = worker(Tool("peek"), Tool("purge"), output="x" * 200, tokens=(1000, 5))
    scored = score(lead_with(child))
    economy = scored.economy[run_named(scored.session, "worker").id]
    assert (economy.tokens_seen, economy.tokens_handed_up) == (1000, 50)
    assert (economy.compression, economy.kept_out) == (20, 0.95)


def test_economy_of_a_fork_and_of_tool_definitions():
    scored = score(SCENARIOS["a-fork-for-the-weather"].play())
    assert scored.economy[run_named(scored.session, "forecaster").id].kept_out < 0.1
    tool = {"type": "function", "name": "peek", "description": "word " * 400}
    scored = score(lead_with(worker(tools=[tool], tokens=(1000, 5))))
    (economy,) = scored.economy.values()
    assert 0.9 < economy.tool_definition_share < 1


def test_a_rule_that_is_off_leaves_its_score_unknown():
    result = score_of(score(LOOPING, TIGHT + "\n[rules]\nbudget-overrun.enabled = false"), "budget")
    assert (result.value, result.reason) == (None, "no rule measured it")


def test_every_rule_has_a_sample():
    shown = {finding.rule for s in SCENARIOS.values() for finding in score(s.play()).findings}
    assert shown == set(built_in_rules())


@pytest.mark.parametrize("name", [name for name, s in SCENARIOS.items() if not s.shows])
def test_no_moment_of_a_clean_run_is_blamed(name):
    batch = SCENARIOS[name].play().batch()
    for now in sorted({span.end_ns for span in batch.spans}):
        spans = [span for span in batch.spans if span.end_ns <= now]
        logs = [log for log in batch.logs if log.time_ns <= now]
        scored = score(replace(batch, spans=spans, logs=logs), settled=False)
        assert [f.message for f in scored.findings if f.severity is not Severity.NOTE] == []


@pytest.mark.parametrize("name", [name for name, s in SCENARIOS.items() if not s.shows])
def test_lost_spans_cause_no_crash_and_no_error(name):
    batch, chance = SCENARIOS[name].play().batch(), random.Random(name)
    for _ in range(15):
        spans = [span for span in batch.spans if chance.random() > 0.15]
        scored = score(replace(batch, spans=spans, logs=[]))
        assert [f.message for f in scored.findings if f.severity is Severity.ERROR] == []
