import random

import pytest

import handspan
from handspan import Budget, Limits, ToolPolicy
from handspan.lifecycle import states_at
from tests.shim.support import call_model, loads, package


def test_a_delegation_is_a_tool_call_with_an_agent_below_it(recorded):
    task = package(
        "explorer", "Find it", id="t1", tools=["grep"], budget=Budget(tokens=99), owns=[]
    )
    with handspan.agent("lead", task="Why?", session="s1", case="c", tools=["grep", "rm"]) as lead:
        with lead.delegate(task, call_id="call_1") as explorer:
            call_model(explorer, messages=explorer.messages)
            with explorer.tool_call("grep", {"pattern": "x"}) as call:
                call.record(["a.py"])
            handoff = explorer.hand_back("In a.py")
        call_model(
            lead, messages=[{"role": "tool", "tool_call_id": "call_1", "content": handoff.text}]
        )
        lead.hand_back("Because")

    below = "lead/delegate/explorer"
    assert recorded.paths() == [
        "lead",
        "lead/delegate",
        below,
        f"{below}/grep",
        f"{below}/m",
        "lead/m",
    ]
    session = recorded.session()
    assert (session.id, session.case, session.task, session.answer) == (
        "s1",
        "c",
        "Why?",
        "Because",
    )
    (delegation,) = session.delegations
    assert (delegation.brief, delegation.received) == ("Find it", "In a.py")
    assert session.runs[1].tool_calls[0].result == '["a.py"]'
    assert loads(recorded.events("delegation.proposed")[0].attributes["handspan.package"]) == {
        "id": "t1",
        "role": "explorer",
        "objective": "Find it",
        "tools": {"allow": ["grep"]},
        "budget": {"tokens": 99},
        "owns": [],
    }


def test_events_alone_give_the_state_at_every_step(recorded):
    with handspan.agent("lead") as lead:
        with lead.delegate(package()) as worker, worker.tool_call("grep"):
            pass
        lead.join()
    events = [e for e in recorded.session().events if e.name.startswith("delegation.")]
    shuffled = random.Random(1).sample(events * 2, len(events) * 2)
    steps = [next(iter(states_at(shuffled, event.time_ns).values())) for event in events]
    assert [(step.stage, step.tool_calls) for step in steps] == [
        ("proposed", ()),
        ("validated", ()),
        ("started", ()),
        ("started", ("grep",)),
        ("completed", ("grep",)),
        ("joined", ("grep",)),
    ]
    assert steps[-1].child_span_id == recorded.span("invoke_agent worker").span_id
    assert steps[-1].span_id == recorded.span("execute_tool delegate").span_id
    assert steps[-1].faults == ()
    (broken,) = states_at([e for e in events if e.name != "delegation.validated"]).values()
    assert broken.faults == ("delegation.started came after delegation.proposed",)


def test_a_failure_shows_on_the_delegation_though_the_parent_swallows_it(recorded):
    error = OSError("disk gone")
    with handspan.agent("lead") as lead:
        with pytest.raises(OSError) as raised, lead.delegate(package()):
            raise error
        assert raised.value is error
    delegation = recorded.span("execute_tool delegate")
    assert (delegation.status_code, delegation.status_message) == (2, "OSError: disk gone")
    assert recorded.span("invoke_agent lead").status_code == 0
    assert [(state.stage, state.outcome) for state in recorded.states()] == [("joined", "failed")]


@pytest.mark.parametrize(("method", "status"), [("fail", "failed"), ("cut_off", "cut-off")])
def test_an_end_can_be_declared(method, status, recorded):
    with handspan.agent("lead") as lead, lead.delegate(package()) as worker:
        worker.hand_back("Half of it")
        getattr(worker, method)("out of turns")
    run = recorded.session().runs[1]
    assert (run.status, run.status_reason) == (status, "out of turns")


def test_a_child_that_is_dropped_unstarted_leaves_a_failed_span(recorded):
    with handspan.agent("lead") as lead:
        lead.delegate(package())
    assert recorded.span("execute_tool delegate").status_message == "worker was never started"


LEAD = {
    "tools": ["grep", "read_*", "write", "memory"],
    "roles": {"worker": ["grep", "read_*", "memory", "shell"]},
    "block": ["memory", "read_secrets"],
}


def test_a_childs_tools_are_the_intersection_less_the_block_list():
    names = ["grep", "read_file", "read_secrets", "write", "memory", "shell"]
    with handspan.agent("lead", enforce=True, **LEAD) as lead:
        assert list(filter(lead.delegate(package()).allows, names)) == ["grep", "read_file"]
        assert list(filter(lead.delegate(package(tools=["grep"])).allows, names)) == ["grep"]
        careful = package(tools=ToolPolicy(allow=["read_*"], deny=["read_secrets"]))
        assert list(filter(lead.delegate(careful).allows, names)) == ["read_file"]
        assert lead.allows("memory")


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        (
            "shell",
            r"asks for shell, above the ceiling of its parent lead: .*\(grep, read_\*, write",
        ),
        ("write", "asks for write, above the ceiling of its role"),
        ("memory", "asks for memory, above the ceiling of the block list"),
        ("read_*", "asks for read_secrets, above the ceiling of the block list"),
    ],
)
def test_asking_for_more_names_the_tool_and_the_ceiling(tool, message, recorded):
    with (
        handspan.agent("lead", enforce=True, **LEAD) as lead,
        pytest.raises(handspan.ForbiddenError, match=message),
    ):
        lead.delegate(package(tools=["grep", tool]))
    (state,) = recorded.states()
    assert (state.stage, state.refused, state.faults) == ("rejected", True, ())
    assert recorded.span("execute_tool delegate").attributes["handspan.refused"] == "tool"


def test_by_default_a_breach_is_only_recorded(recorded):
    with (
        handspan.agent("lead", tools=["grep"], limits=Limits(max_depth=0)) as lead,
        lead.delegate(package(budget=Budget(iterations=0))) as worker,
        worker.tool_call("shell") as call,
    ):
        call_model(worker)
        call_model(worker)
        call.record("ran")
    (state,) = recorded.states()
    assert (state.outcome, state.refused, state.faults) == ("completed", False, ())
    assert "max_depth = 0" in state.reason
    refusals = [event.attributes for event in recorded.events("handspan.refusal")]
    assert [each["handspan.refusal.subject"] for each in refusals] == ["shell", "iterations"]
    assert not any(each["handspan.refusal.enforced"] for each in refusals)


@pytest.mark.parametrize(
    ("declared", "kind"),
    [({"block": ["delegate"]}, "tool"), ({"limits": Limits(max_depth=1)}, "depth")],
)
def test_a_child_can_be_kept_from_delegating(declared, kind):
    with (
        handspan.agent("lead", enforce=True, **declared) as lead,
        lead.delegate(package()) as worker,
        pytest.raises(handspan.PolicyError) as raised,
    ):
        worker.delegate(package("helper"))
    assert raised.value.kind == kind


def test_an_agent_inside_another_is_its_child_and_cannot_loosen_its_rights(recorded):
    with (
        handspan.agent("lead", tools=["grep"], enforce=True),
        handspan.agent("inner", enforce=False) as inner,
        pytest.raises(handspan.ForbiddenError),
        inner.tool_call("shell"),
    ):
        pass
    assert recorded.paths() == ["lead", "lead/inner", "lead/inner/shell"]
    assert [(state.stage, state.faults) for state in recorded.states()] == [("joined", ())]


def test_a_place_among_concurrent_children_is_freed_when_one_ends(recorded):
    with handspan.agent("lead", limits=Limits(max_concurrent=1), enforce=True) as lead:
        second = lead.delegate(package("second"))
        with (
            lead.delegate(package("first")),
            pytest.raises(handspan.BudgetError, match="max_concurrent = 1"),
            second,
        ):
            pass
        with pytest.raises(handspan.BudgetError), second:
            pass
        with lead.delegate(package("third")):
            pass
    states = {state.role: (state.stage, state.faults) for state in recorded.states()}
    assert states == {"first": ("joined", ()), "second": ("rejected", ()), "third": ("joined", ())}


def test_paths_are_checked_on_each_call_through_dots_and_links(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "out").symlink_to(tmp_path)
    read = []

    @handspan.tool
    def read_file(path="settings.env"):
        read.append(path)

    with (
        handspan.agent("lead", enforce=True) as lead,
        lead.delegate(package(scope=["src/"])) as worker,
    ):
        read_file("src/a.py")
        read_file(path=tmp_path / "src" / "b.py")
        for outside in ([], ["src/../a"], ["src/out/a"], [tmp_path / "other" / "src" / "a"]):
            with pytest.raises(handspan.ForbiddenError, match=r"outside the scope \(src/\)"):
                read_file(*outside)
        with pytest.raises(handspan.ForbiddenError, match="outside the scope of worker"):
            worker.delegate(package("helper", scope=["docs/"]))
        with worker.delegate(package("helper")), pytest.raises(handspan.ForbiddenError):
            read_file("docs/a.md")
    assert len(read) == 2
    refused = [
        span.attributes.get("handspan.refused") for span in recorded.spans("execute_tool read")
    ]
    assert refused == [None, None] + ["scope"] * 5


def test_policies_hold_with_nothing_recorded():
    with handspan.agent("lead", budget=Budget(iterations=1), enforce=True) as lead:
        assert handspan.current() is lead
        call_model(lead)
        with pytest.raises(handspan.BudgetError):
            call_model(lead)
    assert handspan.current() is None


def test_the_usual_slips_are_told_how_to_mend_them(recorded):
    with pytest.raises(AttributeError, match=r"no 'hand_back'; `with handspan.agent"):
        handspan.agent("lead").hand_back("Done")
    with handspan.agent("lead") as lead, pytest.raises(ValueError, match=r"TaskPackage\(role"):
        lead.delegate("Find it")
