import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from handspan_cli.gating.environment import pointed_at
from handspan_collector.otlp.encode import to_json_lines
from handspan_collector.store import own
from handspan_evals import jobs
from handspan_evals.gate.stored import wait_for_scoring
from handspan_evals.settings import Settings
from handspan_samples import TRACES
from tests.support.commands import handspan
from tests.support.model_server import ModelServer, Reply
from tests.support.server import clean_environment
from tests.support.traces import Agent, Tool, trace

CLEAN, FAILED = TRACES / "refund-clean.jsonl", TRACES / "refund-failed.jsonl"

# It knows nothing of Handspan. Its session id is fixed, and one span has 300 attributes.
PLAIN_SDK = """
import importlib, sys
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

module = importlib.import_module(f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}.trace_exporter")
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(module.OTLPSpanExporter()))
tracer = provider.get_tracer("app")

def agent(name, **more):
    named = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return tracer.start_as_current_span(name, attributes=named | more)

with agent("lead", **{"gen_ai.conversation.id": "fixed"}):
    with agent("helper", **{f"extra.{n}": n for n in range(300)}):
        print("noise on stdout")
"""

# Any language can do this much.
POSTER = """
import os, sys, urllib.request
url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
body = open(sys.argv[1], "rb").readline()
try:
    urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"}))
except OSError:
    pass
sys.exit(int(sys.argv[2]))
"""


def gate_json(*arguments, cwd, status, **options):
    return json.loads(
        handspan("gate", "--json", *arguments, cwd=cwd, status=status, **options).stdout
    )


def test_a_failing_file_gives_evidence_in_every_output(tmp_path):
    outputs = ["--junit", "out/junit.xml", "--markdown", "out/gate.md", "--html", "replays"]
    done = handspan("gate", FAILED, CLEAN, *outputs, cwd=tmp_path, status=1)
    assert "settlement_report → HTTP 504" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Gate failed: 2 sessions")
    assert "HTTP 504" in ElementTree.parse(tmp_path / "out/junit.xml").find(".//failure").text
    assert "hidden-failure" in (tmp_path / "out/gate.md").read_text(encoding="utf-8")
    (replay,) = (tmp_path / "replays").iterdir()
    assert replay.stem in FAILED.read_text(encoding="utf-8")


def test_gating_a_file_loads_no_heavy_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "handspan_cli", "gate", CLEAN]
    done = subprocess.run(
        command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "handspan_evals.gate.decide" in loaded
    assert not loaded & {"pandas", "pyarrow", "duckdb", "numpy", "streamlit", "grpc"}


def test_trace_text_cannot_drive_a_terminal_or_a_runner(tmp_path):
    hostile = "\x1b]0;x\x07\n::error::owned " + "::add-mask::word ##[group]x " * 6
    child = Agent("checker", "Check.", "All checks passed.", [Tool("ping", {}, hostile, True)])
    (tmp_path / "t.jsonl").write_bytes(b"".join(to_json_lines(trace(Agent("lead", steps=[child])))))
    (tmp_path / "handspan.toml").write_text('gate.fail_on = ["hidden-failure"]')
    output = handspan("gate", "t.jsonl", cwd=tmp_path, status=1, env={"COLUMNS": "20"}).stdout
    assert "owned" in output
    assert not any(bad in output for bad in ("\x1b", "\x07", "##["))
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())


@pytest.mark.parametrize("transport", ["http", pytest.param("grpc", marks=pytest.mark.slow)])
def test_a_command_is_pointed_at_a_private_collector_and_each_repeat_counts(tmp_path, transport):
    overridden = {"OTEL_TRACES_SAMPLER": "always_off", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "8"}
    command = ["--repeat", "2", "--", sys.executable, "-c", PLAIN_SDK, transport]
    verdict = gate_json(*command, cwd=tmp_path, status=0, env=overridden)
    assert (verdict["sessions"], verdict["delegations"]) == (2, 2)
    assert "dropped-data" not in " ".join(verdict["notes"])
    assert not list(tmp_path.iterdir())


def test_a_command_that_fails_fails_the_gate_and_saves_no_baseline(tmp_path):
    command = ["--", sys.executable, "-c", POSTER, CLEAN, "3"]
    verdict = gate_json("--save-baseline", "b.json", *command, cwd=tmp_path, status=1)
    assert verdict["checks"][0]["message"].endswith("exited with status 3")
    assert verdict["sessions"] == 1
    assert not (tmp_path / "b.json").exists()


@pytest.mark.slow
def test_a_command_that_sends_nothing_or_junk_cannot_pass(tmp_path):
    (check,) = gate_json("--", sys.executable, "-c", "", cwd=tmp_path, status=2)["checks"]
    assert "sent no spans" in check["message"]
    (tmp_path / "junk").write_text("{")
    command = ["--", sys.executable, "-c", POSTER, "junk", "0"]
    (check,) = gate_json(*command, cwd=tmp_path, status=2)["checks"]
    assert "refused 1 export with status 400" in check["message"]


@pytest.mark.slow
def test_the_store_gives_the_verdict_of_the_same_files_under_any_settings(tmp_path):
    handspan("import", CLEAN, FAILED, cwd=tmp_path)
    on_files = gate_json(CLEAN, FAILED, cwd=tmp_path, status=1)
    assert gate_json(cwd=tmp_path, status=1) == on_files
    assert gate_json("--service", "other", cwd=tmp_path, status=2)["sessions"] == 0
    (tmp_path / "handspan.toml").write_text("agents.ledger_auditor.budget.iterations = 1")
    stricter = gate_json(cwd=tmp_path, status=1)
    assert stricter == gate_json(CLEAN, FAILED, cwd=tmp_path, status=1) != on_files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--"], "name a command"),
        (["--", "no-such-program-here"], "cannot run no-such-program-here"),
        ([CLEAN, "--", "true"], "not both"),
        ([CLEAN, "--repeat", "2"], "--repeat needs a command"),
        ([CLEAN, "--since", "1d"], "filters select from the store"),
        ([CLEAN, "--baseline", "absent.json"], "cannot read absent.json"),
        (["absent.jsonl"], "absent.jsonl"),
    ],
)
def test_misuse_is_one_line(tmp_path, arguments, reason):
    (line,) = handspan("gate", *arguments, cwd=tmp_path, status=2).stderr.splitlines()
    assert reason in line


def test_the_gate_waits_for_a_server_to_score_what_it_holds(tmp_path):
    with own(tmp_path / "traces.duckdb") as owner:
        owner.store.write(trace(Agent("lead")))
        assert not wait_for_scoring(owner.store, seconds=0.1)
        with ThreadPoolExecutor() as pool:
            pool.submit(jobs.catch_up, owner.store)
            assert wait_for_scoring(owner.store)


def test_new_settings_during_the_wait_do_not_end_it(tmp_path, monkeypatch):
    with own(tmp_path / "traces.duckdb") as owner:
        owner.store.write(trace(Agent("lead")))
        with monkeypatch.context() as patch:
            patch.setattr("time.sleep", lambda _: jobs.record_settings(owner.store, Settings()))
            assert not wait_for_scoring(owner.store, seconds=0.2)


@pytest.mark.slow
def test_a_judge_that_fails_cannot_pass(tmp_path):
    with ModelServer(lambda _: Reply("out of credit", status=402)) as model:
        judge = f'[judge]\nurl = "{model.openai_url}"\nmodel = "m"\nretries = 0'
        (tmp_path / "handspan.toml").write_text(judge)
        assert "402" in handspan("gate", CLEAN, cwd=tmp_path, status=2).stdout


def test_the_environment_overrides_what_would_lose_or_divert_spans():
    capture = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
    dropped = [
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
        "OTEL_EXPORTER_OTLP_HEADERS",
        "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        "OPENINFERENCE_HIDE_INPUTS",
        "TRACEPARENT",
    ]
    inherited = dict.fromkeys(dropped, "x") | {"PATH": "p", "NO_PROXY": "a", capture: "NO_CONTENT"}
    environment = pointed_at("URL", "spool", inherited)
    assert not environment.keys() & dropped
    assert [environment[name] for name in ("PATH", "no_proxy", capture)] == [
        "p",
        "a,127.0.0.1",
        "SPAN_ONLY",
    ]
    assert pointed_at("URL", "spool", {capture: "true"})[capture] == "true"
