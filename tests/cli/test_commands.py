"""show, sessions, sql, import, export and eval, as a user runs them."""

import csv
import io
import json
import os
import pty
import subprocess
import sys

import pytest

from handspan_collector.otlp.encode import to_json_lines
from handspan_collector.store import connect
from handspan_samples import FEATURED, TRACES
from tests.collector.store.records import review
from tests.support.commands import handspan
from tests.support.server import clean_environment
from tests.support.traces import Agent, Tool, trace

FAILED = TRACES / f"{FEATURED}.jsonl"
NASTY = "=cmd|x \x1b]0;owned\x07 [bold]b[/bold] :smile: \u202e"
TIGHT = '[agents."*"]\nbudget = { iterations = 1 }'


def write(path, batch):
    path.write_bytes(b"".join(to_json_lines(batch)))
    return path


def run_json(*arguments, cwd):
    return json.loads(handspan(*arguments, "--json", cwd=cwd).stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has a store, which no test changes."""
    folder = tmp_path_factory.mktemp("project")
    child = Agent(NASTY, NASTY, "All checks passed.", [Tool(NASTY, {}, NASTY, failed=True)])
    nasty = write(folder / "nasty.jsonl", trace(Agent("lead", NASTY, NASTY, [child]), "nasty"))
    handspan("import", nasty, *TRACES.glob("refund-*"), cwd=folder)
    return folder


def test_a_stored_session_equals_its_file_and_standard_input(folder):
    from_file = run_json("show", FAILED, cwd=folder)
    assert run_json("show", FEATURED, cwd=folder) == from_file
    piped = handspan("show", "-", "--json", cwd=folder, stdin=FAILED.read_text())
    assert json.loads(piped.stdout) == from_file
    assert from_file["sessions"][0]["findings"][0]["rule"] == "hidden-failure"


def test_show_needs_no_store_and_leaves_none(tmp_path):
    text = handspan("show", FAILED, cwd=tmp_path).stdout
    assert "error[hidden-failure]" in text and "help:" in text
    assert list(tmp_path.iterdir()) == []


def test_sessions_are_filtered(folder):
    listed = run_json("sessions", "--rule", "poisoned-context", cwd=folder)["sessions"]
    assert [row["session_id"] for row in listed] == [FEATURED]


@pytest.mark.parametrize(
    "command", [["show", "nasty"], ["sessions"], ["sql", "select agent from agent_runs"]]
)
def test_trace_text_stays_text_in_a_terminal(folder, command):
    text = handspan(*command, cwd=folder, env={"COLUMNS": "200"}).stdout
    assert "[bold]b[/bold] :smile:" in text
    assert not {"\x1b", "\x07", "\u202e"} & set(text)


def test_sql_as_json_and_as_csv_that_holds_no_formula(folder):
    query = "select sum(delegations) as n, -1 as n, any_value(task) from sessions where session_id = 'nasty'"  # noqa: E501
    (row,) = run_json("sql", query, cwd=folder)
    assert (row["n"], row["n_1"]) == (1, -1)
    _, cells = csv.reader(io.StringIO(handspan("sql", query, "--csv", cwd=folder).stdout))
    assert cells[:2] == ["1", "-1"] and cells[2].startswith("'=cmd")
    cut = handspan("sql", "from range(5)", "--max-rows", 2, "--json", cwd=folder)
    assert len(json.loads(cut.stdout)) == 2 and "first 2 rows" in cut.stderr


def test_other_settings_score_in_memory_until_eval_applies_them(tmp_path):
    def overruns():
        return run_json("sql", "from findings where rule = 'budget-overrun'", cwd=tmp_path)

    handspan("import", FAILED, cwd=tmp_path)
    (tmp_path / "handspan.toml").write_text(TIGHT)
    shown = handspan("show", FEATURED, cwd=tmp_path)
    assert "budget-overrun" in shown.stdout and "scored in memory" in shown.stderr
    assert not overruns()
    assert run_json("eval", cwd=tmp_path)["traces"] == 1
    assert overruns()


def test_an_export_carries_reviews_and_importing_twice_changes_nothing(tmp_path):
    handspan("import", *TRACES.glob("refund-*"), cwd=tmp_path)
    with connect(tmp_path / ".handspan/traces.duckdb") as store:
        (trace_id,) = store.resolve(FEATURED)
        pin = review("1", "pin", trace_id, "pinned", trace_id=trace_id)
        store.add_reviews([pin])
    handspan("export", "--pinned", "-o", "pinned.jsonl", cwd=tmp_path)
    again = ["import", "pinned.jsonl", "--db", "new.duckdb"]
    first, second = run_json(*again, cwd=tmp_path), run_json(*again, cwd=tmp_path)
    assert (second["spans"], second["already_stored"]) == (0, first["spans"] + first["logs"])
    with connect(tmp_path / "new.duckdb") as copy:
        assert (copy.trace_ids(), copy.reviews()) == ([trace_id], [pin])


def test_a_file_exports_as_one_html_replay(tmp_path):
    handspan("export", FAILED, "--html", "-o", "replay.html", cwd=tmp_path)
    assert "<html" in (tmp_path / "replay.html").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["show", "missing.jsonl"], "missing.jsonl: no such file"),
        (["import", "missing.jsonl"], "missing.jsonl: no such file"),
        (["show", FAILED, "--config", "absent.toml"], "absent.toml"),
        (["sessions", "--since", "yesterday-ish"], "'yesterday-ish' is not a time"),
        (["sessions", "--db", "elsewhere.duckdb"], "no store at"),
        (["sql", "select * from span"], "span"),
        (["eval", "--shard", "9/8"], "--shard 9/8"),
        (["export", "nothing"], "'nothing'"),
        (["export", "-o", FAILED / "below-a-file"], FAILED.name),
    ],
)
def test_bad_input_gets_one_line_and_status_2(folder, command, cause):
    done = handspan(*command, cwd=folder, status=2)
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert done.stdout == ""


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(tmp_path, env, coloured):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in clean_environment().items() if "COLOR" not in k}
    command = [sys.executable, "-m", "handspan_cli", "show", str(FAILED)]
    with subprocess.Popen(command, stdout=theirs, env=environment | env | {"TERM": "xterm"}):
        os.close(theirs)
        text = b""
        while b"help:" not in text:
            text += os.read(ours, 4096)
    os.close(ours)
    assert (b"31m" in text) == coloured


def test_a_pipe_that_takes_only_ascii_still_gets_the_findings(tmp_path):
    text = handspan("show", FAILED, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert text.isascii() and "error[hidden-failure]" in text
