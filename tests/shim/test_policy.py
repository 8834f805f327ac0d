import dataclasses
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan import Budget, Contract, FindingReport, Limits, TaskPackage, ToolPolicy
from handspan.conventions import PACKAGE_FIELDS
from handspan.policy import Policy
from handspan.scopes import in_scope, is_path, paths_in
from handspan.tokens import estimate_tokens
from tests.shim.support import package

FULL = Policy(
    budget=Budget(tokens=10, seconds=1.5),
    limits=Limits(max_depth=0),
    tools=ToolPolicy(allow=[], deny=["rm"], ceilings=[["a*"]]),
    contract=Contract(schema={"type": "object"}, cover=["löad"]),
    context="fork",
    scope=("src/",),
    owns=("plan",),
)


def test_a_policy_survives_its_json():
    assert Policy.from_json(FULL.to_json()) == FULL
    assert Policy().to_json() == "{}"


@pytest.mark.parametrize("junk", [None, 3, "{", "[1]", "[" * 100_000, '{"budget": 4, "scope": {}}'])
def test_junk_is_no_policy(junk):
    assert Policy.from_json(junk) == Policy()


def test_a_bad_field_does_not_void_the_others():
    text = '{"budget": {"tokens": -1, "iterations": 3, "new": 1}, "context": "odd"}'
    assert Policy.from_json(text) == Policy(budget=Budget(iterations=3))


@pytest.mark.parametrize("value", [-1, 1.5, True, "9", float("nan")])
def test_a_wrong_limit_is_named(value):
    with pytest.raises(ValueError, match="tokens must be a whole number"):
        Budget(tokens=value)


def test_the_stricter_of_two_policies_holds():
    span = Policy(budget=Budget(tokens=99, iterations=2), scope=("src/", "login"))
    file = Policy(budget=Budget(tokens=0, seconds=3), scope=("src/auth/", "docs/"))
    both = span.stricter(file)
    assert both.budget == Budget(tokens=0, iterations=2, seconds=3)
    assert both.scope == ("login", "src/auth/")


GLOBS = st.lists(st.sampled_from(["a", "ab", "a*", "*b", "*", "b"]), max_size=2)
POLICIES = st.builds(ToolPolicy, allow=st.none() | GLOBS, deny=GLOBS)


@settings(deadline=None)
@given(POLICIES, POLICIES, st.sampled_from(["a", "ab", "b", "cb", "c"]))
def test_two_tool_policies_allow_exactly_what_both_allow(first, second, tool):
    refused = bool(first.objection(tool) or second.objection(tool))
    assert bool(first.stricter(second).objection(tool)) == refused


@pytest.mark.parametrize(
    ("path", "root", "inside"),
    [
        ("src/auth/a.py", "src/auth/", True),
        ("./src/auth", "src/auth/", True),
        ("src/authors/a.py", "src/auth/", False),
        ("src/auth/../db/a.py", "src/auth/", False),
        ("src\\auth\\a.py", "src/auth/", True),
        ("/repo/src/auth/a.py", "src/auth/", True),
        ("/etc/passwd", "src/", False),
        ("../a.py", "*.py", False),
        ("src/a.py", "src/**/*.py", True),
        ("app/[id]/page.tsx", "app/[id]/", True),
        ("anything", "token refresh", True),
    ],
)
def test_path_scopes(path, root, inside):
    assert in_scope(path, [root]) == inside


def test_paths_are_told_from_topics_and_other_arguments():
    items = ["src/", "setup.cfg", "*.md", "read/write lag", "v1.2", "https://a.example/b"]
    assert list(filter(is_path, items)) == items[:3]
    arguments = '{"filePath": "a", "edits": [{"paths": ["b"]}], "url_path": "/c", "profile": "d"}'
    assert paths_in(arguments) == ["a", "b"]


def test_token_estimates_follow_the_script():
    texts = ["", "four", "fives", "数据库连接", "привет", "\ud800"]
    assert list(map(estimate_tokens, texts)) == [0, 1, 2, 5, 3, 1]


def test_a_package_has_nine_fields_and_cannot_be_changed():
    scope, schema = ["src/"], {"required": ["a"]}
    made = package(scope=scope, contract=schema)
    scope.append("etc/")
    schema["required"].append("b")
    assert (made.scope, made.contract) == (("src/",), {"required": ["a"]})
    assert tuple(field.name for field in dataclasses.fields(TaskPackage)) == PACKAGE_FIELDS
    assert len(PACKAGE_FIELDS) == 9
    with pytest.raises(dataclasses.FrozenInstanceError):
        made.role = "other"


def test_a_package_can_go_to_another_process():
    made = package(contract=FindingReport, tools="grep", budget=Budget(tokens=1))
    assert pickle.loads(pickle.dumps(made)) == made
    assert made.tools == ("grep",)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"context": "isolated"}, "context must be one of clean, summary, fork, shared"),
        ({"budget": {"tokens": 1}}, "budget must be a handspan.Budget"),
        ({"contract": "Report"}, "unknown contract 'Report'"),
        ({"contract": {"type": "thing"}}, "the schema is invalid"),
        ({"contract": int}, "int is no dataclass"),
        ({"tools": [print]}, "tools must be a list of strings"),
    ],
)
def test_a_wrong_package_is_refused_where_it_is_written(field, message):
    with pytest.raises(ValueError, match=message):
        package(**field)
