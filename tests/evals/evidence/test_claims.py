import json
import random
from dataclasses import replace

import pytest

from benchmarks.accuracy.noise import KINDS, bury
from handspan_evals.evidence import SessionEvidence
from tests.evals.evidence.support import evidence_of, lead, verdicts, worker
from tests.support.traces import Tool, run_named, say


@pytest.mark.parametrize(
    ("result", "handoff", "claim"),
    [
        ('{"rows": 1284000}', "It has 1,284,000 rows.", "1,284,000"),
        ('{"rows": 1284000}', "It has 1.3 million rows.", "1.3 million"),
        ('{"rows": 1284000}', "Es sind 1.284.000 Zeilen, und das ist viel.", "1.284.000"),
        ("total 1.2M", "The total is 1,200,000.", "1,200,000"),
        ('{"amount_cents": 51999}', "It cost $519.99.", "$519.99"),
        ('{"ratio": 0.0731}', "The share is 7.3%.", "7.3%"),
        ('{"took_ms": 5400}', "It took 5.4 s.", "5.4 s"),
        ('{"minutes": 95}', "It took 1 h 35 min.", "35 min"),
        ("size 3221225472", "It is 3 GiB.", "3 GiB"),
        ("notice of forty-five days", "Notice is 45 days.", "45 days"),
        ("due 2026-04-09", "It is due on April 9th.", "April 9th"),
        ("due 09/04/2026", "It is due on 9 April 2026.", "9 April 2026"),
        ('{"at": 1772442000}', "It ran on 2 March.", "2 March"),
        ("opens 16:30", "It opens at 4:30 pm.", "4:30 pm"),
        ('{"sales": 12500000}', "売上は1,250万円です。", "1,250万円"),
        ("count ４２７", "The count is 427.", "427"),
        (r'{"file": "src\/caf\u00e9\/menu.py"}', "See menu.py.", "menu.py"),
        ("commit 9be41c07d2aa", "It came with 9be41c0.", "9be41c0"),
        ('{"number": 4820}', "That is PR-4820.", "PR-4820"),
        (
            "https://www.example.com/a/b?x=1",
            "See http://example.com/a/b.",
            "http://example.com/a/b",
        ),
        ("tel 020 7946 0958", "Ring +44 20 7946 0958.", "+44 20 7946 0958"),
    ],
)
def test_a_value_in_another_form_is_supported(result, handoff, claim):
    assert verdicts(handoff, result)[claim] == "supported"


@pytest.mark.parametrize(
    ("result", "handoff", "claim", "working"),
    [
        ("a 120.50\nb 310.25\nc 99.00", "In all, 529.75.", "529.75", "the sum of 3 values"),
        ("was 840\nis 1197", "It rose from 840 to 1197, by 357.", "357", "1,197 − 840"),
        ("sent 640\nopened 212", "212 of 640 opened it, or 33.1%.", "33.1%", "212 ÷ 640"),
        ("from 09:12 to 10:47", "It lasted 95 minutes.", "95 minutes", "the time from"),
        ("sent 2026-05-04, takes 9 days", "It comes on 13 May.", "13 May", "9 days from"),
    ],
)
def test_arithmetic_is_derived_and_shown(result, handoff, claim, working):
    (found,) = (c for c in evidence_of(worker(handoff, result)).claims if c.text == claim)
    assert found.verdict == "derived"
    assert found.note.startswith(working)


@pytest.mark.parametrize(
    ("result", "handoff", "claim"),
    [
        ('{"in_use": 42, "max": 77}', "The lag is 35 ms.", "35 ms"),  # 77 − 42, but unrelated
        ("a 120.50\nb 310.25\nc 99.00", "In total, 592.75.", "592.75"),
        ("ticket INC-4820", "That is INC-4280.", "INC-4280"),
        ("due 2026-04-09", "It is due on 19 April.", "19 April"),
        ("src/app.py", "It is in src/billing.py.", "src/billing.py"),
        ("no links", "See https://example.com/help.", "https://example.com/help"),
        ("state: approved", "It was approved by Ingrid Solberg.", "Ingrid Solberg"),
        ("edited", "The tests pass.", "tests pass"),
        ("sha a35f09", "It has 35 shards and one owner.", "35"),
    ],
)
def test_what_no_input_holds_is_unsupported(result, handoff, claim):
    assert verdicts(handoff, result)[claim] == "unsupported"


@pytest.mark.parametrize(
    ("result", "handoff", "claim"),
    [
        ("took 540 seconds", "It took 540 minutes.", "540 minutes"),
        ("Oslo    418\nBergen    265", "Bergen sold 418.", "418"),
        ('{"refundable": false}', "The fare is refundable.", "is refundable"),
    ],
)
def test_a_misplaced_value_is_contradicted(result, handoff, claim):
    assert verdicts(handoff, result)[claim] == "contradicted"


@pytest.mark.parametrize(
    "handoff",
    [
        "I suggest a limit of 750 ms.",
        "A limit of 750 ms would be safer.",
        "Raise the limit to 750 ms.",
        "Next steps:\n- a limit of 750 ms",
        "Is 750 ms acceptable?",
        "Ich empfehle ein Limit von 750 ms für die Abfrage.",
        "```python\nsleep(750)\n```",
    ],
)
def test_a_proposal_is_not_checked(handoff):
    assert list(verdicts(handoff, "all quiet").values()) == ["unchecked"]


def test_a_claim_knows_its_place_and_its_source():
    handoff = "Früh — the queue holds 4,417 jobs. Nothing else."
    evidence = evidence_of(worker(handoff, Tool("queue_depth", {}, "x\ndepth=4417 oldest\ny")))
    (claim,) = evidence.claims
    assert handoff[claim.start : claim.end] == "4,417"
    assert claim.sentence == "Früh — the queue holds 4,417 jobs."
    assert (claim.source.label, claim.source.quote) == ("queue_depth", "depth=4417 oldest")
    assert claim.source.span_id == evidence.run.tool_calls[0].span_id


@pytest.mark.parametrize("tool", ["final_answer", "think"])
def test_a_runs_own_words_are_no_evidence(tool):
    handoff = "The queue holds 4,417 jobs."
    echo = Tool(tool, {"answer": handoff}, handoff)
    assert verdicts(handoff, "queue is busy", echo) == {"4,417": "unsupported"}


def test_the_brief_the_prompt_and_inherited_turns_are_evidence():
    found = verdicts(
        "Orders 7101, 7502 and 7903.",
        brief="Look at order 7101.",
        system="Order 7502 is special.",
        inherited=[say("user", "And 7903?"), say("assistant", "Later.")],
    )
    assert set(found.values()) == {"supported"}


def test_a_parent_rests_on_its_childs_handoff_and_not_on_what_the_child_saw():
    child = worker("There are 5,210 users.", "users 5210\nteams 377", name="counter")
    found = verdicts("There are 5,210 users in 377 teams.", child)
    assert found == {"5,210": "supported", "377": "unsupported"}


def test_nothing_is_unsupported_when_the_trace_lacks_a_result():
    session = lead(worker("The queue holds 4,417 jobs.", "gone"))
    run = run_named(session, "worker")
    blind = replace(
        run,
        model_calls=tuple(replace(call, window=None) for call in run.model_calls),
        tool_calls=tuple(replace(call, result=None) for call in run.tool_calls),
    )
    session = replace(session, runs=(session.runs[0], blind))
    (claim,) = SessionEvidence(session).of(run.id).claims
    assert (claim.verdict, claim.note) == ("unchecked", "a tool result was not recorded")


def test_nothing_is_unsupported_when_the_run_saw_an_image():
    picture = {
        "role": "user",
        "parts": [{"type": "blob", "mime_type": "image/png", "content": "AA"}],
    }
    assert verdicts("The chart peaks at 4,417.", inherited=[picture]) == {"4,417": "unchecked"}


def test_the_keys_of_a_json_handoff_are_no_claims():
    handoff = json.dumps({"checked_paths": ["src/app.py"], "exit_code": "none"})
    assert verdicts(handoff, "src/app.py") == {"src/app.py": "supported"}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_claims_stay_sharp_in_100_kb_of_noise(kind):
    result = bury("freezer door_open_count=47 temperature_c=-18", 100_000, random.Random(5), kind)
    found = verdicts("The freezer door opened 47 times. Compressor delay is 35 ms.", result)
    assert found == {"47": "supported", "35 ms": "unsupported"}


def test_an_amount_is_not_its_own_sign_of_arithmetic():
    found = verdicts("I took the loft for 1,150 EUR.", "Capacity: 64 people", "Parking: 12 spaces")
    assert found["1,150 EUR"] == "unsupported"


def test_a_price_is_not_worked_out_from_a_count_in_the_brief_and_a_timeout():
    quote = Tool("quote", {}, "Error: the carrier timed out after 30s", failed=True)
    found = verdicts("For 150 units it costs 312.50 EUR.", quote, brief="Price 150 units.")
    assert found["312.50 EUR"] == "unsupported"
