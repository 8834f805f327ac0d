import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan_collector.errors import NotFoundError
from handspan_collector.model.messages import Message, Origin, ToolDefinition
from handspan_collector.model.session import ModelCall
from handspan_evals.views.text_diff import differences
from handspan_evals.views.window_changes import changes_between
from handspan_evals.views.windows import make_up, window_at
from tests.support.traces import Agent, Tool, run_named, say, session_of


def message(text, role="user", tokens=10, **fields):
    return Message(role, text, hash((role, text, fields.get("call_id"))), tokens, **fields)


def call(*window, **fields):
    return ModelCall(span_id="s", start_ns=0, end_ns=1, window=window, **fields)


def change(before, after, **fields):
    return changes_between(call(*before, **fields), call(*after), same_run=True)


A, B, C = (message(text) for text in "abc")


def test_a_grown_window_has_only_additions():
    grown = change([A], [A, B, C])
    assert (grown.added, grown.kept, grown.removed) == ((1, 2), 1, ())


def test_of_identical_messages_only_the_surplus_is_removed():
    assert change([A, B, B, B], [A, B, B]).removed == (B,)


def test_a_cleared_tool_result_and_a_new_system_prompt_are_rewrites():
    before = [message("Be brief.", "system"), message("many rows", "tool", call_id="1")]
    after = [message("Be kind.", "system"), message("[cleared]", "tool", call_id="1")]
    edited = change(before, after)
    assert [(r.before, r.position) for r in edited.rewritten] == [(before[0], 0), (before[1], 1)]
    assert edited.added == edited.removed == ()


def test_a_shorter_message_in_place_of_several_is_a_compaction():
    compacted = change([A, B, C], [A, message("summary", tokens=5)]).compacted
    assert (compacted.replaced, compacted.position) == ((B, C), 1)


def test_a_sliding_window_is_trimming_and_no_compaction():
    reply = message("next", "assistant", tokens=1)
    trimmed = change([A, B, C], [C, reply], reply=reply)
    assert (trimmed.compacted, trimmed.removed, trimmed.added) == (None, (A, B), (1,))


def test_tool_definitions_are_compared_by_name():
    def tools(**texts):
        return call(tools=tuple(ToolDefinition(name, text, 1) for name, text in texts.items()))

    found = changes_between(tools(a="1", b="1", c="1"), tools(b="2", c="1", d="1"), same_run=True)
    assert (found.tools_added, found.tools_removed) == (("d",), ("a",))
    assert found.tools_rewritten == ("b",)


def test_an_unrecorded_window_is_unknown_and_not_empty():
    unrecorded = ModelCall(span_id="s", start_ns=0, end_ns=1)
    assert changes_between(unrecorded, call(A), same_run=True) is None
    assert make_up(unrecorded) == {}


_WINDOWS = st.lists(
    st.builds(
        message,
        st.sampled_from("abcd"),
        st.sampled_from(["system", "user", "tool"]),
        call_id=st.sampled_from([None, "1", "2"]),
    ),
    max_size=8,
)


@given(_WINDOWS, _WINDOWS)
def test_every_message_is_accounted_for_once(before, after):
    found = change(before, after)
    replaced = found.compacted.replaced if found.compacted else ()
    common = found.kept + len(found.rewritten)
    assert common + len(found.removed) + len(replaced) == len(before)
    assert common + len(found.added) + bool(replaced) == len(after)


def test_the_make_up_adds_up_to_the_reported_input():
    window = [message(origin, tokens=1, origin=origin) for origin in list(Origin)[2:5]]
    assert list(make_up(call(*window, token_scale=100 / 3)).values()) == [33, 34, 33]


def test_a_first_call_is_compared_with_the_parents_window():
    child = Agent("child", "Count.", steps=[Tool("count")], inherited=[say("user", "Go.")])
    session = session_of(Agent("lead", "Go.", steps=[Tool("look"), child]))
    lead, run = run_named(session, "lead"), run_named(session, "child")

    first, second = window_at(session, run, 0), window_at(session, run, 1)

    assert (first.against, first.baseline, first.change.kept) == ("parent", lead.model_calls[1], 1)
    assert (second.against, second.baseline) == ("previous", first.call)
    assert window_at(session, lead, 0).change is None
    with pytest.raises(NotFoundError, match="child made 2 model calls"):
        window_at(session, run, 2)


def test_a_changed_number_is_one_word():
    assert differences("paid $1,380.75 twice", "paid $2,716.40 twice") == [
        ("same", "paid $"),
        ("removed", "1,380.75"),
        ("added", "2,716.40"),
        ("same", " twice"),
    ]


@given(st.text("ab 1,.\n", max_size=60), st.text("ab 1,.\n", max_size=60))
def test_the_pieces_of_a_difference_give_back_both_texts(before, after):
    pieces = differences(before, after)
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after
