import json
import shutil
import subprocess
import sys

import pytest

from handspan.lifecycle import states_at
from handspan_collector.store import connect
from handspan_evals.reading import open_session
from interop import hermes_offline as scripted
from interop.environments import ROOT, environment
from tests.support.requirements import require

ISOLATED = ["unshare", "--map-root-user", "--net"]


@pytest.fixture(scope="module", params=["inline", "background"])
def outcome(request, tmp_path_factory):
    isolates = shutil.which("unshare") and not subprocess.run([*ISOLATED, "true"]).returncode
    require(isolates, "Hermes runs only in a network namespace, and `unshare -rn` makes none here")
    python = environment("hermes", "hermes-agent>=0.19", "-e", ROOT / "runtime_shim")
    folder = tmp_path_factory.mktemp(request.param)
    command = [sys.executable, "-m", "interop.hermes_offline", python, request.param, folder]
    subprocess.run([*ISOLATED, *command], cwd=ROOT, check=True, timeout=400)
    served = json.loads((folder / "served.json").read_text())
    with connect(served["db"]) as store:
        (row,) = store.sql("SELECT DISTINCT session_id FROM agent_runs").to_pylist()
        return request.param, open_session(store, row["session_id"]), served["calls"]


def child(scored, name):
    (run,) = (run for run in scored.session.runs if run.task == scripted.GOALS[name])
    rules = {finding.rule for finding in scored.findings if finding.agent_id == run.id}
    return run, scored.session.delegation_by_child[run.id], rules - {"missing-contract"}


def test_a_child_that_ran_out_of_iterations_is_unfinished_whatever_hermes_says(outcome):
    run, delegation, rules = child(outcome[1], "endless")
    assert delegation.reported_status == "completed"
    assert (run.status, run.status_reason) == ("cut-off", "it used all 3 of its iterations")
    assert run.policy.budget.iterations == scripted.MAX_ITERATIONS
    assert delegation.produced == scripted.FORCED_SUMMARY
    assert "unfinished-run" in rules


def test_a_child_that_finished_is_delivered_and_has_no_fault(outcome):
    mode, scored, _ = outcome
    run, delegation, rules = child(scored, "quick")
    assert (run.status, [call.name for call in run.tool_calls]) == ("completed", ["read_file"])
    assert delegation.kind == {"inline": "call", "background": "background"}[mode]
    assert (delegation.produced, delegation.delivery) == (scripted.QUICK_SUMMARY, "delivered")
    assert delegation.context == run.policy.context == "summary"
    assert rules <= {"irrelevant-context"}


def test_a_summary_is_recorded_before_and_after_trimming(outcome):
    _, delegation, rules = child(outcome[1], "wordy")
    assert delegation.produced == scripted.LONG_SUMMARY
    assert len(delegation.received) < 0.8 * len(scripted.LONG_SUMMARY)
    assert "truncated-handoff" in rules


def test_tokens_are_those_served_but_for_the_forced_summary_which_fires_no_hook(outcome):
    _, scored, served = outcome
    forced = [call for call in served if call["goal"] == scripted.GOALS["endless"]][-1]
    expected = sorted(call["tokens"] for call in served if call is not forced)
    calls = [call for run in scored.session.runs for call in run.model_calls]
    assert sorted([c.usage.input_tokens, c.usage.output_tokens] for c in calls) == expected


def test_every_delegation_goes_through_its_lifecycle(outcome):
    states = states_at(outcome[1].session.events).values()
    assert sorted(state.outcome for state in states) == ["completed", "completed", "cut-off"]
    assert {(state.stage, state.faults) for state in states} == {("joined", ())}
