import json

import pytest

from handspan import FindingReport, TaskPackage
from handspan_samples.kit import Stage
from tests.evals.engine.scoring import found, lead_with, only, parts_of, score, score_of, worker
from tests.support.traces import Tool, TraceBuilder

REPORT = {
    "status": "complete",
    "checked_paths": ["jobs/queue.py"],
    "findings": [{"claim": "Retries are off", "evidence": "RETRIES = 0"}],
    "risks": [],
    "unknowns": [],
    "confidence": "high",
}
READ = Tool("read_file", {"path": "jobs/queue.py"}, "RETRIES = 0")
SCHEMA = '[agents.worker]\ncontract.schema = "FindingReport"'


def reporting(report, *steps, toml=SCHEMA, **fields):
    text = report if isinstance(report, str) else json.dumps(report)
    return score(lead_with(worker(*(steps or [READ]), output=text, **fields)), toml)


@pytest.mark.parametrize(
    "text", [json.dumps(REPORT), f"Here:\n```json\n{json.dumps(REPORT)}\n```", repr(REPORT)]
)
def test_a_report_that_fits(text):
    scored = reporting(text)
    assert not found(scored, "contract-violation") + found(scored, "uncovered-scope")
    assert score_of(scored, "contract").value == 1


def test_each_required_field_and_cited_path_is_an_obligation():
    scored = reporting(REPORT | {"confidence": "total", "findings": [{"claim": "Retries are off"}]})
    assert only(scored, "contract-violation").severity == "error"
    unmet = {name for name, value in parts_of(scored, "contract").items() if value == 0}
    assert unmet == {"confidence", "findings"}
    assert score_of(scored, "contract").value == 5 / 7


@pytest.mark.parametrize("text", ["Retries are off.", "[]", ""])
def test_what_is_no_report_meets_nothing(text):
    scored = reporting(text)
    assert only(scored, "contract-violation")
    assert score_of(scored, "contract").value == 0


def test_a_fault_outside_the_required_fields_counts():
    toml = '[agents.worker.contract.schema]\nrequired = ["a"]\nproperties.b.type = "string"'
    assert parts_of(reporting({"a": 1, "b": 2}, toml=toml), "contract") == {"a": 1, "schema": 0}


def test_a_schema_that_cannot_be_checked_is_neither_met_nor_broken():
    policy = {"contract": {"schema": {"$ref": "other.json"}}}
    scored = reporting(REPORT, toml="", attributes={"handspan.policy": json.dumps(policy)})
    result = score_of(scored, "contract")
    assert (result.value, result.unreliable) == (None, True)
    assert not found(scored, "contract-violation")


def test_a_lax_schema_on_the_span_does_not_loosen_the_files():
    lax = {"handspan.policy": json.dumps({"contract": {"schema": {"type": "object"}}})}
    assert found(reporting({"status": "complete"}, attributes=lax), "contract-violation")


def test_a_handoff_that_was_not_recorded():
    builder = TraceBuilder()
    builder.chat(builder.agent("worker", builder.tool("delegate", builder.agent("lead"))))
    scored = score(builder, SCHEMA + '\ncontract.cover = ["retries"]')
    assert not scored.findings
    assert score_of(scored, "contract").value is None
    assert score_of(scored, "handoff").reason == "the trace holds no content"


def test_a_child_that_hands_nothing_back():
    stage = Stage("nothing")
    with stage.lead("lead", "Look.") as lead:
        with lead.delegate("worker", "Look.", contract=FindingReport):
            pass
        lead.answer("I got no report.")
    assert only(score(stage), "contract-violation").severity == "error"


def test_a_glob_gives_the_lead_no_contract_but_its_name_does():
    tree = lead_with(worker(READ, output=json.dumps(REPORT)))
    assert not found(score(tree, SCHEMA.replace("worker", '"*"')), "contract-violation")
    assert only(score(tree, SCHEMA.replace("worker", "lead")), "contract-violation").agent == "lead"


COVER = '[agents.worker]\ncontract.cover = ["retries", "dead letters"]'
CHECK = Tool("get_retry_settings", {}, "retries: 0")


def test_a_topic_left_out():
    scored = reporting("Retries are off.", CHECK, toml=COVER)
    assert (
        only(scored, "uncovered-scope").message == "worker's handoff does not address dead letters"
    )
    assert score_of(scored, "contract").value == 0.5


def test_a_topic_said_to_be_checked_that_no_call_touched():
    scored = reporting("Retries are off. I checked the dead letters too.", CHECK, toml=COVER)
    assert only(scored, "uncovered-scope").evidence[0].quote == "I checked the dead letters too."


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Retries are off. I have not checked the dead letters.", [CHECK]),
        ("Retries are off, so jobs end up as dead letters.", [CHECK]),
        (
            "Retries are off. I checked the dead letter queue, and it timed out.",
            [CHECK, Tool("list_dead_letters", {}, "timed out", failed=True)],
        ),
        (
            "Retries are off. The dead letters are fine.",
            [CHECK, worker(Tool("list_dead_letters"), name="helper")],
        ),
    ],
)
def test_a_topic_that_is_covered(text, steps):
    assert not found(reporting(text, *steps, toml=COVER), "uncovered-scope")


@pytest.mark.parametrize(
    ("cited", "step", "touched"),
    [
        ("jobs/worker.py", READ, False),
        ("jobs/worker.py", Tool("list_dir", {"path": "."}, "README"), False),
        ("./jobs/queue.py:12-30", READ, True),
        ("jobs/", READ, True),
        ("/srv/app/jobs/queue.py", READ, True),
        ("jobs/queue.py", Tool("read_file", {"path": "/srv/app/jobs/queue.py"}), True),
        ("jobs/queue.py", Tool("bash", {"command": "cat jobs/queue.py"}, failed=True), True),
        ("jobs/queue.py", Tool("grep", {"pattern": "x", "path": "jobs"}, "no match"), True),
    ],
)
def test_cited_paths(cited, step, touched):
    scored = reporting(REPORT | {"checked_paths": [cited]}, step)
    assert parts_of(scored, "contract")[cited] == touched
    assert bool(found(scored, "uncovered-scope")) != touched


def test_half_a_surrogate_pair_in_a_handoff_can_be_stored():
    scored = reporting(REPORT | {"checked_paths": ["a/\ud83d.py"], "status": "\ud83d"})
    texts = [text for f in scored.findings for text in (f.message, *(e.quote for e in f.evidence))]
    assert found(scored, "uncovered-scope") and "".join(texts).encode()


def test_a_packages_scope_is_a_job_and_a_files_scope_only_a_fence():
    scope = ["jobs/", "billing/"]
    package = {"handspan.policy": json.dumps({"scope": scope})}
    assert (
        "billing/"
        in only(reporting("Off.", toml="", attributes=package), "uncovered-scope").message
    )
    assert not found(reporting("Off.", toml=f"[agents.worker]\nscope = {scope}"), "uncovered-scope")


@pytest.mark.parametrize("follows_up", [False, True])
def test_a_key_risk_that_a_join_found_uncovered(follows_up):
    stage = Stage("risk")
    with stage.lead("lead", "Review it.") as lead:
        with lead.delegate("worker", "Review it.") as child:
            child.answer("The locking is sound.")
        lead.join("locking", "data loss")
        if follows_up:
            with lead.delegate("worker", "Look for data loss.") as child:
                child.answer("There is no data loss.")
            lead.join("locking", "data loss")
        lead.answer("Reviewed.")
    subjects = [(f.agent, f.subject) for f in found(score(stage), "uncovered-scope")]
    assert subjects == ([] if follows_up else [("lead", "risks: data loss")])


def test_a_missing_contract_is_noted_once_for_a_name():
    tree = lead_with(worker(), worker(), worker(name="other"))
    assert [(f.agent, f.severity) for f in found(score(tree, COVER), "missing-contract")] == [
        ("other", "note")
    ]
    assert len(found(score(tree), "missing-contract")) == 2


def test_an_incomplete_package_is_noted_unless_the_file_fills_it():
    stage = Stage("package")
    package = TaskPackage(role="worker", objective="Look.", tools=["grep"], context="clean")
    with stage.lead("lead", "Look.") as lead:
        for block in lead.together(package, package):
            with block as child:
                child.answer("Nothing found.")
        lead.answer("Nothing found.")
    assert only(score(stage), "incomplete-package").message.endswith("leaves out scope and budget")
    filled = '[agents.worker]\nscope = ["src/"]\nbudget.iterations = 5'
    assert not found(score(stage, filled), "incomplete-package")
    assert not found(score(lead_with(worker())), "incomplete-package")
