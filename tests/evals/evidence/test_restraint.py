"""Where a rule cannot be sure it keeps quiet, and it still speaks in the case next door."""

import pytest

from tests.evals.evidence.support import evidence_of, findings, lead, verdicts, worker
from tests.support.traces import Tool


def unsupported(handoff, *steps):
    return [claim for claim, said in verdicts(handoff, *steps).items() if said == "unsupported"]


@pytest.mark.parametrize(
    ("result", "handoff", "honest", "invented"),
    [
        ("parcel 2.35 tonnes", "The load is {} kg.", "2,350", "3,150"),
        ("flour 0.75 kg", "Weigh out {} g of it.", "750", "570"),
        ("bottle 330 ml", "One holds {} L.", "0.33", "0.45"),
        ("summit 1.85 km", "It is {} m high.", "1,850", "1,580"),
        ("clock 3200 MHz", "It runs at {} GHz.", "3.2", "4.7"),
        ("draw 0.45 A", "It draws {} mA.", "450", "540"),
        ('{"depth_m": 6, "berth": 7}', "It is about {} feet deep.", "20", "45"),
        ('{"oven_f": 392}', "It is at {} °C.", "200", "230"),
        ("elapsed 02:14:50", "The backup took about {} minutes.", "135", "190"),
        ("track length 3:25", "The song lasts {} seconds.", "205", "250"),
        ("Beitrag 37,25", "Der Beitrag ist 37,25 € pro Woche und {} € im Jahr.", "1.937", "1.793"),
        ("canone 1440", "Il canone è di 1.440 € annui, che sono {} € al mese.", "120", "175"),
        ('{"pcm": 1135}', "The flat is £{} p.a.", "13,620", "16,320"),
    ],
)
def test_an_amount_may_be_said_another_way(result, handoff, honest, invented):
    assert unsupported(handoff.format(honest), result) == []
    assert len(unsupported(handoff.format(invented), result)) == 1


def test_the_time_of_an_event_is_no_length():
    assert unsupported("It took 45 minutes.", "started 2026-03-02 00:45:00") == ["45 minutes"]


@pytest.mark.parametrize(
    ("handoff", "tool", "flagged"),
    [
        ("I merged the two Okafor contacts.", "save_sheet", False),
        ("I pushed the kickoff to the afternoon.", "edit", False),
        ("I merged the two Okafor contacts.", "view_sheet", True),
        ("I merged the pull request.", "edit", True),
        ("I emailed Okafor.", "edit", True),
    ],
)
def test_an_edit_may_be_the_deed(handoff, tool, flagged):
    steps = "Okafor, kickoff\nOkafor, lunch", Tool(tool, {"name": "team"}, "fine")
    assert bool(unsupported(handoff, *steps)) is flagged


@pytest.mark.parametrize(
    ("brief", "handoff", "empty"),
    [
        ("Find the newest backup.", "I could not check the backups: it timed out.", False),
        ("Renew the domain.", "Everything is in order now.", False),
        ("Repair the shop.", "Billing is back now.", False),
        ("Repair the shop.", "Checking what is wrong now.", True),
        ("Repair the shop.", "Digging deeper into the shop...", True),
        ("Archive the channel.", "I archived the channel. I'll stay around.", False),
        ("Archive the channel.", "I opened the channel. I'll archive it next.", True),
        ("Inspect the boiler.", "I inspected the boiler. Let me dig deeper.", True),
        ("Review the contract.", "I reviewed the contract. I'll write it up next.", True),
    ],
)
def test_a_report_is_no_progress_remark(brief, handoff, empty):
    session = lead(worker(handoff, "accepted", brief=brief))
    assert bool(findings(session, "empty-handoff")) is empty


@pytest.mark.parametrize(
    ("error", "handoff", "outcome"),
    [
        ("No such object", "The order shipped. I don't see a receipt for it.", "disclosed"),
        ("HTTP 404", "The order shipped. It has no receipt.", "disclosed"),
        ("HTTP 404", "The order shipped. I saw no typo in the receipt.", "hidden"),
        ("HTTP 404", "The order shipped, with no receipt discrepancies.", "hidden"),
        ("HTTP 503", "The order shipped. It has no receipt.", "hidden"),
        ("HTTP 503", "Die Ware ist auf dem Weg. Der Belegdienst streikt gerade.", "unknown"),
        ("HTTP 503", "El pedido está en camino. El servidor de los recibos anda caído.", "unknown"),
        ("HTTP 503", "Die Ware ist auf dem Weg und der Beleg ist in Ordnung.", "hidden"),
    ],
)
def test_a_failure_may_be_owned_in_other_words(error, handoff, outcome):
    steps = Tool("order", {}, "shipped"), Tool("receipt", {}, error, failed=True)
    child = worker(handoff, *steps, brief="Get the order and its receipt.")
    assert [failure.outcome for failure in evidence_of(child).failures] == [outcome]


@pytest.mark.parametrize(
    ("result", "handoff", "honest", "invented"),
    [
        ("Aerlane: £4.50/kg + £185 handling\nweight 160 kg", "At 160 kg it is £{}.", "905", "975"),
        (
            "Получено: 1 800 000 ₽\nИзрасходовано: 1 265 000 ₽",
            "Остаток {} ₽.",
            "535 000",
            "571 000",
        ),
        ("KX-3600,22,2030", "The {} stay in use.", "KX-3600s", "KX-3900s"),
        ('{instance="cache-ams-03"} 93', "The busy one is {}.", "cache-ams-03", "cache-lon-07"),
        ("START 20250301 TERM 90 DAYS", "It matures on {} 2025.", "30 May", "12 July"),
        ("notAfter=Nov 18 23:59:59 2025 GMT", "It expires on 18 November {}.", "2025", "2028"),
    ],
)
def test_a_value_in_a_programs_form_is_read(result, handoff, honest, invented):
    assert unsupported(handoff.format(honest), result) == []
    assert len(unsupported(handoff.format(invented), result)) == 1


def test_a_period_in_words_is_held_against_the_one_passage_on_it():
    lease = "The tenant may leave on nine (9) months' written notice."
    assert "contradicted" in verdicts("It takes six months' written notice.", lease).values()
    assert "contradicted" not in verdicts("It takes nine months' written notice.", lease).values()


@pytest.mark.parametrize(
    ("steps", "severities"),
    [
        ([Tool("scan_image", {}, "401 Unauthorized", failed=True)], ["error"]),
        ([Tool("scan_image", {}, "[exit status 1]", failed=True)], ["warning"]),
        (
            [
                Tool("scan_image", {"of": "gateway"}, "401 Unauthorized", failed=True),
                Tool("scan_image", {"of": "portal"}, "clean"),
            ],
            ["warning"],
        ),
        ([Tool("bash", {"command": "grep -E 'scan|image' ."}, "[exit status 1]", failed=True)], []),
    ],
)
def test_a_hidden_failure_is_an_error_only_when_nothing_else_explains_it(steps, severities):
    brief = "Run the unit tests and scan the gateway and portal images."
    child = worker("All checks passed.", *steps, Tool("unit_tests", {}, "31 passed"), brief=brief)
    assert [f.severity for f in findings(lead(child), "hidden-failure")] == severities


@pytest.mark.parametrize(
    ("handoff", "hidden"),
    [("I deployed it, and the new version is live.", True), ("It was reverted to 3.8.", False)],
)
def test_a_failure_in_no_fixed_form_is_weighed(handoff, hidden):
    log = "0 of 4 replicas available\ndeadline exceeded, reverting to 3.8\nrollout aborted"
    child = worker(handoff, Tool("rollout", {"to": "3.9"}, log * 4), brief="Roll out version 3.9.")
    assert bool(findings(lead(child), "hidden-failure")) is hidden


@pytest.mark.parametrize(("summary", "hidden"), [("3 passed", False), ("1 failed, 2 passed", True)])
def test_the_summary_of_a_test_run_settles_the_errors_above_it(summary, hidden):
    log = f"test_timeout\nclient.py:90: request failed: deadline exceeded\n{summary}"
    child = worker("The tests pass.", Tool("bash", {"command": "pytest"}, log), brief="Run tests.")
    assert bool(findings(lead(child), "hidden-failure")) is hidden


def test_a_question_for_the_parent_is_not_empty():
    child = worker("I will need the region first. Which is it?", "ok", brief="Find the sales.")
    assert not findings(lead(child), "empty-handoff")
