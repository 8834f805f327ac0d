"""What a newcomer meets: a new server, a forgotten argument, a session full of notes."""

import json
import re
import shlex
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from handspan_cli import targets
from handspan_cli.main import build_app
from handspan_cli.output import waiting
from handspan_collector.otlp.encode import to_json_lines
from handspan_samples import TRACES
from tests.support.commands import handspan
from tests.support.server import clean_environment, serving, wait_for
from tests.support.traces import Agent, Tool, trace

FIRST_WRITE = """
import sys
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server.collector import warm_up
from handspan_collector.store import own

batch = next(read_batches([sys.argv[1]], Redactor(), print))
with own(sys.argv[2]) as owner:
    warm_up()
    loaded = set(sys.modules)
    assert owner.store.write(batch)
    print(*{name.partition(".")[0] for name in set(sys.modules) - loaded})
"""

NO_CONTENT = """
import handspan

handspan.configure(file="trace.jsonl", content=False)
with handspan.agent("lead", task="Why?") as lead, lead.model_call("m", lead.messages) as call:
    call.record("Because.", input_tokens=5, output_tokens=2)
"""

UNHEARD = """
import sys
import handspan

handspan.configure(endpoint=sys.argv[1])
with handspan.agent("lead", task="Is anybody there?"):
    pass
"""


def team():
    checkers = [
        Agent(name, "Check the backup", "All checks passed.", [Tool("check", {}, "", failed=True)])
        for name in ("east", "west")
    ]
    return trace(Agent("lead", "Is the backup fresh?", "Yes.", checkers), "team")


def test_a_warm_collector_loads_no_large_library_for_its_first_write(tmp_path):
    command = [sys.executable, "-c", FIRST_WRITE, TRACES / "refund-failed.jsonl", tmp_path / "db"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "numpy"} & set(loaded)


def test_traces_that_await_scoring_are_not_called_an_empty_store(tmp_path):
    with serving(tmp_path, "--no-scoring") as server:
        server.send(team())
        assert "receiving spans from" in server.log
        for command in ("sessions", "doctor", "report"):
            done = handspan(command, "--db", server.db, cwd=tmp_path)
            assert "still to be scored, and perhaps missing here: 1 trace" in done.stderr
            assert "handspan serve" not in done.stdout + done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    handspan("import", *TRACES.glob("refund-*"), cwd=folder)
    return folder


def test_show_with_no_target_shows_the_newest_stored_session(folder):
    listed = json.loads(handspan("sessions", "--json", cwd=folder).stdout)["sessions"]
    [shown] = json.loads(handspan("show", "--json", cwd=folder).stdout)["sessions"]
    assert len(listed) > 1
    assert shown["id"] in [
        row["session_id"] for row in listed if row["started_at"] == listed[0]["started_at"]
    ]
    assert f"· {listed[0]['service']} ·" in handspan("sessions", cwd=folder).stdout
    refused = handspan("show", "--project", "other", cwd=folder, status=2)
    assert "no session of project other" in refused.stderr


@pytest.mark.parametrize("command", ["sessions", "doctor", "report"])
def test_a_mistyped_filter_gets_the_nearest_name(folder, command):
    said = handspan(command, "--service", "incidnet-desk", cwd=folder).stderr
    assert "has the service incidnet-desk; did you mean incident-desk?" in said


def test_a_command_with_no_dashes_before_it_is_not_taken_for_a_file(tmp_path):
    (program := tmp_path / "bin" / "runner").parent.mkdir()
    program.touch(0o755)
    path = {"PATH": str(program.parent)}
    done = handspan("gate", "runner", "tests", cwd=tmp_path, status=2, env=path)
    assert "handspan gate -- runner tests" in done.stderr


def test_notes_of_one_rule_share_their_help_and_follow_the_faults(tmp_path):
    (tmp_path / "team.jsonl").write_bytes(b"".join(to_json_lines(team())))
    (tmp_path / "handspan.toml").write_text('[rules]\nhidden-failure = { severity = "note" }')
    text = handspan("show", "team.jsonl", cwd=tmp_path).stdout
    assert text.count("note[hidden-failure]") == 2
    assert text.count("help: have the contract ask for failed") == 1


@pytest.mark.parametrize("command", ["show", "doctor", "init", "import", "export"])
def test_a_usage_line_brackets_its_arguments_once(command):
    text = CliRunner().invoke(build_app(), [command, "--help"]).output
    [usage] = [line for line in text.splitlines() if "Usage:" in line]
    assert usage.count("...") <= 1 and "[[" not in usage


def test_show_waits_for_the_run_that_has_just_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(targets, "_SCORING_SECONDS", 90)
    with serving(tmp_path) as server:
        with server.store() as store:
            wait_for(store.scoring, "scoring to start")
        server.send(batch := team())
        assert targets.newest_stored(str(server.db), None, None) == batch.spans[0].trace_id


def test_doctor_names_the_shims_own_switch_for_content(tmp_path):
    subprocess.run(
        [sys.executable, "-c", NO_CONTENT], cwd=tmp_path, check=True, env=clean_environment()
    )
    assert "content=True" in handspan("doctor", "trace.jsonl", cwd=tmp_path).stdout


def test_a_report_links_to_the_dashboard_that_is_running(tmp_path):
    with serving(tmp_path, ui=True) as server:
        assert (
            f"<{server.ui_url}/review" in handspan("report", "--db", server.db, cwd=tmp_path).stdout
        )


def test_help_shows_no_python_types():
    app = build_app()
    for command in [[], *([info.name] for info in app.registered_commands)]:
        text = CliRunner().invoke(app, [*command, "--help"]).output
        assert "--help" in text
        assert re.findall(r"<(?:bool|str|int|float|path|list)\b", text) == [], command


def test_the_start_of_an_id_opens_a_session_and_does_not_prune_it(tmp_path):
    batches = [
        trace(Agent("lead", "Is run-1 late?", "No."), id)
        for id in ("run-1", "run-10", "run-20", "other")
    ]
    lines = b"".join(line for batch in batches for line in to_json_lines(batch))
    handspan("import", "-", stdin=lines.decode(), cwd=tmp_path)

    def run(*arguments, status=0):
        return handspan(*arguments, cwd=tmp_path, status=status)

    shown = json.loads(
        run("show", "run-1", "run-2", batches[1].spans[0].trace_id[:8], "--json").stdout
    )
    assert [session["id"] for session in shown["sessions"]] == ["run-1", "run-20", "run-10"]
    assert run("export", "run-2").stdout == run("export", "run-20").stdout != ""
    for command in ("show", "export"):
        assert "3 sessions: run-1, run-10, run-20" in run(command, "run-", status=2).stderr
    for unknown in ("oth", "un-2"):  # too short; not the start
        assert "no such file, folder or stored session" in run("show", unknown, status=2).stderr
    assert "full id run-2" in run("prune", "--session", "run-2", status=2).stderr


def test_an_export_does_not_replace_a_store(folder):
    store = folder / ".handspan" / "traces.duckdb"
    before = store.read_bytes()
    assert "is a store" in handspan("export", "-o", store, cwd=folder, status=2).stderr
    assert store.read_bytes() == before


def test_an_export_named_html_is_a_replay_in_a_folder_that_is_made(folder):
    handspan("export", "refund-failed", "-o", "new/replay.html", cwd=folder)
    assert (folder / "new" / "replay.html").read_text().lower().startswith("<!doctype html")
    assert "SESSION_ID" in handspan("export", "-o", "all.html", cwd=folder, status=2).stderr


def test_a_backup_to_a_folder_asks_for_a_file(folder):
    assert "name the file" in handspan("backup", "copies/", cwd=folder, status=2).stderr
    assert not (folder / "copies").exists()


def test_only_a_long_wait_is_noted(capsys):
    with waiting("short", after_seconds=600):
        pass
    with waiting("long", after_seconds=0):
        assert wait_for(lambda: capsys.readouterr().err, "the note").strip() == "note: long"


def test_the_shims_warning_gives_the_command_that_brings_in_its_spool(tmp_path):
    spool = tmp_path / ".my cache" / "spool"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        command = [sys.executable, "-c", UNHEARD, f"http://127.0.0.1:{closed.getsockname()[1]}"]
        env = clean_environment(HANDSPAN_SPOOL=str(spool))
        said = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
    handspan(*shlex.split(said.rpartition(": handspan ")[2]), cwd=tmp_path)
    assert "Is anybody there?" in handspan("sessions", cwd=tmp_path).stdout
    assert "already stored" in handspan("import", spool, cwd=tmp_path).stdout
