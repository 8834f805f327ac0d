"""The stored tree and tokens equal what the scripted model served."""

import time
from collections import Counter

import pytest

from interop import scenario
from interop.frameworks import SETUPS, python_with


def stored_tokens(rows):
    tokens = Counter()
    for row in rows:
        tokens[row["agent"]] += (row["input_tokens"] or 0) + (row["output_tokens"] or 0)
    return +tokens


def served_tokens(served):
    tokens = Counter()
    for call in served:
        tokens[scenario.role_of(call.request)] += call.input_tokens + call.output_tokens
    return tokens


def errors(scored):
    return [f.rule for f in scored.findings if f.severity == "error"]


def pytest_generate_tests(metafunc):
    if "framework" in metafunc.fixturenames:
        everything = metafunc.config.getoption("--all-frameworks")
        metafunc.parametrize("framework", [s for s in SETUPS if s.in_ci or everything], ids=str)


def test_nested_delegation(framework, run_program, stored):
    python, script = python_with(framework.environment), scenario.nested_script()

    served = run_program(
        python, framework.program, script, *framework.arguments, **framework.variables
    )

    (scored,), rows = stored()
    scenario.assert_equals_served(scored.session, served)
    assert Counter(row["depth"] for row in rows) == {0: 1, 1: 2, 2: 2}
    assert stored_tokens(rows) == served_tokens(served)
    lost = sum(d.delivery == "undelivered" for d in scored.session.delegations)
    assert lost == (framework.environment == "smolagents")
    assert errors(scored) == ["undelivered-handoff"] * lost


@pytest.mark.parametrize("instrumentor", ["openinference", "openllmetry"])
def test_state_graph(instrumentor, run_program, stored):
    python = python_with("langchain")

    served = run_program(python, "with_langgraph.py", scenario.graph_script, instrumentor)

    (scored,), rows = stored()
    session, answers = scored.session, scenario.GRAPH_ANSWERS
    assert (session.id, len(session.trace_ids)) == ("friday", 2)
    assert Counter((run.path, run.output) for run in session.runs if run.parent_id) == Counter(
        [(f"release/{name}", answer) for name, answer in answers.items()]
        + [("release/reader", answer) for answer in scenario.TOPICS.values()]
    )
    assert {run.task for run in session.runs if run.name == "reader"} == set(scenario.TOPICS)
    assert {delegation.kind for delegation in session.delegations} == {"state"}
    paused, resumed = (run for run in session.runs if run.parent_id is None)
    assert (paused.status_reason, resumed.status) == ("paused by an interrupt", "completed")
    assert session.answer == answers["writer"]
    assert stored_tokens(rows) == served_tokens(served)
    assert errors(scored) == []


def test_a_program_that_knows_nothing_of_handspan_appears_scored(run_program, collector):
    """It has only OTEL_EXPORTER_OTLP_ENDPOINT, and Handspan is not in its environment."""
    run_program(python_with("pydantic-ai"), "with_pydantic_ai.py", scenario.nested_script())
    ended = time.monotonic()

    collector.wait_until_scored()
    print(f"scored {time.monotonic() - ended:.1f} s after the program ended")
    with collector.store() as store:
        (row,) = store.sql("SELECT task, delegations, handoff FROM sessions").to_pylist()
    assert (row["task"], row["delegations"]) == (scenario.LEAD.brief, 4)
    assert row["handoff"] is not None
