import random
from dataclasses import fields, replace

import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import GapRow, Row
from handspan_evals.gate.formats import to_json
from handspan_evals.gate.verdict import Check, Status
from handspan_evals.settings import parse_settings
from tests.evals.gate.judging import check_named, judge
from tests.support.rows import Run, lead, summary


def sessions(*runs):
    return [summary(number, run) for number, run in enumerate(runs)]


def with_gap(session, code):
    shared = {field.name: getattr(session.session, field.name) for field in fields(Row)}
    return replace(session, gaps=[GapRow(**shared, code=code, message="", help="")])


def test_by_default_errors_fail_and_warnings_do_not():
    assert judge("", sessions(Run(rules=["tool-loop"]))).exit_status == 0
    verdict = judge("", sessions(Run(), Run(rules=["budget-overrun"])))
    assert verdict.exit_status == 1
    assert verdict.failing_traces == (summary(1).session.trace_id,)


def test_a_pass_names_its_warnings_until_the_settings_choose():
    warned = sessions(Run(rules=["tool-loop"]), Run(rules=["tool-loop"]))
    assert "do not fail the gate: 2 tool-loop." in judge("", warned).notes[0]
    assert not judge('gate.fail_on = ["budget-overrun"]', warned).notes
    assert not judge("gate.max_rate = { tool-loop = 1 }", warned).notes
    assert not judge("", sessions(Run())).notes


def test_fail_on_replaces_the_default():
    runs = sessions(Run(rules=["budget-overrun"]), Run(rules=["tool-loop"]))
    verdict = judge('gate.fail_on = ["tool-loop"]', runs)
    assert [(check.name, check.status) for check in verdict.checks] == [
        ("fail_on tool-loop", "failed")
    ]
    assert judge("gate.fail_on = []", runs).exit_status == 0


def test_a_floor_is_on_the_mean_of_scored_delegations_and_meeting_it_passes():
    runs = sessions(Run(handoff=0.7), Run(handoff=0.1), Run(handoff=None))
    assert judge("gate.min.handoff = 0.4", runs).exit_status == 0
    (_, check) = judge("gate.min.handoff = 0.401", runs).checks
    assert check.message == "mean 0.40 is under the floor of 0.401 (2 scored, 1 unscored)"


def test_a_mean_just_under_its_floor_is_not_rounded_up_to_it():
    check = judge("gate.min.handoff = 0.8", sessions(Run(handoff=0.7996))).checks[-1]
    assert check.message.startswith("mean 0.7996 is under")


def test_a_failed_floor_gives_the_worst_session_first_with_its_findings():
    runs = sessions(Run(handoff=0.5), Run(handoff=0, rules=["tool-loop"]), Run())
    check = check_named(judge("gate.min.handoff = 0.9", runs), "min handoff")
    assert check.traces == (runs[1].session.trace_id, runs[0].session.trace_id)
    assert [finding.rule for finding in check.findings] == ["tool-loop"]


def test_the_most_specific_glob_sets_an_agents_floor_key_by_key():
    toml = """
    [gate.agents.reader]
    min = { handoff = 0.4 }
    [gate.agents."*"]
    min = { handoff = 0.9, contract = 0.9 }
    """
    runs = [summary(0, Run(handoff=0.5, contract=0.5), Run("writer", handoff=0.5, contract=1))]
    assert {check.name: check.status for check in judge(toml, runs).checks[1:]} == {
        "min handoff (reader)": "passed",
        "min contract (reader)": "failed",
        "min handoff (writer)": "failed",
        "min contract (writer)": "passed",
    }


def test_a_leads_budget_counts_for_it_and_not_among_delegations():
    runs = [summary(0, lead(budget=0.5), Run(budget=1))]
    assert judge("gate.min.budget = 1", runs).exit_status == 0
    assert judge("gate.agents.lead.min.budget = 1", runs).exit_status == 1


def test_deleting_a_contract_fails_the_share_scored():
    runs = sessions(Run(contract=1), Run(), Run())
    verdict = judge("gate.min.contract = 1\ngate.min_scored.contract = 0.5", runs)
    assert check_named(verdict, "min contract").status == "passed"
    assert check_named(verdict, "min_scored contract").message == (
        "1 of 3 scored (33%), floor 50%; reader: it has no contract"
    )
    assert verdict.exit_status == 1


def test_a_custom_score_of_roots_has_floors_too():
    runs = [summary(0, lead(custom={"correct": 0.5}), Run()), summary(1, Run())]
    verdict = judge("gate.min.correct = 0.6\ngate.min_scored.correct = 0.5", runs)
    assert [(check.value, check.status) for check in verdict.checks[1:]] == [
        (0.5, "failed"),
        (0.5, "passed"),
    ]


def test_a_rate_counts_a_session_once():
    twice = summary(0, Run(rules=["tool-loop"]), Run("writer", rules=["tool-loop"]))
    runs = [twice, *(summary(n, Run()) for n in (1, 2, 3))]
    assert judge("gate.max_rate.tool-loop = 0.25", runs).exit_status == 0
    assert judge("gate.max_rate.tool-loop = 0.24", runs).exit_status == 1
    assert judge("gate.agents.writer.max_rate.tool-loop = 0.5", runs).checks[-1].value == 1


@pytest.mark.parametrize(
    ("toml", "status"),
    [
        ("gate.max_tokens = 3000", 0),
        ("gate.max_tokens = 2999", 1),
        ("gate.agents.reader.max_tokens = 2000", 0),
        ("gate.agents.reader.max_tokens = 1999", 1),
        ("gate.max_cost_usd = 0.02", 0),
        ("gate.max_cost_usd = 0.019", 1),
    ],
)
def test_ceilings_on_tokens_and_cost(toml, status):
    assert judge(toml, sessions(Run(tokens=1000), Run(tokens=3000))).exit_status == status


@pytest.mark.parametrize(
    ("toml", "runs", "reason"),
    [
        ("", [], "no session"),
        ("gate.min.contract = 0", sessions(Run()), "it has no contract"),
        ("gate.min.handof = 0", sessions(Run()), "did you mean handoff?"),
        ("gate.min.handoff = 0", [summary(0)], "no delegation was found"),
        ("gate.min_scored.handoff = 0.5", [summary(0)], "no delegation was found"),
        ("gate.agents.raeder.min.handoff = 0", sessions(Run()), "did you mean reader?"),
        ("gate.agents.lead.min.handoff = 0", sessions(Run()), "no delegation"),
        ("gate.max_cost_usd = 1", [summary(0, lead(cost=None))], "[models]"),
        ("gate.max_cost_usd = 1", [summary(0), summary(1, lead(cost=None))], "in 1 session lacks"),
        ("gate.max_tokens = 9999", [with_gap(summary(0), "no-usage")], "lacks token counts"),
        ("", [summary(0, Run(), crashes=("my-rule: KeyError: 1",))], "my-rule crashed"),
        ("", sessions(Run(unreliable="budget")), "the budget score of 1 run is unknown"),
        ('gate.fail_on = ["tool-loop"]\nrules.tool-loop.enabled = false', [summary(0)], "off"),
    ],
)
def test_it_never_passes_on_nothing(toml, runs, reason):
    verdict = judge(toml, runs)
    assert verdict.exit_status == 2
    assert reason in " ".join(check.message for check in verdict.checks)


def test_a_failed_command_fails_even_with_no_spans():
    failed = Check(kind="command", subject="", status=Status.FAILED, message="exit 3")
    assert judge("", [], earlier=[failed]).exit_status == 1


def test_the_order_of_sessions_changes_nothing():
    runs = sessions(*(Run(handoff=n / 97, rules=["tool-loop"], subject=str(n)) for n in range(97)))
    shuffled = random.Random(0).sample(runs, len(runs))
    first, second = (to_json(judge("gate.min.handoff = 0.9", r)) for r in (runs, shuffled))
    assert first == second


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ('rule = "budget-overrun"', 0),
        ('rule = "budget-overrun"\nagent = "read*"\nexpires = 2026-03-09', 0),
        ('rule = "budget-overrun"\nexpires = 2026-03-08', 1),
        ('rule = "budget-overrun"\nagent = "writer"', 1),
        ('rule = "tool-loop"', 1),
        ('fingerprint = "FINGERPRINT"', 0),
        ('fingerprint = "0000"', 1),
    ],
)
def test_a_waiver_holds_for_what_it_names_through_its_last_day(keys, status):
    runs = sessions(Run(rules=["budget-overrun"]))
    keys = keys.replace("FINGERPRINT", runs[0].findings[0].fingerprint)
    toml = f'gate.max_rate.budget-overrun = 0\n[[waivers]]\nreason = "known"\n{keys}'
    verdict = judge(toml, runs)
    assert (verdict.exit_status, len(verdict.waived)) == (status, 1 - status)
    assert any("expired on 2026-03-08" in note for note in verdict.notes) == ("03-08" in keys)


@pytest.mark.parametrize(
    ("toml", "reason"),
    [
        ('[[waivers]]\nrule = "tool-loop"', "reason"),
        ('[[waivers]]\nrule = "tool-loop"\nreason = " "', "reason"),
        ('[[waivers]]\nreason = "all of it"', "a fingerprint or a rule"),
        ('[[waivers]]\nreason = "x"\nrule = "tool-lop"', "tool-loop"),
        ("gate.agents.a.max_rate.tool-lop = 0", "tool-loop"),
        ("gate.min.handoff = 80", "handoff"),
        ("gate.max_tokens = nan", "max_tokens"),
        ('review.timezone = "Mars/Olympus"', "not a time zone"),
        ('review.public_url = "javascript:alert(1)"', "not the dashboard's address"),
    ],
)
def test_bad_settings_are_named(toml, reason):
    with pytest.raises(HandspanError, match=reason):
        parse_settings(toml)
