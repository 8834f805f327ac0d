import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.review import session
from handspan_collector.model.rows import Selection
from handspan_collector.store import own
from handspan_evals.gate.formats import to_json
from handspan_evals.gate.stored import read_summaries
from handspan_evals.review.exports import render
from tests.evals.gate.judging import judge
from tests.evals.review.weeks import WEEK, group, reviewed, week
from tests.support.requirements import require_module
from tests.support.rows import MONDAY, Run, lead, summary
from tests.support.traces import Agent, trace


def test_figures_against_hand_worked_answers(store):
    runs = [
        Run(handoff=1, contract=1, tokens=1100, budget_use=0.9, rules=["tool-loop"]),
        Run(handoff=0.5, tokens=300, cost=None, budget_use=0.5, seconds=4),
        Run(handoff=None, tokens=None, custom={"tone": 0.25}),
    ]
    result = reviewed(store, week(0, 3, lambda n: [lead(budget=0.1), runs[n]]))
    values = {key: figure.now.value for key, figure in group(result, "reader").figures.items()}
    assert values == pytest.approx(
        {
            "score:handoff": 0.75,
            "score:contract": 1,
            "score:tone": 0.25,
            "unscored:handoff": 1 / 3,
            "unscored:budget": 1,
            "unscored:contract": 2 / 3,
            "no_contract": 2 / 3,
            "rule:tool-loop": 1 / 3,
            "tokens": 700,
            "cost_usd": 0.01,
            "seconds": 8 / 3,
            "budget_use": 0.7,
            "near_budget": 0.5,
            "kept_out": 1200 / 1400,
        },
        abs=1e-6,
    )
    assert group(result, "lead").figure("score:budget").now.value == 0.1
    assert result.overall.figure("score:budget").now.value is None
    assert result.overall.figure("tokens").now.total == 4400
    assert "too few runs" in render(result, "markdown")


@pytest.mark.parametrize("delegations", [1, 5])
def test_an_interval_is_agresti_and_coulls_over_sessions_not_delegations(store, delegations):
    result = reviewed(store, week(0, 40, lambda n: [Run(handoff=float(n >= 4))] * delegations))
    score = result.overall.figure("score:handoff").now
    # 36 of 40: the centre is 37.92 / 43.84, and the margin 1.96 × √(0.865 × 0.135 / 43.84).
    assert (score.value, score.low, score.high) == pytest.approx((0.9, 0.7638, 0.9661), abs=1e-4)
    assert (score.count, score.sessions) == (40 * delegations, 40)


def test_an_interval_of_an_amount_is_students(store):
    result = reviewed(store, week(0, 10, lambda n: [lead(seconds=n)]))
    seconds = result.overall.figure("seconds").now
    assert seconds.high - seconds.value == pytest.approx(2.262 * 0.9574, rel=0.005)


def test_a_session_belongs_to_the_day_of_the_chosen_zone(store):
    sunday_night = [summary("late", Run(), at=MONDAY - timedelta(minutes=30))]
    assert reviewed(store, sunday_night).overall.sessions == 0
    result = reviewed(store, period=replace(WEEK, timezone="Europe/Berlin"))
    assert [day.date for day in result.days if day.sessions] == [WEEK.first]


def test_projects_are_kept_apart_and_can_be_selected(store):
    weeks = [week(0, n, lambda _: [Run()], project=name) for n, name in ((1, "a"), (2, "b"))]
    assert group(reviewed(store, *weeks), service="b/shop").sessions == 2
    assert reviewed(store, selection=Selection(project="a")).overall.sessions == 1


def test_an_empty_or_partial_week_says_so(store):
    empty = reviewed(store)
    assert empty.summary == "No session began in this period."
    assert all(empty.summary in render(empty, format) for format in ("html", "markdown", "json"))

    first = reviewed(store, week(0, 20, lambda _: [Run()], [1, 2]), now=MONDAY + timedelta(3.5))
    assert "nothing to compare with" in first.summary
    assert first.notices == (
        "This period is partial: today is day 4 of 7.",
        "Only 2 of 3 full days in this period had sessions.",
    )
    assert "Too few sessions" in reviewed(store, week(1, 9, lambda _: [Run(handoff=0)])).summary


def test_a_backlog_of_scoring_is_named(store):
    store.write(trace(Agent("lead")))
    assert reviewed(store).notices == ("Not yet scored, and perhaps missing here: 1 trace.",)


class Shuffled:
    def __init__(self, store):
        self._store = store

    def __getattr__(self, name):
        return getattr(self._store, name)

    def table(self, *arguments, **options):
        table = self._store.table(*arguments, **options)
        return table.take(np.random.default_rng(0).permutation(len(table)))


def test_the_order_of_rows_changes_nothing(store):
    generator = random.Random(1)
    sessions = [
        session(generator, n, MONDAY + timedelta(n % 14 - 7), risk=0.5 if n % 14 > 8 else 0.03)
        for n in range(600)
    ]
    result = reviewed(store, sessions)
    assert result.changes
    assert render(reviewed(Shuffled(store)), "json") == render(result, "json")


def test_endless_agent_names_are_cut_with_a_notice(store):
    result = reviewed(store, week(0, 210, lambda n: [Run(f"worker-{n}", rules=["tool-loop"])]))
    assert len(result.groups) == 201
    assert result.overall.delegations == 210
    assert "11 more count only in totals" in result.notices[-1]


@pytest.mark.slow
def test_clickhouse_gives_the_same_review_and_verdict(store, tmp_path):
    require_module("chdb", "chdb")
    generator = random.Random(2)
    days = (n % 14 - 7 for n in range(400))
    sessions = [
        session(generator, n, MONDAY + timedelta(day), risk=0.5 if day > 1 else 0.03)
        for n, day in enumerate(days)
    ]

    def outputs(store):
        result = reviewed(store, sessions)
        verdict = judge("gate.min.handoff = 0.9", read_summaries(store, Selection()))
        return render(result, "json"), to_json(verdict)

    with own(f"chdb://{tmp_path}/chdb") as owner:
        assert outputs(owner.store) == outputs(store)
