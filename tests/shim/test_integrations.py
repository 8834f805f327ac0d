"""What the real runs in interop/ do not reach: failures, timeouts and renamed sessions."""

import pytest

from handspan import Budget, Limits
from handspan._recording.recorder import process
from handspan.integrations import hermes
from handspan.integrations.deepagents import declare

LEAD = {"session_id": "s", "turn_id": "t1"}
CHILD = {"session_id": "c", "turn_id": "ct"}
CALL = {"tool_name": "delegate_task", "tool_call_id": "call", "args": {"goal": "Look"}}


@pytest.fixture
def fire(monkeypatch):
    hooks = {}

    class Context:
        register_hook = staticmethod(hooks.__setitem__)

    def fire(name, *parts, **arguments):
        assert hooks[name](**{k: v for part in parts for k, v in part.items()} | arguments) is None

    monkeypatch.setattr(process, "was_configured", True)
    hermes.register(Context)
    fire("pre_llm_call", LEAD, user_message="Why?")
    return fire


def start_child(fire):
    fire("pre_tool_call", LEAD, CALL)
    fire("subagent_start", parent_turn_id="t1", child_session_id="c", child_goal="Look")
    fire("pre_llm_call", CHILD, user_message="Look")


def end_lead(fire, **ids):
    fire("post_tool_call", LEAD, CALL, result="{}", status="ok")
    fire("on_session_end", LEAD, completed=True, **ids)


def test_a_child_that_times_out_is_cut_off_with_its_open_call(recorded, fire):
    start_child(fire)
    fire("pre_tool_call", CHILD, tool_name="terminal", tool_call_id="slow", args={})
    fire("subagent_stop", child_session_id="c", child_status="timeout", child_summary=None)
    fire("post_tool_call", CHILD, tool_name="terminal", tool_call_id="slow", result="late")
    end_lead(fire)
    child = recorded.session().runs[1]
    assert (child.status, [call.failed for call in child.tool_calls]) == ("cut-off", [True])
    assert [(state.stage, state.faults) for state in recorded.states()] == [("joined", ())]


def test_a_child_whose_provider_fails_has_failed(recorded, fire):
    start_child(fire)
    for _ in range(2):
        fire("pre_api_request", CHILD, model="m", request_messages=["Look"], api_request_id="same")
        fire("api_request_error", CHILD, error={"message": "overloaded"})
    fire("subagent_stop", child_session_id="c", child_status="completed", child_summary="Failed")
    end_lead(fire)
    child = recorded.session().runs[1]
    assert (child.status, child.status_reason, len(child.model_calls)) == (
        "failed",
        "overloaded",
        2,
    )


def test_sessions_that_compression_renames_stay_one(recorded, fire):
    start_child(fire)
    fire("on_session_end", CHILD, session_id="c2", completed=True)
    fire("subagent_stop", child_session_id="c2", child_status="completed", child_summary="Seen")
    end_lead(fire, session_id="s2")
    fire("pre_llm_call", session_id="s2", turn_id="t2", user_message="And?")
    fire("on_session_end", session_id="s2", turn_id="t2", interrupted=True)
    session = recorded.session()
    assert (session.id, [run.status for run in session.runs]) == (
        "s",
        ["completed", "completed", "cut-off"],
    )


def test_a_turn_that_hermes_gave_up_ends_at_the_next(recorded, fire):
    fire("pre_api_request", LEAD, model="m")
    fire("api_request_error", LEAD, error={"message": "no key"}, retryable=False)
    fire("pre_llm_call", LEAD, turn_id="t2", user_message="Again")
    fire("on_session_end", LEAD, turn_id="t2", completed=True)
    assert [run.status for run in recorded.session().runs] == ["failed", "completed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"budgets": {"scuot": Budget()}},
            "no agent is named scuot; there are: general-purpose, scout",
        ),
        ({"limits": Limits(max_depth=1)}, "give its name as lead="),
    ],
)
def test_a_declaration_for_nobody_is_an_error(options, message):
    with pytest.raises(ValueError, match=message):
        declare([{"name": "scout"}], **options)
