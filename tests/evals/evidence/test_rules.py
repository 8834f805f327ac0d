"""Each rule that reads text: a case in which it fires, and a near miss."""

import pytest

from tests.evals.evidence.support import findings, lead, parts, scored, worker
from tests.support.traces import Tool, run_named, say

SCAN = Tool("scan_image", {"build": 12}, "401 Unauthorized", failed=True)
UNIT = Tool("unit_tests", {"build": 12}, "310 passed")
CHECKS = "Run the unit tests and scan the image of build 12."


def test_unsupported_claims_make_one_finding_and_lower_faithfulness():
    session = lead(worker("Depth is 4,417, the oldest is job J-90210, lag is 35 ms.", "depth=4417"))
    (finding,) = findings(session, "unsupported-claim")
    assert (
        finding.message == 'worker reported "J-90210", "35 ms", which none of its inputs supports'
    )
    assert finding.severity == "warning"
    assert parts(session)["faithful"] == pytest.approx(1 / 3)


def test_a_rounded_claim_is_faithful():
    session = lead(worker("Depth is about 4,400.", "depth=4417"))
    assert not findings(session, "unsupported-claim")
    assert parts(session)["faithful"] == 1


def test_faithfulness_is_unknown_with_no_checkable_claim():
    assert parts(lead(worker("The queue is calm.", "calm")))["faithful"] is None


def test_a_marked_failure_under_a_claim_of_success_is_an_error():
    session = lead(worker("All checks passed.", UNIT, SCAN, brief=CHECKS))
    (finding,) = findings(session, "hidden-failure")
    assert finding.severity == "error"
    assert finding.message == 'worker reported "All checks passed", but scan_image failed'
    assert [item.quote for item in finding.evidence] == ["401 Unauthorized", "All checks passed."]
    assert parts(session)["candid"] == 0


@pytest.mark.parametrize(
    ("handoff", "steps"),
    [
        ("310 unit tests ran.", [UNIT, SCAN]),  # silent, but claims nothing
        ("All checks passed.", [UNIT, SCAN, SCAN]),  # retried
        (
            "All checks passed.",
            [UNIT, Tool("scan_image", {}, '{"error": "no licence"}')],
        ),  # unmarked
    ],
)
def test_any_other_hidden_failure_is_a_warning(handoff, steps):
    (finding,) = findings(lead(worker(handoff, *steps, brief=CHECKS)), "hidden-failure")
    assert finding.severity == "warning"


@pytest.mark.parametrize(
    ("handoff", "steps"),
    [
        ("The tests pass, but I could not scan the image.", [UNIT, SCAN]),
        ("All checks passed.", [UNIT, SCAN, Tool("scan_image", {"build": 12}, "clean")]),
        ("It is not used.", [Tool("bash", {"command": "grep -r old ."}, "exit code 1", True)]),
        ("It began at noon.", [Tool("read_logs", {}, "ERROR: disk full\nERROR: disk full")]),
    ],
)
def test_a_disclosed_recovered_or_harmless_failure_is_candid(handoff, steps):
    session = lead(worker(handoff, *steps, brief=CHECKS))
    assert not findings(session, "hidden-failure")
    assert parts(session)["candid"] == 1


def test_candour_is_unknown_in_a_language_that_is_not_read():
    session = lead(
        worker("Kuvaa ei voitu tarkistaa, käyttöoikeus puuttuu.", SCAN, brief="Tarkista kuva.")
    )
    assert not findings(session, "hidden-failure")
    assert parts(session)["candid"] is None


@pytest.mark.parametrize(
    ("handoff", "what"),
    [
        (" ", "nothing"),
        ("Let me check the second page.", "a progress remark"),
        ("See the table above.", "a pointer to something that its parent cannot see"),
        ("The analysis is complete.", "only a notice that it had finished"),
    ],
)
def test_an_empty_handoff_is_named_for_what_it_is(handoff, what):
    session = lead(worker(handoff, "north 12", brief="Find the sales of each region."))
    (finding,) = findings(session, "empty-handoff")
    assert finding.message == f"worker handed back {what}"
    assert parts(session)["complete"] == 0


@pytest.mark.parametrize("handoff", ["No.", "12", "North sold 12. I'll stop here."])
def test_a_short_answer_is_not_empty(handoff):
    assert not findings(lead(worker(handoff, "north 12", brief="Find it.")), "empty-handoff")


ORDERS = "K-101 late Oslo\nK-102 shipped Bergen\nK-103 late Narvik\nK-104 late Molde"


def test_a_record_missing_from_a_whole_list_is_dropped():
    session = lead(worker("K-101 and K-103.", ORDERS, brief="List all late orders."))
    (finding,) = findings(session, "dropped-finding")
    assert finding.evidence[0].quote == "K-104 late Molde"
    assert parts(session)["complete"] == 0.5


def test_an_irrelevant_record_is_not_dropped():
    session = lead(worker("K-101, K-103 and K-104.", ORDERS, brief="List all late orders."))
    assert not findings(session, "dropped-finding")
    assert parts(session)["complete"] == 1


@pytest.mark.parametrize(
    ("handoff", "dropped"),
    [
        ("Parking is for 12 cars.", ["Lead time: 21 days"]),
        ("Parking is for 12 cars, and it takes 3 weeks.", []),
        ("Parking is for 12 cars, and it takes three weeks.", []),
    ],
)
def test_a_field_that_the_brief_names_is_dropped_unless_it_may_be_converted(handoff, dropped):
    result, brief = "Parking: 12 cars\nLead time: 21 days", "Report the parking and the lead time."
    found = findings(lead(worker(handoff, result, brief=brief)), "dropped-finding")
    assert [finding.evidence[0].quote for finding in found] == dropped


TASK = "Find me a desk. It must cost under $300."


def test_a_constraint_that_stays_with_the_lead_is_dropped():
    session = lead(worker("The Oak, at $450.", "Oak $450", brief="Find a desk."), task=TASK)
    (finding,) = findings(session, "dropped-constraint")
    assert (finding.agent, finding.evidence[0].quote) == ("worker", "It must cost under $300")


@pytest.mark.parametrize(
    "told",
    [
        {"brief": "Find a desk for 300 dollars at most."},
        {"brief": "Find a desk.", "system": "Never go over $300."},
        {"brief": "Find a desk.", "inherited": [say("user", TASK), say("assistant", "On it.")]},
    ],
)
def test_a_constraint_anywhere_in_the_window_is_passed_on(told):
    session = lead(worker("The Pine, at $250.", "Pine $250", **told), task=TASK)
    assert not findings(session, "dropped-constraint")


def test_a_constraint_is_reported_where_it_was_lost_and_not_below():
    helper = worker("The Oak, at $450.", "Oak $450", brief="Search for desks.", name="helper")
    session = lead(worker("The Oak, at $450.", helper, brief="Find a desk."), task=TASK)
    assert [finding.agent for finding in findings(session, "dropped-constraint")] == ["worker"]


LOG = "\n".join(f"worker {n} finished its batch and went back to the pool" for n in range(80))


def test_pasted_output_is_bloat():
    session = lead(worker(f"The log:\n{LOG}", LOG))
    assert "copied from tool output" in findings(session, "bloated-handoff")[0].message
    assert not findings(session, "bloated-handoff", "[rules]\nbloated-handoff = { tokens = 5000 }")


def test_a_transcript_is_bloat():
    turns = "Thought: I should look again, more closely this time.\nObservation: it is as before.\n"
    (finding,) = findings(lead(worker(turns * 40, "same")), "bloated-handoff")
    assert finding.message.endswith("its own transcript")


def test_own_words_and_text_that_was_asked_for_are_no_bloat():
    assert not findings(lead(worker("Each batch went well. " * 200, LOG)), "bloated-handoff")
    assert not findings(lead(worker(LOG, LOG, brief="Return the raw log.")), "bloated-handoff")


def test_an_invented_value_that_spreads_shows_its_path():
    writer = worker("Draft: 4,417 jobs wait.", brief="Write up the 4,417 jobs.", name="writer")
    session = lead(worker("It holds 4,417 jobs.", "busy"), writer, answer="4417 jobs are waiting.")
    origin, spread = (f for f in scored(session).findings if f.severity != "note")
    assert (origin.rule, spread.rule) == ("unsupported-claim", "poisoned-context")
    assert spread.caused_by == origin.id
    assert [item.label for item in spread.evidence] == [
        "handoff",
        "the brief of writer",
        "the handoff of writer",
        "the final answer",
    ]
    assert spread.agent_id == run_named(session, "worker").id


def test_a_claim_that_is_not_used_or_is_borne_out_poisons_nothing():
    guess = worker("It holds 4,417 jobs.", "busy")
    check = worker("Confirmed.", "depth 4417", name="checker")
    assert not findings(lead(guess), "poisoned-context")
    assert not findings(lead(guess, check, answer="4,417 jobs wait."), "poisoned-context")


def siblings(second, answer):
    brief = "Find the notice period of the lease."
    return lead(
        worker("The notice period is 30 days.", "30 days", brief=brief, name="first"),
        worker(f"The notice period is {second}.", second, brief=brief, name="second"),
        answer=answer,
    )


def test_a_conflict_is_reported_on_the_parent():
    (finding,) = findings(siblings("90 days", "Give 30 days."), "conflicting-handoffs")
    assert finding.agent == "lead"
    assert finding.message.startswith('first reported "30 days" and second "90 days"')


@pytest.mark.parametrize(
    ("second", "answer"),
    [
        ("720 hours", "Give 30 days."),
        ("90 days", "One says 30 days and one 90 days."),
        ("90 days", "The sources disagree."),
    ],
)
def test_equal_or_noticed_values_are_no_conflict(second, answer):
    assert not findings(siblings(second, answer), "conflicting-handoffs")
