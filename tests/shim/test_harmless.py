"""The shim never raises into, blocks or changes the program that it records."""

import gc
import weakref

import pytest

import handspan
from handspan._recording.capture import MemorySink
from tests.shim.support import call_model, package


class Hostile:
    def __repr__(self):
        raise RuntimeError

    def __eq__(self, other):
        raise RuntimeError


def cycle():
    loop = []
    loop.append(loop)
    return {"role": "user", "content": loop}


ODD = [
    None,
    Hostile(),
    cycle(),
    b"\xff",
    "lone \ud800",
    10**30,
    float("nan"),
    {1: {2}},
    {"role": 3, "content": [None, {"type": "image"}], "tool_calls": [4]},
    {"role": "user", "parts": [1]},
    {"role": "user", "content": Hostile()},
]


@pytest.mark.parametrize("value", ODD, ids=range(len(ODD)))
def test_any_value_can_be_recorded(value, recorded):
    budget = handspan.Budget(tokens=10**6)
    with (
        handspan.agent("lead", task=value, budget=budget) as lead,
        lead.delegate(package()) as worker,
    ):
        for _ in range(2):
            with lead.model_call("m", [value], system=value, tools=[value]) as call:
                assert call.record(value) is value
        with worker.tool_call("t", value) as call:
            assert call.record(value) is value
        assert len(lead.trim([value] * 3, max_tokens=10**6)) == 3
        worker.state["key"] = value
        worker.hand_back(value)
    assert len(recorded.spans()) == 6
    assert all("gen_ai.input.messages" in span.attributes for span in recorded.spans("chat"))


def test_an_iterator_is_not_consumed(recorded):
    messages = iter([{"role": "user", "content": "Hi"}])
    with (
        handspan.agent("lead") as lead,
        lead.model_call("m", messages),
        lead.tool_call("t", messages),
    ):
        assert len(list(messages)) == 1


def test_a_fault_of_the_shims_is_logged_once_and_not_raised(recorded, monkeypatch, caplog):
    def work():
        with handspan.agent("lead") as lead:
            with lead.delegate(package()) as worker, worker.tool_call("t"):
                call_model(worker)
                worker.hand_back("Done")
            return lead.join().results[0].handoff.text

    monkeypatch.delenv("HANDSPAN_STRICT")
    monkeypatch.setattr(MemorySink, "put", lambda *_: 1 / 0)
    assert work() == "Done"
    logged = len(caplog.records)
    assert work() == "Done"
    assert len(caplog.records) == logged > 0


def test_a_broken_recorder_does_not_switch_enforcement_off(recorded, monkeypatch):
    monkeypatch.delenv("HANDSPAN_STRICT")
    monkeypatch.setattr(MemorySink, "put", lambda *_: 1 / 0)
    with handspan.agent("lead", tools=["grep"], enforce=True) as lead:
        with pytest.raises(handspan.ForbiddenError):
            lead.delegate(package(tools=["rm"]))
        with lead.delegate(package()) as worker, pytest.raises(handspan.ForbiddenError):
            worker.tool_call("rm").__enter__()


def test_a_long_lived_lead_does_not_keep_the_children_that_it_has_joined():
    with handspan.agent("lead") as lead:
        with lead.delegate(package()) as worker:
            call_model(worker)
        gone = weakref.ref(worker)
        del worker
        lead.join()
        gc.collect()
        assert gone() is None


def test_importing_it_loads_nothing_heavy(programs):
    programs.run("""
        import sys
        import handspan.policy, handspan.contracts, handspan.lifecycle
        assert not {"opentelemetry", "jsonschema"} & set(sys.modules)
        for name in handspan.__all__:
            getattr(handspan, name)
        with handspan.agent("lead"):
            pass
        assert not {"opentelemetry.sdk", "jsonschema", "requests"} & set(sys.modules)
        handspan.configure(file="trace.jsonl")
        assert not {"duckdb", "pandas", "streamlit", "handspan_collector"} & set(sys.modules)
    """)
