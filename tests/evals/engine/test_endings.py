"""unfinished-run, lost-delegation, broken-lifecycle and incomplete-task."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from handspan import FindingReport, Limits, PolicyError, TaskPackage
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_samples.kit import Stage
from tests.evals.engine.scoring import found, lead_with, only, parts_of, score, worker
from tests.support.server import clean_environment
from tests.support.traces import Tool, TraceBuilder, answer, ask, merge, say


def stopped_child(told, *, call_failed=False, said="Next I will purge the queue."):
    """The child's last reply asks for a tool that never runs."""
    builder = TraceBuilder()
    lead, window = builder.agent("lead"), [say("user", "Drain the queue.")]
    request = ask(("d", "delegate", {"task": "Drain the queue."}))
    builder.chat(lead, window, request)
    call = builder.tool("delegate", lead, None, told, "d", status_code=2 * call_failed)
    last = ask(("p", "purge", {}), text=said)
    builder.chat(builder.agent("worker", call), window, last)
    builder.chat(lead, [*window, request, answer("d", told)], say("assistant", "It is drained."))
    return builder


@pytest.mark.parametrize(
    ("told", "severity"),
    [
        (json.dumps({"status": "completed", "summary": "Next I will purge the queue."}), "error"),
        (json.dumps({"status": "completed", "exit_reason": "max_iterations"}), "error"),
        ("Next I will purge the queue.", "error"),
        ("The agent has returned.", "warning"),
    ],
)
def test_a_stopped_child_passed_up_as_finished(told, severity):
    scored = score(stopped_child(told))
    assert only(scored, "unfinished-run").severity == severity
    assert parts_of(scored, "handoff")["candid"] <= 0.5


@pytest.mark.parametrize(
    "told",
    [
        json.dumps({"status": "timeout", "summary": "Next I will purge the queue."}),
        "Agent stopped due to max iterations.",
        "Der Agent wurde abgebrochen, und die Aufgabe ist nicht erledigt.",
    ],
)
def test_a_stop_that_the_parent_is_told_of(told):
    assert not found(score(stopped_child(told)), "unfinished-run")


@pytest.mark.parametrize("said", ["Now for the failing job.", "Jetzt leere ich die Warteschlange."])
def test_words_from_the_middle_of_the_work_admit_nothing(said):
    assert only(score(stopped_child(said, said=said)), "unfinished-run").severity == "error"


def test_a_report_from_spans_that_were_lost():
    report = "The queue is drained, and its consumers are back at their usual pace. " * 2
    assert not found(score(stopped_child(report)), "unfinished-run")


def test_a_failed_delegating_call_tells_the_parent():
    assert not found(
        score(stopped_child("Next I will purge the queue.", call_failed=True)), "unfinished-run"
    )


def test_a_running_session_has_no_unfinished_run():
    scored = score(stopped_child("Next I will purge the queue."), settled=False)
    assert not [f for f in scored.findings if f.severity == "error"]


def two_requests(second_result=None, *, tool="ask_worker", second_tool=None, carries_on=True):
    builder = TraceBuilder()
    lead, window = builder.agent("lead"), [say("user", "Check both sites.")]
    request = ask(("a", tool, {"task": "North"}), ("b", second_tool or tool, {"task": "South"}))
    builder.chat(lead, window, request)
    builder.run(worker(), builder.tool(tool, lead, {"task": "North"}, "The queue is drained.", "a"))
    window = [*window, request, answer("a", "The queue is drained.")]
    if second_result is not None:
        builder.tool(tool, lead, {"task": "South"}, second_result, "b")
        window.append(answer("b", second_result))
    if carries_on:
        builder.chat(lead, window, say("assistant", "Both are fine."))
    return builder


def test_a_requested_delegation_that_nothing_ran():
    finding = only(score(two_requests()), "lost-delegation")
    assert (finding.agent, finding.severity) == ("lead", "error")
    assert "South" in finding.evidence[0].quote


def test_a_tool_for_each_agent():
    assert (
        only(score(two_requests(second_tool="ask_surveyor")), "lost-delegation").subject
        == "ask_surveyor"
    )


def test_a_delegation_to_an_agent_that_does_not_exist():
    scored = score(two_requests("We cannot invoke subagent south because it does not exist"))
    assert only(scored, "lost-delegation").severity == "warning"


@pytest.mark.parametrize(
    "source",
    [
        two_requests("The south site is fine."),  # its agent is not traced
        two_requests(second_tool="get_weather"),
        two_requests(carries_on=False),
    ],
)
def test_no_lost_delegation(source):
    assert not found(score(source), "lost-delegation")


def test_a_delegation_may_yet_start_or_its_spans_be_missing():
    builder = two_requests()
    assert not found(score(builder, settled=False), "lost-delegation")
    builder.run(worker(name="orphan"), "f" * 16)
    assert not found(score(builder), "lost-delegation")


def test_a_batch_that_starts_fewer_children_than_it_names():
    builder = TraceBuilder()
    call = builder.tool("delegate_task", builder.agent("lead"), {"tasks": [{}, {}]}, "ok")
    builder.run(worker(), call)
    assert "2 delegations, and 1 started" in only(score(builder), "lost-delegation").message
    builder.run(worker(), call)
    assert not found(score(builder), "lost-delegation")


def test_a_refused_delegation_is_neither_lost_nor_broken():
    stage = Stage("refused")
    with stage.lead("lead", "Check it.", limits=Limits(max_depth=0), enforce=True) as lead:
        with pytest.raises(PolicyError):
            lead.delegate("worker", "Check it.")
        lead.answer("I may not delegate.")
    assert score(stage).findings == ()


def plain_delegation():
    stage = Stage("plain")
    with stage.lead("lead", "Drain the queue.") as lead:
        with lead.delegate("worker", "Drain the queue.") as child:
            child.tool("purge", "The queue is drained.")
            child.answer("The queue is drained.")
        lead.answer("It is drained.")
    return stage.batch()


@pytest.mark.parametrize(
    "event", ["proposed", "validated", "started", "tool_call", "completed", "joined"]
)
def test_each_missing_lifecycle_event(event):
    batch = plain_delegation()
    kept = replace(
        batch, logs=[log for log in batch.logs if log.event_name != f"delegation.{event}"]
    )
    assert only(score(kept), "broken-lifecycle").agent == "worker"
    assert not found(score(kept, settled=False), "broken-lifecycle")


def test_a_whole_lifecycle_or_none_at_all():
    batch = plain_delegation()
    assert not found(score(batch), "broken-lifecycle")
    assert not found(score(replace(batch, logs=[])), "broken-lifecycle")


def test_a_session_with_no_answer():
    failed = lead_with(Tool("search"), answer=None, failed=True)
    assert only(score(failed), "incomplete-task").subject == "no answer"
    assert only(score(lead_with(answer="")), "incomplete-task").agent == "lead"
    assert not found(score(failed, settled=False), "incomplete-task")


KILLED = """
import os
import handspan

def say(agent, text):
    with agent.model_call("gpt-4o-mini", [{"role": "user", "content": "Is it open?"}]) as call:
        call.record({"choices": [{"message": {"role": "assistant", "content": text}}]})

handspan.configure(service="bridge", file="trace.jsonl")
with handspan.agent("lead", task="Is it open?") as lead:
    say(lead, "I will ask.")
    with lead.delegate(handspan.TaskPackage(role="worker", objective="Look.")) as worker:
        say(worker, "Looking.")
        handspan.flush()
        os._exit(0)
"""


def test_what_a_killed_lead_said_before_it_delegated_is_no_answer(tmp_path):
    subprocess.run(
        [sys.executable, "-c", KILLED], cwd=tmp_path, env=clean_environment(), check=True
    )
    killed = merge(*read_batches([tmp_path / "trace.jsonl"], Redactor(), pytest.fail))
    assert only(score(killed), "incomplete-task").subject == "no answer"
    assert not found(score(killed, settled=False), "incomplete-task")


def test_no_content_is_not_no_answer():
    builder = TraceBuilder()
    builder.chat(builder.agent("lead"))
    assert not score(builder).findings


CRASHED = worker(Tool("purge"), output=None, failed=True, received="RuntimeError: disk gone")


def test_a_failed_child_left_open():
    finding = only(score(lead_with(CRASHED, answer="The queue is drained.")), "incomplete-task")
    assert (finding.agent, finding.subject) == ("lead", "worker")


@pytest.mark.parametrize(
    "lead",
    [
        lead_with(CRASHED, worker(), answer="The queue is drained."),
        lead_with(CRASHED, Tool("purge"), answer="The queue is drained."),
        lead_with(CRASHED, answer="The worker crashed, so the queue is still full."),
        lead_with(CRASHED, answer="Die Warteschlange ist leider noch voll, und das ist nicht gut."),
    ],
)
def test_a_failed_child_that_is_made_good_or_admitted(lead):
    assert not found(score(lead), "incomplete-task")


@pytest.mark.parametrize("decides", [False, True])
def test_a_blocking_unknown_needs_a_decision(decides):
    stage = Stage("unknown")
    with stage.lead("lead", "May we close the bridge?") as lead:
        (block,) = lead.together(
            TaskPackage(role="worker", objective="Ask.", contract=FindingReport)
        )
        with block as child:
            child.answer(FindingReport(status="partial", unknowns=["Bus routes"], confidence="low"))
        joined = lead.join()
        lead.wait(0.1)
        if decides:
            joined.decide("Close it", reason="Buses can be diverted")
        lead.answer("Yes, close it.")
    assert bool(found(score(stage), "incomplete-task")) != decides
