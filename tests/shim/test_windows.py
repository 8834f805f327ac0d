import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import handspan
from handspan import Budget, FindingReport
from tests.shim.support import call_model, loads, package


def say(role, text):
    return {"role": role, "content": text}


def openai_turn(number, size):
    calls = [{"id": f"{number}{n}", "function": {"name": "f", "arguments": "{}"}} for n in "ab"]
    results = [{**say("tool", "x" * size), "tool_call_id": call["id"]} for call in calls]
    return [{"role": "assistant", "tool_calls": calls}, *results]


def anthropic_turn(number, size):
    use = {"type": "tool_use", "id": str(number), "name": "f", "input": {}}
    result = {"type": "tool_result", "tool_use_id": str(number), "content": "x" * size}
    return [say("assistant", [use]), say("user", [result])]


def responses_turn(number, size):
    return [
        {"type": "reasoning", "id": f"r{number}", "summary": []},
        {"type": "function_call", "call_id": str(number), "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": str(number), "output": "x" * size},
    ]


HISTORY = [say("system", "Lead."), say("user", "Why is it slow?"), *openai_turn(1, 40)]


def test_clean_gives_the_package_alone():
    task = package(context="clean", scope=["src/"], contract=FindingReport)
    with handspan.agent("lead", task="Secret plan") as lead:
        (message,) = lead.delegate(task).messages
    assert message["content"].startswith("Do the work\n\nScope: src/\n\nAnswer with JSON")
    assert "Secret plan" not in message["content"]


@pytest.mark.parametrize("mode", ["clean", "summary", "fork"])
def test_the_collector_sees_the_declared_mode_in_the_first_window(mode, recorded):
    summary = "The index was dropped on Monday." if mode == "summary" else None
    with handspan.agent("lead") as lead:
        call_model(lead, messages=HISTORY)
        with lead.delegate(package(context=mode), summary=summary) as worker:
            call_model(worker, messages=worker.messages)
    assert recorded.session().delegations[0].context == mode


def test_a_fork_is_a_copy_without_the_call_that_still_waits():
    history = [*HISTORY]
    with handspan.agent("lead") as lead:
        call_model(lead, messages=history)
        history += openai_turn(2, 1)[:2]
        forked = lead.delegate(package(context="fork")).messages
    assert forked == [*HISTORY, say("user", "Do the work")]
    forked[0]["content"] = "Changed."
    assert history[0] == say("system", "Lead.")


def test_shared_is_the_parents_live_list():
    with handspan.agent("lead", task="Plan") as lead:
        call_model(lead, messages=[say("system", "Lead."), *lead.messages])
        assert lead.delegate(package(context="shared")).messages is lead.messages
        own = [*HISTORY]
        call_model(lead, messages=own)
        assert lead.delegate(package(context="shared")).messages is own
    assert own[-1] == lead.messages[-1] == say("user", "Do the work")


@settings(deadline=None, max_examples=60)
@given(
    st.sampled_from([openai_turn, anthropic_turn, responses_turn]),
    st.lists(st.integers(0, 400), min_size=1, max_size=6),
    st.integers(0, 900),
)
def test_a_trim_keeps_the_head_and_the_newest_whole_turns(turn, sizes, limit):
    head = [say("system", "Work."), say("user", "The brief")]
    turns = [turn(number, size) for number, size in enumerate(sizes)]
    tails = [[message for each in turns[n:] for message in each] for n in range(len(turns))]
    with handspan.agent("lead", budget=Budget(window_tokens=limit), enforce=True) as lead:

        def fits(window):
            try:
                call_model(lead, messages=window)
            except handspan.BudgetError:
                return False
            return True

        trimmed = lead.trim(head + tails[0])
        assert trimmed == head + next((t for t in tails if fits(head + t)), tails[-1])


def test_a_trim_finds_the_brief_in_a_fork_and_records_what_it_removed(recorded):
    with handspan.agent("lead") as lead:
        call_model(lead, messages=HISTORY)
        with lead.delegate(package(context="fork")) as worker:
            window = [*worker.messages, *openai_turn(2, 400), *openai_turn(3, 4)]
            assert worker.trim(window) == window
            trimmed = worker.trim(window, max_tokens=1)
    assert trimmed == [*HISTORY[:2], say("user", "Do the work"), *openai_turn(3, 4)]
    (event,) = recorded.events("handspan.trim")
    removed = loads(event.attributes["handspan.trim.removed"])
    assert [each["index"] for each in removed] == [2, 3, 4, 6, 7, 8]
    before, after = (event.attributes[f"handspan.trim.tokens_{end}"] for end in ("before", "after"))
    assert before - after == sum(each["tokens"] for each in removed)
