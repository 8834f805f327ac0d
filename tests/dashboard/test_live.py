"""From a running program to the replay, through the real server."""

import subprocess
import sys

from handspan_collector.model.raw import Batch
from tests.dashboard.looking import cursor, expect, region, step
from tests.support.server import clean_environment
from tests.support.traces import Agent, Tool, trace

PROGRAM = """
import handspan

def say(agent, messages, text):
    with agent.model_call("gpt-4o-mini", messages) as call:
        call.record({
            "choices": [{"message": {"role": "assistant", "content": text}}],
            "usage": {"prompt_tokens": 120, "completion_tokens": 9},
        })
    return text

handspan.configure(service="lighthouse")
question = {"role": "user", "content": "When is high tide at the lighthouse?"}
with handspan.agent("keeper", task=question["content"]) as keeper:
    say(keeper, [question], "I will ask.")
    package = handspan.TaskPackage(role="tide_reader", objective="Read today's tide table.")
    with keeper.delegate(package) as reader:
        window = [
            {"role": "system", "content": "You read tide tables."},
            {"role": "user", "content": "Read today's tide table."},
        ]
        reader.hand_back(say(reader, window, "The table is unreadable."))
    say(keeper, [question, {"role": "user", "content": "The table is unreadable."}], "Unknown.")
"""

KILLED = """
import os
import handspan

handspan.configure(service="ferry")
package = handspan.TaskPackage(role="deckhand", objective="Read the ferry's timetable.")
with handspan.agent("skipper", session="killed") as skipper, skipper.delegate(package) as deckhand:
    with deckhand.tool_call("fetch_timetable", {}):
        handspan.flush()
        os._exit(0)
"""


def test_spans_from_the_shim_appear_and_replay_by_key(visit, server, tmp_path):
    page = visit("/?text=lighthouse")
    expect(page.get_by_text("No session matches these filters")).to_be_visible()

    environment = clean_environment(HANDSPAN_ENDPOINT=server.url, HANDSPAN_SPOOL=str(tmp_path))
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True, timeout=120)

    page.get_by_role("link", name="When is high tide").press("Enter")
    expect(step(page, "answer")).to_be_visible()
    page.keyboard.press("Home")
    expect(cursor(page)).to_have_text("keeper")
    page.keyboard.press("ArrowDown")
    expect(cursor(page)).to_have_text("keeper · call 1")
    for key in ("]", "ArrowUp", "2"):
        page.keyboard.press(key)
    expect(cursor(page)).to_have_text("tide_reader · call 1")
    expect(region(page, "Whole window").get_by_role("article")).to_contain_text(
        ["You read tide tables.", "Read today's tide table.", "The table is unreadable."]
    )
    expect(page.locator(".total")).to_have_text("120 tokens")


def test_a_killed_process_shows_what_each_agent_was_waiting_for(visit, server, tmp_path):
    environment = clean_environment(HANDSPAN_ENDPOINT=server.url, HANDSPAN_SPOOL=str(tmp_path))
    subprocess.run([sys.executable, "-c", KILLED], env=environment, check=True, timeout=120)
    page = visit("/?service=ferry")
    page.get_by_role("link", name="Session killed").press("Enter")

    expect(page.locator(".replay .header")).to_contain_text("last active at")
    seen = region(page, "What it saw")
    seen.get_by_role("button", name="deckhand").click()
    expect(seen).to_contain_text("fetch_timetable")
    expect(seen).to_contain_text("has not returned")
    expect(seen).not_to_contain_text("It called no tool")


def test_a_running_session_grows_without_moving_the_cursor(visit, server):
    first = Agent("scout", "Look north.", "Hills.", [Tool("look", {}, "Hills.")])
    second = Agent("surveyor", "Look south.", "Sea.", [Tool("measure", {}, "Sea.")])
    spans = trace(Agent("captain", "Map the island.", "Mapped.", [first, second]), "growing").spans
    (halfway,) = (span.end_ns for span in spans if span.name == "invoke_agent scout")
    server.send(Batch([span for span in spans if span.end_ns <= halfway]))
    page = visit(f"/?text={spans[0].trace_id}")
    expect(page.get_by_text("Silent for")).to_be_visible()
    page = visit(f"/replay?session={spans[0].trace_id}")
    expect(page.locator(".replay .header")).to_contain_text("Running")
    step(page, "look").click()
    expect(cursor(page)).to_have_text("scout · look")
    expect(step(page, "surveyor")).to_have_count(0)

    server.send(Batch([span for span in spans if span.end_ns > halfway]))

    expect(step(page, "surveyor")).to_be_visible()
    expect(page.locator(".replay .header")).not_to_contain_text("Running")
    expect(cursor(page)).to_have_text("scout · look")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("look")
