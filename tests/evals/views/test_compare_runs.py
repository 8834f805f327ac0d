from dataclasses import replace

import pytest

from handspan_evals.reading import score_batch
from handspan_evals.settings import Settings
from handspan_evals.views.compare_runs import Match, compare_runs
from handspan_evals.views.handoffs import cut_range, reached_answer
from tests.support.traces import Agent, Tool, session_of, trace

BRIEF = "Please find the price of the 3 cheapest flights to Oslo in early May."
SEARCH = Tool("search", {"to": "OSL", "n": 3}, "From 80 EUR, as of 2026-03-02T09:00:00Z")
FINDER = Agent("finder", BRIEF, "From 80 EUR.", [SEARCH])


def first_divergence(ours, theirs=(FINDER,)):
    a, b = (session_of(Agent("lead", steps=list(steps))) for steps in (ours, theirs))
    first = compare_runs(a, b).first
    return first and (first[0].path, (first[1].a or first[1].b).name, first[1].match)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"task": "Find the price of the 3 cheapest flights to Oslo in early May, please."},
        {"steps": [replace(SEARCH, arguments={"n": 3, "to": "OSL"})]},
        {"steps": [replace(SEARCH, result="From 80 EUR, as of 2026-03-09T10:30:00Z")]},
    ],
    ids=["equal", "wording", "order of arguments", "timestamp"],
)
def test_chance_differences_are_no_divergence(changes):
    assert first_divergence([replace(FINDER, **changes)]) is None


@pytest.mark.parametrize(
    ("changes", "place", "match"),
    [
        ({"task": BRIEF.replace("3", "5")}, "brief", Match.DIFFERENT),
        ({"task": BRIEF.replace("in early", "not in early")}, "brief", Match.DIFFERENT),
        ({"task": BRIEF.replace("Oslo", "Rome")}, "brief", Match.DIFFERENT),
        ({"system": "Be quick."}, "system prompt", Match.DIFFERENT),
        ({"model": "gpt-4o"}, "model", Match.DIFFERENT),
        ({"steps": [replace(SEARCH, failed=True)], "output": "No."}, "search", Match.DIFFERENT),
        ({"steps": [replace(SEARCH, arguments={"to": "BGO"})]}, "search", Match.DIFFERENT),
        ({"steps": []}, "search", Match.ONLY_B),
        ({"steps": [Tool("log_in"), SEARCH]}, "log_in", Match.ONLY_A),
        ({"received": "From"}, "received", Match.ONLY_A),
    ],
)
def test_the_earliest_real_difference_comes_first(changes, place, match):
    assert first_divergence([replace(FINDER, **changes)]) == ("lead/finder", place, match)


def test_an_agent_that_did_not_run_is_a_divergence():
    assert first_divergence([]) == ("lead/finder", "brief", Match.ONLY_B)


def test_runs_of_one_path_pair_up_by_brief_whatever_their_order():
    other = replace(FINDER, task="Find a hotel.", output="None is free.")
    assert first_divergence([[other, FINDER]], [[FINDER, other]]) is None


HANDOFF = "The lease runs five years. It has a break clause. The deposit is never returned."


@pytest.mark.parametrize(
    ("received", "lost"),
    [
        (HANDOFF, None),
        ("The lease runs five years. It has a", " break clause. The deposit is never returned."),
        ("The lease runs five years.[…]The deposit is never returned.", " It has a break clause. "),
        ("", HANDOFF),
    ],
)
def test_what_was_cut_on_the_way_up(received, lost):
    child = Agent("reader", output=HANDOFF, received=received)
    (scored,) = score_batch(trace(Agent("lead", steps=[child])), Settings())
    cut = cut_range(scored, scored.session.delegations[0])
    assert (cut and HANDOFF[slice(*cut)]) == lost


def test_a_number_inside_another_did_not_reach_the_answer():
    session = session_of(Agent("lead", output="It took 135 ms, or 2.5 tries."))
    assert [reached_answer(session, text) for text in ("135 ms", "35 ms", "2")] == [
        True,
        False,
        False,
    ]
