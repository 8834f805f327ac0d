import enum
import json
from dataclasses import dataclass, field
from typing import Literal

import pydantic
import pytest

import handspan
from handspan import Budget, Contract, Finding, FindingReport, TestReport, _json_schema
from handspan.contracts import both_schemas, validate
from tests.shim.support import loads, package

REPORT = FindingReport(status="complete", findings=[Finding("It is", "here")], confidence="low")
RUN = {"status": "complete", "command": "x", "exit_code": 0, "failing_tests": []}


class Level(enum.Enum):
    LOW = "low"


@dataclass
class Node:
    level: Level
    kind: Literal["a", "b"] = "a"
    children: "list[Node]" = field(default_factory=list)
    weights: dict[str, float] | None = None


class Even(pydantic.BaseModel):
    number: int

    @pydantic.field_validator("number")
    @classmethod
    def is_even(cls, number):
        if number % 2:
            raise ValueError("is odd")
        return number


def hand_back(result, contract=None, *, enforce=False, budget=None, **options):
    with (
        handspan.agent("lead", enforce=enforce) as lead,
        lead.delegate(package(contract=contract, budget=budget)) as worker,
    ):
        return worker.hand_back(result, **options)


def response(text, finish_reason):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": None}


@pytest.mark.parametrize(
    ("contract", "good", "bad", "problem"),
    [
        (FindingReport, REPORT, {**vars(REPORT), "findings": [{"claim": "x"}]}, "findings[0]: 'ev"),
        (TestReport, TestReport(**RUN), RUN, "'environment_notes' is a required"),
        ({"required": ["a"]}, 'See:\n```json\n{"a": "```"}\n```', "a", "is not JSON"),
        ({"type": "string", "maxLength": 5}, "short", "too long", "is not JSON"),
        (Node, Node(Level.LOW, children=[Node(Level.LOW)]), Node(Level.LOW, children=[1]), "[0]"),
        (Node, {"level": "low", "weights": {"a": 1}}, {"level": "high"}, "level: 'high'"),
        (Even, Even(number=2), {"number": "two"}, "number: 'two'"),
        (Even, {"number": 4}, {"number": 3}, "is odd"),
    ],
)
def test_each_kind_of_contract(contract, good, bad, problem):
    assert hand_back(good, contract, enforce=True).ok
    assert problem in hand_back(bad, contract).problems[0]
    with pytest.raises(handspan.ContractError):
        hand_back(bad, contract, enforce=True)


def test_each_required_field_is_judged_alone():
    required = validate("TestReport", json.dumps({**RUN, "exit_code": "0"})).required
    assert [name for name, ok in required.items() if not ok] == ["exit_code", "environment_notes"]
    assert not any(validate("TestReport", "[]").required.values())


def test_two_schemas_keep_their_own_references_and_a_broken_one_voids_nothing():
    own = {"$ref": "#/$defs/a", "$defs": {"a": {"required": ["z"]}}}
    assert {"z", "command"} <= set(validate(both_schemas(own, "TestReport"), "{}").required)
    assert Contract(schema={"type": 3}).stricter(Contract(schema=TestReport)).schema == "TestReport"


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}


@pytest.mark.parametrize(
    ("schema", "handoff", "reason"),
    [
        ({"$ref": "https://schemas.invalid/a.json"}, "{}", "is not local"),
        ({"$ref": "#/$defs/none"}, "{}", "points at nothing"),
        ({"$ref": "#"}, "{}", "nests too deeply"),
        ({"$defs": {**DOUBLING, "d40": {}}, "$ref": "#/$defs/d0"}, "1", "takes over"),
        ({"pattern": "^(a+)+$"}, json.dumps("a" * 60 + "!"), "takes too long"),
        ({"patternProperties": {"^(a+)+$": {}}}, json.dumps({"a" * 60 + "!": 1}), "takes too long"),
        ("TestReport", " " * 2_000_001, "is over 2,000,000 characters"),
    ],
    ids=range(7),
)
def test_what_cannot_be_checked_in_bounds_is_unchecked(schema, handoff, reason, monkeypatch):
    monkeypatch.setattr(_json_schema, "MAX_SECONDS", 0.3)
    validation = validate(schema, handoff)
    assert reason in validation.unchecked
    assert not validation.problems


def test_a_pattern_that_might_backtrack_is_still_matched(monkeypatch):
    monkeypatch.setattr(_json_schema, "MAX_SECONDS", 60)
    schema = {"pattern": "^[a-z]+(-[a-z]+)*$"}
    assert [len(validate(schema, text).problems) for text in ('"a-b"', '"a-"')] == [0, 1]


def test_a_refused_handoff_can_be_mended(recorded):
    with (
        handspan.agent("lead", enforce=True) as lead,
        lead.delegate(package(contract=FindingReport)) as worker,
    ):
        with pytest.raises(handspan.ContractError):
            worker.hand_back("Fine")
        worker.hand_back(REPORT)
    assert (worker.status, worker.handoff.data["confidence"]) == ("completed", "low")
    assert recorded.session().delegations[0].produced == worker.handoff.text


def test_a_contract_with_nothing_handed_back_is_broken():
    with (
        handspan.agent("lead", enforce=True) as lead,
        pytest.raises(handspan.ContractError, match="handed nothing back"),
        lead.delegate(package(contract=FindingReport)) as worker,
    ):
        pass
    assert worker.status == "failed"


def test_the_summariser_gets_the_lower_cap_and_its_summary_goes_up(recorded):
    def summarise(text, cap):
        return response(f"{len(text)} in {cap}.", "stop")

    handoff = hand_back(
        "x" * 900, budget=Budget(handoff_tokens=30), max_tokens=50, summarise=summarise
    )
    assert (handoff.text, handoff.ok) == ("900 in 30.", True)
    attributes = recorded.span("invoke_agent worker").attributes
    assert attributes["handspan.handoff.draft"] == "x" * 900
    assert loads(attributes["gen_ai.output.messages"])[0]["parts"][0]["content"] == "900 in 30."


@pytest.mark.parametrize(
    "summarise", [lambda text, cap: response("It was", "length"), lambda text, cap: text[: cap * 4]]
)
def test_a_summary_cut_at_the_cap_is_an_error(summarise, recorded):
    assert hand_back("word " * 90, summarise=summarise, max_tokens=20).truncated
    assert recorded.span("invoke_agent worker").attributes["handspan.handoff.truncated"] is True
    assert recorded.span("execute_tool delegate").status_code == 2
    with pytest.raises(handspan.ContractError, match="cut at its token cap"):
        hand_back("word " * 90, summarise=summarise, max_tokens=20, enforce=True)


def test_a_long_handoff_is_never_cut_by_the_shim():
    handoff = hand_back("word " * 90, budget=Budget(handoff_tokens=20))
    assert (handoff.text, handoff.truncated, handoff.ok) == ("word " * 90, False, False)
    with pytest.raises(handspan.BudgetError, match="over its cap of 20"):
        hand_back("word " * 90, budget=Budget(handoff_tokens=20), enforce=True)


def test_the_summarisers_own_error_passes_through():
    with pytest.raises(ZeroDivisionError):
        hand_back("text", summarise=lambda text, cap: 1 / 0)
