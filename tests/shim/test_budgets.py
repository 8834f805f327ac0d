import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import handspan
from handspan import Budget, Limits
from tests.shim.support import call_model, package


@pytest.mark.parametrize(
    ("budget", "subject"),
    [
        (Budget(iterations=2), "iterations"),
        (Budget(tokens=30), "tokens"),
        (Budget(cost_usd=0.2), "cost_usd"),
    ],
)
def test_the_call_past_a_limit_is_refused_before_it_is_made(budget, subject, recorded):
    with handspan.agent("lead", budget=budget, enforce=True) as lead:
        call_model(lead, cost_usd=0.1)
        call_model(lead, cost_usd=0.1)
        with lead.tool_call("grep"):  # using exactly the limit is within it
            pass
        with pytest.raises(handspan.BudgetError) as raised, lead.model_call("m", "Go"):
            pytest.fail("the request was made")
    assert raised.value.subject == subject
    assert (lead.spent.iterations, lead.spent.tokens) == (2, 30)
    assert len(recorded.spans("chat")) == 2
    assert lead.status == "cut-off"


def test_a_window_over_its_limit_is_refused():
    with handspan.agent("lead", budget=Budget(window_tokens=50), enforce=True) as lead:
        call_model(lead, messages="word " * 30)
        with pytest.raises(handspan.BudgetError, match="over window_tokens = 50"):
            call_model(lead, messages="word " * 50)


def test_delegations_count_as_tool_calls():
    with handspan.agent("lead", budget=Budget(tool_calls=2), enforce=True) as lead:
        with lead.tool_call("grep"), lead.delegate(package()):
            pass
        with pytest.raises(handspan.BudgetError, match="has used 2 of tool_calls = 2"):
            lead.delegate(package())


def test_time_runs_from_the_start_of_the_run():
    with handspan.agent("lead", budget=Budget(seconds=0.001), enforce=True) as lead:
        time.sleep(0.002)
        with pytest.raises(handspan.BudgetError, match="seconds"):
            call_model(lead)


def test_a_call_without_usage_is_charged_an_estimate_and_a_failed_one_nothing(recorded):
    with handspan.agent("lead", budget=Budget(tokens=999)) as lead:
        with lead.model_call("m", "x" * 400) as call:
            call.record("y" * 40)
        with pytest.raises(ConnectionError), lead.model_call("m", "x" * 400):
            raise ConnectionError
    assert (lead.spent.tokens, lead.spent.iterations) == (114, 2)
    assert all("gen_ai.usage.input_tokens" not in span.attributes for span in recorded.spans())


def test_a_cost_comes_from_the_price_list_when_the_response_has_none(caplog):
    with handspan.agent("lead", budget=Budget(cost_usd=5)) as lead:
        with lead.model_call("gpt-4o-mini", "Go") as call:
            call.record("Done", input_tokens=1_000_000, output_tokens=0)
        call_model(lead)
    assert lead.spent.cost_usd == pytest.approx(0.15)
    assert "m has no known price" in caplog.text


def test_two_dozen_children_share_one_budget_exactly(recorded):
    def work(number):
        with lead.delegate(package(f"worker{number}")) as worker:
            try:
                while True:
                    call_model(worker)
            except handspan.BudgetError as error:
                assert error.subject == "shared_iterations"
            return worker.spent.iterations

    with (
        handspan.agent("lead", limits=Limits(shared_iterations=200), enforce=True) as lead,
        ThreadPoolExecutor(24) as pool,
    ):
        assert sum(pool.map(work, range(24))) == 200
    assert len(recorded.spans("chat")) == 200
    assert lead.spent.iterations == 0


def test_a_call_in_flight_holds_its_share_of_the_tokens():
    with (
        handspan.agent("lead", limits=Limits(shared_tokens=150), enforce=True) as lead,
        lead.delegate(package("first")) as first,
        lead.delegate(package("second")) as second,
        first.model_call("m", "x" * 400),
        pytest.raises(handspan.BudgetError, match="the tree of lead has used 104"),
    ):
        call_model(second, messages="x" * 400)
