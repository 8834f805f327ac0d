"""Two versions are compared by the review's test."""

from dataclasses import replace

import pytest

from handspan_collector.model.rows import Selection
from handspan_evals.views.compare_versions import compare_versions
from handspan_evals.views.noise import Noise
from tests.support.rows import Run, save, summary


def version(name, sessions, faulty, agent="reader", runs=1, **fields):
    def runs_of(n):
        bad = n < faulty
        return [Run(agent, handoff=float(not bad), rules=["tool-loop"] * bad)] * runs

    return [
        summary((name, agent, n), *runs_of(n), version=name, warnings=int(n < faulty), **fields)
        for n in range(sessions)
    ]


def compared(store, *versions):
    save(store, [session for sessions in versions for session in sessions])
    return compare_versions(store, Selection(), "2", "1")


@pytest.mark.parametrize(
    ("sessions", "before", "now", "runs", "noise"),
    [
        (60, 3, 30, 1, Noise.BEYOND),
        (60, 30, 3, 1, Noise.BEYOND),
        (60, 10, 15, 1, Noise.WITHIN),
        (3, 0, 3, 1, Noise.TOO_FEW),
        (12, 2, 5, 30, Noise.WITHIN),  # the runs of one session are not 30 pieces of evidence
    ],
)
def test_each_change_is_set_against_noise(store, sessions, before, now, runs, noise):
    result = compared(
        store, version("1", sessions, before, runs=runs), version("2", sessions, now, runs=runs)
    )
    reader = result.agents.set_index("agent_path").loc["lead/reader"]
    verdicts = [reader["handoff_noise"], reader["faulty_share_noise"], result.faulty_noise]
    assert [*verdicts, *result.rules["noise"], *result.tasks["noise"]] == [noise] * 5
    assert reader["tokens_noise"] != Noise.BEYOND
    assert reader["contract_noise"] == Noise.TOO_FEW


def test_a_real_change_is_listed_before_a_larger_swing_over_one_run(store):
    rare = [version(name, 1, int(name == "2"), "rare", case="rare") for name in "12"]
    result = compared(store, version("1", 60, 3), version("2", 60, 30), *rare)
    assert list(result.rules["agent_path"]) == ["lead/reader", "lead/rare"]
    assert list(result.tasks["case_id"]) == ["case", "rare"]


def test_versions_with_no_finding_and_no_task_or_agent_in_common(store):
    result = compared(store, version("1", 12, 0, "old", case="a"), version("2", 12, 0, case="b"))
    assert (len(result.rules), len(result.tasks), result.faulty_noise) == (0, 0, Noise.WITHIN)
    assert set(result.agents["handoff_noise"]) == {Noise.TOO_FEW}


def test_versions_whose_sessions_have_no_agent_and_no_task(store):
    bare = [
        replace(summary(name, version=name, case=None), agent_runs=[], scores=[]) for name in "12"
    ]
    result = compared(store, bare)
    assert (len(result.agents), len(result.tasks), result.faulty_noise) == (0, 0, Noise.TOO_FEW)
