import json
import random
from itertools import product

import pytest

from benchmarks.gate_noise import failure_rates
from handspan_collector.errors import HandspanError
from handspan_evals.gate.baseline import baseline_of, read_baseline, to_text
from tests.evals.gate.judging import check_named, judge
from tests.support.rows import Run, lead, summary


def runs(faulty, total=40, **fields):
    return [summary(n, Run(handoff=float(n >= faulty)), **fields) for n in range(total)]


def against(before, now, toml="", **options):
    return judge(toml, now, baseline=baseline_of(before), **options)


def test_a_drop_fails_only_beyond_both_max_drop_and_the_noise():
    assert against(runs(2), runs(28)).exit_status == 1
    assert against(runs(2), runs(28), "gate.max_drop = 0.65").exit_status == 0
    within_noise = against(runs(2), runs(5))
    assert within_noise.exit_status == 0
    assert "cannot tell from noise" in within_noise.notes[0]
    assert against(runs(28), runs(2)).exit_status == 0


def test_the_test_agrees_with_fishers_exact_one():
    # From no faults in 40, four have a one-sided p of 0.058 and five of 0.027.
    assert [against(runs(0), runs(n)).exit_status for n in (4, 5)] == [0, 1]


def test_pairing_finds_a_small_drop_among_cases_that_differ_widely():
    def suite(drop):
        return [summary(n, Run(handoff=0.1 + n / 14 - drop), case=str(n)) for n in range(12)]

    check = check_named(against(suite(0), suite(0.08)), "max_drop handoff")
    assert (check.status, check.value) == ("failed", pytest.approx(0.08, abs=1e-3))


def test_running_a_hard_case_more_often_is_no_drop():
    def suite(hard):
        return runs(0, 20, case="easy") + runs(hard, hard, case="hard")

    assert check_named(against(suite(5), suite(60)), "max_drop handoff").value == 0


def test_many_bad_delegations_in_one_session_are_one_piece_of_evidence():
    def suite(first):
        return [summary(n, *[Run(handoff=1 if n else first)] * 30) for n in range(10)]

    verdict = against(suite(1), suite(0))
    assert (check_named(verdict, "max_drop handoff").value, verdict.exit_status) == (0.1, 0)


def test_one_agents_drop_is_not_hidden_by_anothers_rise():
    def suite(reader, writer):
        return [summary(n, Run(handoff=reader), Run("writer", handoff=writer)) for n in range(10)]

    verdict = against(suite(1, 0.5), suite(0.5, 1))
    assert [c.name for c in verdict.checks if c.status == "failed"] == ["max_drop handoff (reader)"]


def test_a_custom_score_is_compared():
    def suite(value):
        return [summary(n, lead(custom={"correct": value})) for n in range(10)]

    assert check_named(against(suite(1), suite(0.5)), "max_drop correct").status == "failed"


def test_too_few_runs_says_how_many_are_needed():
    verdict = against(runs(0), runs(4, 4), repeats=2)
    assert verdict.exit_status == 2
    assert "10 with this score are needed" in verdict.checks[-1].message
    assert "--repeat 5" in verdict.checks[-1].message
    assert "the baseline has 3" in against(runs(0, 3), runs(0)).checks[-1].message


def test_a_score_that_vanished_cannot_pass():
    before = [summary(n, Run(contract=1)) for n in range(10)]
    assert check_named(against(before, runs(0)), "max_drop contract").status == "unmeasured"


def test_a_rare_agent_is_noted_and_does_not_stop_the_comparison():
    suite = [*runs(0), summary(99, Run("rare"))]
    verdict = against(suite, suite)
    assert verdict.exit_status == 0
    assert "handoff of rare" in verdict.notes[0]


def test_cases_on_one_side_are_left_out_unless_little_else_is_there():
    verdict = against(runs(0), runs(0) + runs(40, case="new"))
    assert verdict.exit_status == 0
    assert "1 case only in these runs" in verdict.notes[0]
    verdict = against(runs(0), runs(40, case="new"))
    assert verdict.exit_status == 1
    assert "without pairing" in verdict.notes[0]


def test_a_baseline_of_other_rule_versions_is_named_and_a_drop_is_not_blamed_on_the_agents():
    same, worse = (against(runs(2, scored_by="old"), runs(n)) for n in (2, 28))
    assert "other rule versions" in same.notes[0]
    assert (same.exit_status, worse.exit_status) == (0, 2)


def test_the_file_is_stable_small_and_free_of_trace_text(tmp_path):
    suite = runs(2, case="a private question")
    others = [
        summary(f"x{n}", Run(handoff=float(n >= 2)), case="a private question") for n in range(40)
    ]
    text = to_text(baseline_of(suite))
    assert text == to_text(baseline_of(random.Random(0).sample(others, 40)))
    assert "private" not in text
    assert len(text) < 400
    for encoding, newline in product(("utf-8", "utf-8-sig", "utf-16"), ("\n", "\r\n")):
        (tmp_path / "b.json").write_text(text, encoding=encoding, newline=newline)
        assert read_baseline(tmp_path / "b.json") == baseline_of(suite)


def test_a_file_of_the_first_format_still_opens(tmp_path):
    scores = {"handoff": {"*": [1.0, 1], "reader": [1.0, 1]}}
    outcome = {"case": "bbfcd4160a1e", "scores": scores, "sessions": 40}
    file = {"handspan_baseline": 1, "scored_by": ["v1"], "outcomes": [outcome]}
    (tmp_path / "b.json").write_text(json.dumps(file))
    assert read_baseline(tmp_path / "b.json") == baseline_of(runs(0))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "cannot read .*--save-baseline"),
        (b"", "not a baseline"),
        (b"\xff\x00\x01", "not a baseline"),
        (b"[" * 100_000, "not a baseline"),
        (b'{"resourceSpans": []}', "not a baseline"),
        (b'{"handspan_baseline": 1, "scored_by": [], "outcomes": [{}]}', "not a baseline"),
        (b'{"handspan_baseline": 2}', "upgrade"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "b.json").write_bytes(content)
    with pytest.raises(HandspanError, match=reason):
        read_baseline(tmp_path / "b.json")


@pytest.mark.slow
def test_unchanged_behaviour_seldom_fails_and_a_large_drop_nearly_always_does():
    assert failure_rates(300, 8, 5, risk=0.1)[0] <= 0.05
    assert failure_rates(50, 8, 5, risk=0.05, drop=0.4)[0] >= 0.9
