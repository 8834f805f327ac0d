"""Signs, their weights, and the fit that derives them."""

import json
import random

import pytest

from benchmarks.accuracy import fit
from handspan_evals.evidence.weighing import Signs, borne_out

RULE = "dropped-finding"
WEIGHTS = json.loads(fit.WEIGHTS.read_text(encoding="utf-8"))


def test_a_margin_is_the_signs_in_favour_less_those_against_and_the_bar():
    weights = WEIGHTS[RULE]
    signs = Signs(RULE, {"binding": True, "a long phrase": 0.5}) | Signs(RULE, {}, {"a heading": 1})
    expected = weights["binding"] + weights["a long phrase"] / 2 - weights["a heading"]
    assert signs.margin == pytest.approx(expected - weights["bar"])


def test_only_suspects_past_the_bar_are_borne_out_and_the_surest_comes_first():
    strengths = {"sure": 20, "none": 0, "surest": 40}
    suspects = {name: Signs(RULE, {"binding": n}) for name, n in strengths.items()}
    assert borne_out(suspects) == ["surest", "sure"]


@pytest.mark.parametrize("rule", fit.RULES)
def test_no_sign_counts_for_the_other_side_and_none_makes_no_finding(rule):
    assert min(WEIGHTS[rule].values()) >= 0
    assert Signs(rule).margin < 0


def test_the_fit_finds_the_telling_sign_though_no_label_names_the_candidate():
    rng = random.Random(0)

    def candidate(*, tells=False, excused=False):
        return Signs(RULE, {"tells": tells, "chance": rng.random() < 0.5}, {"excused": excused})

    examples = []
    for number in range(300):
        own = [candidate(tells=True), candidate(tells=True, excused=True), candidate()][number % 3]
        examples.append(fit.Example(str(number), [candidate(), own], number % 3 == 0, False))
    table = fit.Table(examples)

    weights = table.weights()

    assert weights["tells"] > weights["bar"] > weights["tells"] - weights["excused"]
    assert weights["chance"] < 0.5
    assert ((table.left_out_margins() > 0) == table.labels).all()
