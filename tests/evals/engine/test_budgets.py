import json

import pytest

from handspan import TaskPackage
from handspan_samples.kit import Stage
from tests.evals.engine.scoring import found, lead_with, only, parts_of, score, score_of, worker
from tests.support.traces import Tool, TraceBuilder, ask, run_named, say

# Three model calls of 100 + 10 tokens, two tool calls, 0.3 s, and a handoff of 6 tokens.
BUSY = worker(Tool("peek"), Tool("purge"), tokens=(100, 10))
PRICE = '[models."gpt-4o-mini"]\ninput_usd_per_million = 1000\noutput_usd_per_million = 0\n'


def budget(**limits):
    return "[agents.worker.budget]\n" + "".join(f"{k} = {v}\n" for k, v in limits.items())


@pytest.mark.parametrize(
    ("key", "used", "less"),
    [
        ("tokens", 330, 329),
        ("window_tokens", 100, 99),
        ("iterations", 3, 2),
        ("tool_calls", 2, 0),
        ("seconds", 0.3, 0.15),
        ("cost_usd", 0.3, 0.2),
        ("handoff_tokens", 6, 3),
    ],
)
def test_each_limit_breaks_just_past_itself(key, used, less):
    within = score(lead_with(BUSY), PRICE + budget(**{key: used}))
    assert not found(within, "budget-overrun")
    assert score_of(within, "budget").value == 1
    over = score(lead_with(BUSY), PRICE + budget(**{key: less}))
    assert only(over, "budget-overrun").subject == key
    assert score_of(over, "budget").value == pytest.approx(less / used)
    (part,) = score_of(over, "budget").parts
    assert (part.used, part.limit) == (pytest.approx(used), less)


def test_one_finding_names_every_limit_and_the_first_crossing():
    scored = score(lead_with(BUSY), budget(tokens=165, iterations=2, tool_calls=5))
    finding = only(scored, "budget-overrun")
    assert (
        finding.message
        == "worker passed its budget for tokens (330 of 165) and iterations (3 of 2)"
    )
    assert finding.span_id == run_named(scored.session, "worker").model_calls[1].span_id
    assert parts_of(scored, "budget") == {"tokens": 0.5, "iterations": 2 / 3, "tool_calls": 1}
    assert score_of(scored, "budget").value == 0.5


def test_no_budget_is_no_score():
    scored = score(lead_with(BUSY))
    result = score_of(scored, "budget")
    assert (result.value, result.reason, result.unreliable) == (
        None,
        "no budget is declared",
        False,
    )
    assert score_of(scored, "budget", "lead") is None


@pytest.mark.parametrize(("on_span", "in_file"), [(165, 9000), (9000, 165)])
def test_the_stricter_of_span_and_file_holds(on_span, in_file):
    declared = {"handspan.policy": json.dumps({"budget": {"tokens": on_span}})}
    child = worker(*BUSY.steps, tokens=(100, 10), attributes=declared)
    assert score_of(score(lead_with(child), budget(tokens=in_file)), "budget").value == 0.5


def with_usage(*counts, **fields):
    builder = TraceBuilder()
    child = builder.agent("worker", builder.tool("delegate", builder.agent("lead")))
    for tokens in counts:
        builder.chat(child, tokens=tokens, **(fields if tokens is None else {}))
    return builder


def test_missing_usage_is_not_a_pass():
    result = score_of(
        score(with_usage((100, 10), None), budget(tokens=500, iterations=5)), "budget"
    )
    assert (result.value, result.unreliable) == (None, True)
    assert result.reason == "the trace has no token counts for 1 model call"


def test_what_was_recorded_may_already_be_too_much():
    scored = score(with_usage((100, 10), None), budget(tokens=55))
    assert "at least 110 of 55" in only(scored, "budget-overrun").message
    assert score_of(scored, "budget").value == 0.5


def test_a_request_that_failed_used_nothing():
    scored = score(with_usage(None, (100, 10), status_code=2), budget(tokens=110))
    assert score_of(scored, "budget").value == 1


def test_an_agent_whose_calls_were_not_recorded():
    assert score_of(score(with_usage(), budget(iterations=5)), "budget").unreliable


@pytest.mark.parametrize("records_calls", [False, True])
def test_a_shim_agent_with_no_model_calls(records_calls):
    stage = Stage("plain code")
    with stage.lead("lead", "Count.") as lead:
        with lead.agent.delegate(TaskPackage(role="worker", objective="Count.")) as child:
            child.hand_back("Counted.")
        if records_calls:
            lead.answer("Counted.")
    assert score_of(score(stage, budget(tokens=9)), "budget").value == (
        1 if records_calls else None
    )


def test_a_model_with_no_price():
    result = score_of(score(lead_with(worker(model="home-made")), budget(cost_usd=1)), "budget")
    assert result.unreliable and "[models]" in result.reason


TREE = lead_with(worker(name="early"), BUSY, tokens=(100, 10))  # 3 + 1 + 3 model calls


def test_a_shared_limit_counts_the_whole_tree():
    assert not found(score(TREE, "[limits]\nshared_iterations = 7"), "budget-overrun")
    scored = score(TREE, "[limits]\nshared_iterations = 4")
    assert only(scored, "budget-overrun").agent == "worker"
    values = [score_of(scored, "budget", name).value for name in ("early", "worker", "lead")]
    assert values == [1, 4 / 6, 4 / 7]


def transfers(*names):
    builder = TraceBuilder()
    top = builder.span("workflow")
    for name, following in zip(names, [*names[1:], None], strict=True):
        reply = (
            ask(("t", f"transfer_to_{following}", {})) if following else say("assistant", "Done.")
        )
        builder.chat(builder.agent(name, top), [say("user", "Help.")], reply)
    return builder


def test_a_shared_limit_follows_control_back_to_the_lead():
    there_and_back = transfers("lead", "worker", "lead")
    assert not found(score(there_and_back, "[limits]\nshared_iterations = 3"), "budget-overrun")
    assert found(score(there_and_back, "[limits]\nshared_iterations = 2"), "budget-overrun")


def test_depth_is_reported_once_for_a_branch():
    deep = lead_with(worker(worker(worker(name="third"), name="second")))
    assert only(score(deep, "[limits]\nmax_depth = 1"), "depth-exceeded").agent == "second"
    assert not found(score(deep, "[limits]\nmax_depth = 3"), "depth-exceeded")


def test_a_transfer_adds_no_depth():
    assert not found(score(transfers("a", "b", "c"), "[limits]\nmax_depth = 0"), "depth-exceeded")


def test_fanout_counts_those_that_run_at_once():
    children = [worker(Tool("purge"), name=name) for name in "abc"]
    finding = only(score(lead_with(children), "[limits]\nmax_concurrent = 2"), "fanout-exceeded")
    assert (finding.agent, finding.evidence[0].label) == ("lead", "c")
    assert not found(score(lead_with(children), "[limits]\nmax_concurrent = 3"), "fanout-exceeded")
    assert not found(score(lead_with(*children), "[limits]\nmax_concurrent = 1"), "fanout-exceeded")


def test_rounded_clocks_are_no_overlap():
    builder = TraceBuilder()
    lead = builder.agent("lead")
    for start in (0, 995):
        at = builder.spans[lead].start_ns + start * 10**6
        builder.agent("worker", lead, start_ns=at, end_ns=at + 10**9)
    assert not found(score(builder, "[limits]\nmax_concurrent = 1"), "fanout-exceeded")
