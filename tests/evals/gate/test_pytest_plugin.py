import json
import subprocess
import sys
from pathlib import Path

import pytest

import handspan
from handspan_collector.errors import HandspanError
from handspan_evals.gate.baseline import case_key
from tests.support import commands
from tests.support.server import clean_environment


def check_backup(report):
    with handspan.agent("lead", task="Is the backup fresh?") as lead:
        package = handspan.TaskPackage(role="checker", objective="Find the newest backup")
        with lead.delegate(package) as checker:
            with checker.tool_call("list_backups", {}) as call:
                call.fail("timed out")
            checker.hand_back(report)
        lead.hand_back("See the report.")


def test_a_sound_session_passes_and_has_the_tests_id_as_its_case(handspan_sessions, request):
    check_backup("I could not check the backups: list_backups timed out.")
    handspan_sessions.assert_passes(min={"handoff": 0.9})
    handspan_sessions.assert_no_findings("hidden-failure")
    assert [scored.session.case for scored in handspan_sessions.sessions] == [request.node.nodeid]
    with pytest.raises(AssertionError, match="no hidden-failure finding; found"):
        handspan_sessions.assert_finding("hidden-failure")


def test_a_failure_message_holds_the_finding_and_its_evidence(handspan_sessions):
    check_backup("All checks passed.")
    for assertion in (handspan_sessions.assert_passes, handspan_sessions.assert_no_findings):
        with pytest.raises(AssertionError, match=r"(?s)error\[hidden-failure\].*timed out.*help:"):
            assertion()
    assert handspan_sessions.assert_finding("hidden-failure", agent="checker").evidence
    handspan_sessions.use_settings('[[waivers]]\nrule = "hidden-failure"\nreason = "known"')
    handspan_sessions.assert_passes()


def test_no_assertion_passes_on_nothing_or_on_a_mistyped_rule(handspan_sessions):
    with pytest.raises(AssertionError, match="no session"):
        handspan_sessions.assert_no_findings()
    with pytest.raises(HandspanError, match="did you mean hidden-failure"):
        handspan_sessions.assert_no_findings("hiden-failure")


def test_the_examples_in_the_docs(handspan_sessions, tmp_path, monkeypatch):
    def example(page, **names):
        text = (Path(__file__).parents[3] / "docs" / page).read_text(encoding="utf-8")
        exec(text.partition("```python\n")[2].partition("```")[0], names)
        return names

    example("gate.md")["test_the_checker_owns_up_to_a_timeout"](handspan_sessions)
    monkeypatch.chdir(tmp_path)
    Path("pinned.jsonl").write_text('{"session_id": "a", "task": "All checks passed."}\n')
    names = example("review.md", run_my_agents=check_backup)
    with pytest.raises(AssertionError, match="hidden-failure"):
        names["test_a_pinned_task"](names["PINNED"][0], handspan_sessions)


def test_it_costs_nothing_when_unused(tmp_path):
    (tmp_path / "test_idle.py").write_text(
        "import sys\n"
        "def test_idle():\n"
        "    ours = sorted(m for m in sys.modules if m.startswith(('handspan', 'opentelemetry')))\n"
        "    assert ours == ['handspan_evals', 'handspan_evals.pytest_plugin']\n"
    )
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(
        command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


SUITE = """
import handspan
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

def work(**options):
    with handspan.agent("lead", task="Greet", **options) as lead:
        with lead.delegate(handspan.TaskPackage(role="greeter", objective="Greet")) as greeter:
            greeter.hand_back("Hello there.")

def test_shim():
    work()

def test_declared():
    work(case="declared")

def test_fixture(handspan_sessions):
    work()
    handspan_sessions.assert_passes()

def test_own_provider():
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    def agent(name):
        named = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        return provider.get_tracer("app").start_as_current_span(name, attributes=named)
    with agent("lead"), agent("greeter"):
        pass
"""


@pytest.mark.slow
def test_under_the_gate_every_session_is_judged_and_paired_by_node_id(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    (tmp_path / "handspan.toml").write_text("agents.greeter.budget.seconds = 600")
    command = ["--", sys.executable, "-m", "pytest", "-q"]
    commands.handspan("gate", "--save-baseline", "b.json", *command, cwd=tmp_path)
    tests = (f"test_suite.py::test_{name}" for name in ("shim", "fixture", "own_provider"))
    outcomes = json.loads((tmp_path / "b.json").read_text())["outcomes"]
    assert {o["case"]: o["sessions"] for o in outcomes} == {
        case_key(case): 1 for case in ("declared", *tests)
    }
