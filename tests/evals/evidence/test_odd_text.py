"""No text crashes a rule."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.evals.evidence.support import evidence_of, lead, scored, worker
from tests.support.traces import Tool

PIECES = re.findall(
    "[^|]+",
    "0|1|00|12|31|99|100|1e99|1,5|1.284|2026|02-30|2026-02-29|13/13/2026|24:00|9999999999999999999"
    "|%|$|€|°C|ms|days|k|万|年|月|日|May|pm|total|per|about|not|only|must|under|failed|Error:|all"
    '|{|}|[|]|"|":|\\|\\u|\\ud83d|/|.|,|:|-|_|(|)|`|```|\n| | | | |İ|ß|²|٣|x|a.py|://|@|#|above',
)
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=40)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(task=texts, handoff=texts, other=texts, result=texts, failed=st.booleans())
def test_any_text_is_scored_and_claims_keep_their_offsets(task, handoff, other, result, failed):
    child = worker(
        handoff, Tool("send", {"q": task}, result, failed), other, brief=f"List all {task}"
    )
    scored(lead(child, worker(other, handoff, name="other"), task=task, answer=handoff))
    evidence = evidence_of(child)
    for claim in evidence.claims:
        assert claim.text and evidence.handoff[claim.start : claim.end] == claim.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", ["1", "1,", "1 ", "a", "a.", "a/", "\\", "{", '["', "1\n", "no ", "é", "12:30 "]
)
def test_a_huge_repetitive_message_is_scored(unit):
    text = unit * (1_000_000 // len(unit))
    child = worker(f"{text} It took 35 ms.", Tool("run", {"command": text}, text), brief=text)
    assert scored(lead(child, worker(text, text, name="other"), task=text, answer=text)).scores
