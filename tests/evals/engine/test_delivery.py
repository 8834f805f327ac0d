import html
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan_evals.rules.cuts import find_cut, holds
from tests.evals.engine.scoring import found, lead_with, only, parts_of, score, score_of, worker
from tests.support.traces import Tool, TraceBuilder, say, trace

REPORT = (
    "The kiln's east burner is sooted up & misfires.\nThe west burner is sound. "
    'The log calls the flue "blocked", so the chimney needs sweeping before the next firing.'
)
JAPANESE = (
    "東側のバーナーは煤で詰まっており、点火に失敗します。次の焼成の前に煙突の掃除が必要です。"
)


def handed(received, output=REPORT, *more, **fields):
    child = worker(Tool("read_log", {}, output), output=output, received=received, **fields)
    return lead_with(child, *more)


@pytest.mark.parametrize("instead", ["", "null", "Task completed successfully."])
def test_a_result_that_never_arrives(instead):
    scored = score(handed(instead))
    finding = only(scored, "undelivered-handoff")
    assert (finding.agent, finding.severity) == ("worker", "error")
    assert score_of(scored, "handoff").value == 0
    assert not found(scored, "truncated-handoff")


def test_a_delegation_whose_span_lost_attributes_is_not_blamed():
    batch = trace(handed(""))
    spans = [replace(s, dropped_attributes=int(s.name.endswith("delegate"))) for s in batch.spans]
    assert not found(score(replace(batch, spans=spans)), "undelivered-handoff")


def test_a_running_session_is_not_blamed_for_delivery():
    scored = score(handed(""), settled=False)
    assert not found(scored, "undelivered-handoff")
    assert parts_of(scored, "handoff")["delivered"] is None


@pytest.mark.parametrize("output", [REPORT, JAPANESE])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: text + "\n",
        lambda text: json.dumps({"status": "completed", "summary": text}),
        lambda text: json.dumps(json.dumps({"result": text})),
        lambda text: f"AgentResult(output={text!r})",
        lambda text: f"<result>{html.escape(text)}</result>",
        lambda text: f"Here is the answer of your agent:\n{' '.join(text.split())}\n...",
    ],
)
def test_an_envelope_is_a_whole_delivery(output, wrap):
    scored = score(handed(wrap(output), output))
    assert not found(scored, "undelivered-handoff") + found(scored, "truncated-handoff")
    assert parts_of(scored, "handoff")["delivered"] == 1


@pytest.mark.parametrize(
    "received",
    [
        REPORT[:60],
        REPORT[:47],
        REPORT[:20] + "...",
        REPORT[:-14],
        REPORT[:60] + " [output truncated at 60 characters]",
        json.dumps({"summary": REPORT[:90], "status": "completed"}),
        REPORT[:50] + "\n[... 70 characters omitted ...]\n" + REPORT[-40:],
        "[earlier text truncated] " + REPORT[-70:],
        REPORT[-71:],
    ],
)
def test_a_cut_on_the_way_up(received):
    scored = score(handed(received))
    finding = only(scored, "truncated-handoff")
    assert finding.severity == "error"
    assert finding.evidence[0].quote in REPORT and finding.evidence[0].quote not in received
    assert parts_of(scored, "handoff")["delivered"] <= 0.5
    assert not found(scored, "undelivered-handoff")


def test_the_delivered_part_is_the_share_that_arrived():
    words = [f"item{letter}" for letter in "abcdefghijklmnopqrst"]
    scored = score(handed(" ".join(words[:6]), " ".join(words)))
    assert parts_of(scored, "handoff")["delivered"] == pytest.approx(0.3)


def test_a_cut_is_found_where_the_text_after_it_starts_like_the_text_lost():
    first, lost, last = (f"Container OMRU11006{n} is in bay {n}. " for n in (17, 42, 85))
    cut = find_cut(first + lost + last, f"{first}[...] {last}")
    assert cut.certain and "42" in cut.lost


def test_a_cut_in_text_without_spaces():
    assert only(score(handed(JAPANESE[:22], JAPANESE)), "truncated-handoff").severity == "error"


@pytest.mark.parametrize(
    "received", ["The west burner is sound.", REPORT[REPORT.index("is sooted") :]]
)
def test_an_excerpt_that_may_be_chosen_is_only_a_warning(received):
    scored = score(handed(received))
    assert only(scored, "truncated-handoff").severity == "warning"


@pytest.mark.parametrize(
    ("output", "received"),
    [
        (f"{REPORT}\nTERMINATE", REPORT),
        (f"Thought: I have read the log and can answer now.\nFinal Answer: {REPORT}", REPORT),
        (f"<think>{'Let me go through the burners again. ' * 9}</think>\n{REPORT}", REPORT),
        (
            '```json\n{"east": "sooted up", "west": "sound"}\n```',
            '{"east":"sooted up","west":"sound"}',
        ),
        (
            '{"burner_that_misfires": "east", "flue": "blocked", "sweep": true}',
            '{"burner_that_misfires": "east", "sweep": true, "flue": "blocked"}',
        ),
        (REPORT, "The kiln's east burner (sooted) misfires; sweep the chimney..."),
        (REPORT, "The kiln's east burner misfires and the flue is blocked; sweep the chimney."),
    ],
)
def test_unwrapping_and_rewording_are_no_cut(output, received):
    assert not found(score(handed(received, output)), "truncated-handoff")


def test_a_preview_whose_rest_the_parent_reads():
    preview = f"{REPORT[:60]}... [truncated; saved to /results/1]"
    scored = score(handed(preview, REPORT, Tool("read_file", {"path": "/results/1"}, REPORT)))
    assert not found(scored, "truncated-handoff")


def test_the_token_ceiling():
    scored = score(lead_with(worker(output=REPORT[:70], finish_reason="length")))
    assert only(scored, "truncated-handoff").subject == "ceiling"
    assert score_of(scored, "handoff").value == 0.5
    assert not found(scored, "unfinished-run")


def test_a_ceiling_that_the_agent_got_past():
    builder = TraceBuilder()
    child = builder.agent("worker", builder.tool("delegate", builder.agent("lead"), result=REPORT))
    for text, finish in ((REPORT[:30], "length"), (REPORT, "stop")):
        builder.chat(
            child, [say("user", "Check it.")], say("assistant", text) | {"finish_reason": finish}
        )
    assert not found(score(builder), "truncated-handoff")


def test_a_short_tool_span_alone_is_not_proof():
    builder = TraceBuilder()
    child = builder.agent(
        "worker", builder.tool("delegate", builder.agent("lead"), result=REPORT[:60])
    )
    builder.chat(child, [say("user", "Check it.")], say("assistant", REPORT))
    assert only(score(builder), "truncated-handoff").severity == "warning"


@settings(max_examples=150, deadline=None)
@given(st.text(max_size=80), st.text(max_size=20), st.integers(0, 80))
def test_any_two_texts_can_be_compared(produced, noise, size):
    assert holds(f"{noise} {produced} {noise}", produced)
    cut = find_cut(produced, produced[:size] + noise)
    assert cut is None or 0 < cut.share < 1
