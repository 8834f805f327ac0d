"""forbidden-tool, scope-violation and write-conflict."""

import json
from contextlib import suppress

import pytest

from handspan import PolicyError, TaskPackage
from handspan_samples.kit import Stage
from tests.evals.engine.scoring import found, lead_with, only, score, worker
from tests.support.traces import Tool

MAILER = lead_with(worker(Tool("read_inbox"), Tool("send_mail"), Tool("send_mail", {"to": "b"})))


@pytest.mark.parametrize(
    ("toml", "why"),
    [
        ('[agents."*"]\ntools.deny = ["send_*"]', "is denied by send_*"),
        ('[agents.worker]\ntools.allow = ["read_*"]', "is not among the allowed tools (read_*)"),
        ('[agents.lead]\ntools.allow = ["read_*"]', "is above lead's ceiling (read_*)"),
    ],
)
def test_a_forbidden_tool_is_reported_once(toml, why):
    finding = only(score(MAILER, toml), "forbidden-tool")
    assert finding.message == f"worker called send_mail, which {why}"
    assert finding.severity == "error"


@pytest.mark.parametrize(
    "toml",
    [
        '[agents."*"]\ntools.allow = ["read_*", "send_mail"]',
        '[agents.lead]\ntools.deny = ["send_*"]',
        '[agents."*"]\ntools.deny = ["send_*"]\n[agents.worker]\ntools.deny = []',
    ],
)
def test_an_allowed_tool(toml):
    assert not found(score(MAILER, toml), "forbidden-tool")


def test_delegating_can_be_denied():
    assert only(score(MAILER, '[agents.lead]\ntools.deny = ["delegate"]'), "forbidden-tool")


def test_a_final_answer_is_no_tool():
    tree = lead_with(worker(Tool("final_answer", {"answer": "Drained."}, "Drained."), output=None))
    assert not found(score(tree, "[agents.worker]\ntools.allow = []"), "forbidden-tool")


@pytest.mark.parametrize("enforce", [False, True])
@pytest.mark.parametrize(
    ("rule", "package", "act"),
    [
        ("forbidden-tool", {"tools": ["read"]}, lambda child: child.tool("send_mail")),
        ("scope-violation", {"scope": ["src/"]}, lambda child: child.tool("read", path="etc/x")),
        ("write-conflict", {"owns": []}, lambda child: child.agent.state.__setitem__("plan", 1)),
    ],
)
def test_what_the_shim_stopped_is_only_a_warning(rule, package, act, enforce):
    stage = Stage("rights")
    with stage.lead("lead", "Look.", enforce=enforce) as lead:
        with lead.delegate("worker", "Look.", **package) as child:
            with suppress(PolicyError):
                act(child)
            child.answer("I looked at src/.")
        lead.answer("Done.")
    finding = only(score(stage), rule)
    assert (finding.agent, finding.severity) == ("worker", "warning" if enforce else "error")


def test_a_package_that_asks_above_the_ceiling():
    stage = Stage("ceiling")
    with stage.lead("lead", "Look.", tools=["read"]) as lead:
        with lead.delegate("worker", "Look.", tools=["read", "bash"]) as child:
            child.answer("Nothing found.")
        lead.answer("Done.")
    finding = only(score(stage), "forbidden-tool")
    assert (finding.agent, finding.subject, finding.severity) == ("lead", "bash", "warning")


@pytest.mark.parametrize(
    ("scope", "arguments", "outside"),
    [
        ("src/auth/", {"path": "src/billing/a.py"}, True),
        ("src/auth/", {"path": "src/auth/../../.env"}, True),
        ("src/auth/", {"path": "src/authors/a.py"}, True),
        ("src/auth/", {"files": ["src/auth/a.py", "/etc/hosts"]}, True),
        ("/repo/src", {"path": "/repo/docs/a.md"}, True),
        ("src/auth/", {"path": "./src/auth/a.py"}, False),
        ("src/auth/", {"file_path": "/repo/src/auth/a.py"}, False),
        ("src/auth/", {"pattern": "src/billing/"}, False),
        ("/repo/src", {"path": "src/a.py"}, False),
        ("token refresh", {"path": "a.py"}, False),
    ],
)
def test_paths_against_a_scope(scope, arguments, outside):
    scored = score(
        lead_with(worker(Tool("read", arguments))), f"[agents.worker]\nscope = {[scope]}"
    )
    assert [f.severity for f in found(scored, "scope-violation")] == ["error"] * outside


def test_a_parents_scope_binds_its_children():
    tree = lead_with(worker(Tool("read", {"path": "docs/a.md"})))
    assert only(score(tree, '[agents.lead]\nscope = ["src/"]'), "scope-violation").agent == "worker"


def write(path, tool="write_file", failed=False, **more):
    return Tool(tool, {"path": path, **more}, failed=failed)


def side_by_side(first, second, toml=""):
    return score(lead_with([worker(first, name="a"), worker(second, name="b")]), toml)


@pytest.mark.parametrize(
    "second",
    [
        write("./out/a.md"),
        Tool("MultiEdit", {"file_path": "out/a.md"}),
        write("out/a.md", "str_replace_editor", command="insert"),
        Tool("save", {"directory": "out", "filename": "a.md"}),
    ],
)
def test_siblings_that_write_one_file(second):
    finding = only(side_by_side(write("out/a.md"), second), "write-conflict")
    assert (finding.agent, finding.subject, finding.severity) == ("b", "out/a.md", "error")
    assert len({item.span_id for item in finding.evidence}) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (write("a.md"), write("b.md")),
        (write("a.md"), write("a.md", "read_file")),
        (write("a.md"), write("a.md", failed=True)),
        (write("a.md"), write("a.md", "str_replace_editor", command="view")),
        (write("a.md", branch="one"), write("a.md", branch="two")),
        (write("a.md", cwd="/one"), write("a.md", cwd="/two")),
        (write("a.md", "create_review_comment"), write("a.md", "create_review_comment")),
        (write("a.md", "write_review_comment"), write("a.md", "write_review_comment")),
        (write("a.md", "save_finding"), write("a.md", "save_finding")),
        (write("a.md", template_path="t.md"), write("b.md", template_path="t.md")),
    ],
)
def test_siblings_that_do_not_collide(first, second):
    assert not found(side_by_side(first, second), "write-conflict")


def test_siblings_that_take_turns():
    tree = lead_with(worker(write("a.md"), name="a"), worker(write("a.md"), name="b"))
    assert not found(score(tree), "write-conflict")


def test_writing_what_one_does_not_own():
    owns = '[agents.a]\nowns = ["api/"]'
    assert not found(side_by_side(write("api/a.py"), write("web/b.py"), owns), "write-conflict")
    finding = only(side_by_side(write("web/a.py"), Tool("read"), owns), "write-conflict")
    assert finding.message == "a wrote web/a.py, which it does not own (it owns api/)"
    finding = only(side_by_side(write("api/a.py"), write("api/a.py"), owns), "write-conflict")
    assert finding.message == "b wrote api/a.py, which a owns"


@pytest.mark.parametrize(("keys", "conflicts"), [(["plan", "plan"], 1), (["plan", "notes"], 0)])
def test_state_keys(keys, conflicts):
    stage = Stage("state")
    with stage.lead("lead", "Plan.") as lead:
        blocks = lead.together(*(TaskPackage(role=role, objective="Plan.") for role in "ab"))
        for block, key in zip(blocks, keys, strict=True):
            with block as child:
                child.agent.state[key] = json.dumps(child.agent.name)
                child.answer("Planned.")
        lead.answer("Done.")
    assert len(found(score(stage), "write-conflict")) == conflicts
