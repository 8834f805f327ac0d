"""What Python prepares for the replay, without a browser."""

import pytest

import handspan
from handspan_collector.model.raw import Batch
from handspan_dashboard.export import replay_html
from handspan_dashboard.replay.source import Replay, to_json
from handspan_evals.reading import score_batch, score_files
from handspan_evals.settings import Settings
from handspan_samples import TRACES
from tests.support.traces import Agent, Tool, TraceBuilder, answer, ask, say, trace


def replay_of(batch):
    (scored,) = score_batch(batch, Settings())
    return Replay(scored)


def tree(replay):
    lines, depths = [], {-1: -1}
    for position, step in enumerate(replay.outline()["steps"]):
        depths[position] = depths[step["parent"]] + 1
        lines.append(" " * depths[position] + step["label"])
    return lines


def test_in_every_sample_each_span_is_a_step_and_each_finding_has_one():
    for scored in score_files([TRACES], Settings(), pytest.fail):
        outline = Replay(scored).outline()
        steps = {step["id"]: step for step in outline["steps"]}
        assert len(steps) == len(outline["steps"])
        assert {placed.span.span_id for placed in scored.session.spans} <= steps.keys()
        for finding in outline["findings"]:
            assert outline["runs"][steps[finding["step"]]["run"]]["id"] == finding["run"]
        assert replay_html(scored).count("</script>") == 3


def test_a_killed_run_ends_as_cut_off_and_lists_only_the_call_that_never_returned(tmp_path):
    package = handspan.TaskPackage(role="reader", objective="Read the table.")
    path = tmp_path / "killed.jsonl"
    with (
        handspan.capture() as captured,
        handspan.agent("lead") as lead,
        lead.delegate(package) as reader,
    ):
        with reader.tool_call("list_tables", {}):
            pass
        with reader.tool_call("fetch_table", {}):
            path.write_bytes(captured.to_json_lines())

    (scored,) = score_files([path], Settings(), pytest.fail)
    replay = Replay(scored)

    waiting = [replay.run(run.id)["unreturned"] for run in scored.session.runs]
    assert [[call["name"] for call in calls] for calls in waiting] == [["reader"], ["fetch_table"]]
    endings = [s for s in replay.outline()["steps"] if s["kind"] in ("handoff", "answer")]
    assert [step["note"] for step in endings] == ["cut off", "cut off"]


def test_a_handoff_follows_its_runs_last_step():
    replay = replay_of(trace(Agent("lead", steps=[Agent("child", steps=[Tool("grep")])])))
    assert tree(replay) == [
        *("lead", " call 1", " delegate"),
        *("  child", "   call 1", "   grep", "   call 2", "   handoff"),
        *(" call 2", " answer"),
    ]


def test_a_tool_call_with_no_span_is_a_step_too():
    builder = TraceBuilder()
    agent, window, request = builder.agent("solo"), [say("user", "Go.")], ask(("c1", "grep", {}))
    builder.chat(agent, window, request)
    builder.chat(agent, [*window, request, answer("c1", "found")], say("assistant", "Done."))
    assert tree(replay_of(builder.batch())) == ["solo", " call 1", " grep", " call 2", " answer"]


def test_a_run_whose_span_never_arrived_still_has_its_step():
    builder = TraceBuilder()
    agent = builder.agent("killed")
    builder.chat(agent, [say("user", "Go.")], attributes={"gen_ai.agent.name": "killed"})
    replay = replay_of(builder.batch(without=[agent]))
    assert tree(replay)[:2] == ["killed", " call 1"]
    assert replay.span(agent)["missing"]


def test_the_payload_grows_with_the_distinct_text_and_not_with_the_windows():
    def size(turns):
        tools = [Tool("read", {"page": n}, f"Page {n}. " + "word " * 200) for n in range(turns)]
        replay = replay_of(trace(Agent("reader", steps=tools)))
        payload = to_json(replay.run(replay.scored.session.runs[0].id))
        assert payload.count("Page 3. ") == 1
        # The text, its preview in the list of steps, and the raw message of the Span panel.
        assert replay_html(replay.scored).count("Page 3. ") == 3
        return len(payload)

    assert size(80) < 2.1 * size(40)


def test_a_long_text_travels_as_its_start():
    text = "word " * 100_000
    replay = replay_of(trace(Agent("reader", steps=[Tool("read", {}, text)])))
    piece = replay.run(replay.scored.session.runs[0].id)
    assert len(to_json(piece)) < 5000
    assert replay.text(piece["seen"][0]["result"]["id"]) == text


def test_a_claims_offsets_count_as_the_browser_does():
    child = Agent("child", output="🎉🎉 It costs 4,817 EUR.", steps=[Tool("price", {}, "4817 EUR")])
    replay = replay_of(trace(Agent("lead", steps=[child])))
    (claim,) = replay.run(replay.scored.session.runs[1].id)["result"]["claims"]
    units = child.output.encode("utf-16-le")
    assert units[claim["start"] * 2 : claim["end"] * 2].decode("utf-16-le") == claim["text"]


def test_values_that_json_cannot_hold_are_shown_as_text():
    builder = TraceBuilder()
    span = builder.span("odd", attributes={"nan": float("nan"), "big": 2**63 - 1, "raw": b"\xff"})
    attributes = replay_of(Batch(builder.batch().spans)).span(span)["attributes"]
    assert [each["text"] for each in attributes] == ["NaN", "9223372036854775807", '"/w=="']
