import pytest

import handspan
from handspan import Contract, Finding, FindingReport
from tests.shim.support import loads, package


def report(*findings, status="complete", **fields):
    findings = [Finding(each, "seen") if isinstance(each, str) else each for each in findings]
    return FindingReport(status=status, findings=findings, confidence="high", **fields)


def join(risks=(), **reports):
    with handspan.agent("lead", task="Is it safe?") as lead:
        for role, result in reports.items():
            with lead.delegate(package(role, f"Be {role}")) as worker:
                worker.hand_back(result)
        return lead.join(risks=risks)


def test_results_map_to_the_goal_and_risks_to_those_who_cover_them():
    joined = join(
        ["expired tokens", "clock skew", "replay"],
        a=report("A token that has expired is refused", unknowns=["Clock skew", "The logo"]),
        b="No replay is possible.",
    )
    assert joined.goal == "Is it safe?"
    assert [(r.objective, r.status) for r in joined.results] == [
        ("Be a", "complete"),
        ("Be b", "complete"),
    ]
    assert joined.covered == {"expired tokens": ("a",), "replay": ("b",)}
    assert joined.uncovered == ("clock skew",)
    assert [item.text for item in joined.blocking] == ["Clock skew"]
    assert len(joined.unknowns) == 2
    assert not joined.conclusive


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("The timeout is 30 seconds", "The timeout is 45 seconds"),
        ("The cache expires", "The cache doesn't expire"),
        (
            Finding("It is Redis", "a", "Store", "redis"),
            Finding("A file", "b", "the store", "disk"),
        ),
    ],
)
def test_a_majority_does_not_settle_a_conflict(usual, odd):
    joined = join(a=report(usual), b=report(usual), c=report(odd))
    (conflict,) = joined.conflicts
    assert [position.source for position in conflict.positions] == ["a", "b", "c"]
    assert all(position.evidence for position in conflict.positions)
    assert len(joined.findings) == 3
    assert "Conflict on" in str(joined)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("It holds 1,000 rows", "It holds 1000 rows"),
        ("The read timeout is 3", "The write timeout is 4"),
        ("Shard 1 has 40 rows", "Shard 2 has 75 rows"),
        ("Test 4 fails", "Test 9 fails"),
        ("Version 1.2.3 is affected", "Version 1.2.4 is not affected"),
    ],
)
def test_claims_about_different_things_are_no_conflict(first, second):
    assert join(a=report(first), b=report(second)).conclusive


def test_failed_partial_and_running_children_keep_a_join_open():
    with handspan.agent("lead") as lead:
        with pytest.raises(OSError), lead.delegate(package("a", contract=Contract(cover=["disk"]))):
            raise OSError("disk gone")
        with lead.delegate(package("b")) as worker:
            worker.hand_back(report(status="partial", unknowns=["Who wrote it"]))
        with lead.delegate(package("c")) as slow:
            first = lead.join()
            slow.hand_back("Done")
        second = lead.join()
    assert [(i.source, i.text) for i in first.blocking] == [
        ("a", "OSError: disk gone"),
        ("b", "Who wrote it"),
    ]
    assert (first.uncovered, first.pending) == (("disk",), ("c",))
    assert ([result.role for result in second.results], second.conclusive) == (["c"], True)


def test_workers_write_their_own_versions_and_the_decision_is_recorded(recorded):
    with handspan.agent("lead") as lead:
        for id, values in {"x": ["draft", "ship"], "y": ["hold"]}.items():
            with lead.delegate(package(id=id)) as worker:
                for value in values:
                    worker.state["plan"] = value
                worker.hand_back("Done")
            assert worker.state.history("plan") == tuple(values)
        lead.join().decide("hold", reason="It is safer")
    assert dict(lead.state) == {}
    writes = recorded.events("handspan.state.write")
    assert [event.attributes["handspan.state.version"] for event in writes] == [1, 2, 1]
    (conflict,) = loads(recorded.events("handspan.join")[0].attributes["handspan.join.result"])[
        "conflicts"
    ]
    assert [(p["source"], p["text"]) for p in conflict["positions"]] == [
        ("worker x", "ship"),
        ("worker y", "hold"),
    ]
    assert recorded.events("handspan.decision")[0].attributes["handspan.decision.text"] == "hold"


def test_what_one_worker_owns_no_other_may_write():
    with (
        handspan.agent("lead", enforce=True) as lead,
        lead.delegate(package("a", owns=["plan"])) as a,
    ):
        a.state["plan"] = 1
        with pytest.raises(handspan.ForbiddenError, match="may not write notes: it owns plan"):
            a.state["notes"] = 1
        with (
            lead.delegate(package("b")) as b,
            pytest.raises(handspan.ForbiddenError, match="a owns it"),
        ):
            b.state["plan"] = 2
        with (
            pytest.raises(handspan.ForbiddenError, match=r"cannot own p\* while a does"),
            lead.delegate(package("c", owns=["p*"])),
        ):
            pass
    assert (dict(a.state), dict(b.state)) == ({"plan": 1}, {})
