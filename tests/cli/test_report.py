import json

import pytest

from handspan_collector.store import connect
from handspan_evals.review.ledger import record
from handspan_samples import TRACES
from tests.support.commands import handspan

WEEK = ("--week", "2026-W10")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "handspan.toml").write_text('review.public_url = "https://spans.example/team"')
    handspan("import", TRACES / "refund-failed.jsonl", cwd=folder)
    return folder


def test_the_files_name_picks_the_format_and_links_use_the_public_url(folder):
    handspan("report", *WEEK, "-o", "out/review.html", cwd=folder)
    page = (folder / "out/review.html").read_text(encoding="utf-8")
    assert page.startswith("<!doctype html>")
    assert 'href="https://spans.example/team/replay?session=' in page


@pytest.mark.slow
def test_markdown_is_the_default_and_pinned_sessions_export_their_whole_task(folder):
    assert handspan("report", *WEEK, cwd=folder).stdout.startswith("# Weekly review: 2 – 8 Mar")
    assert "no session is pinned" in handspan("report", "--pinned", cwd=folder, status=2).stderr
    (item,) = json.loads(handspan("report", *WEEK, "--json", cwd=folder).stdout)["queue"]
    with connect(folder / ".handspan/traces.duckdb") as store:
        record(store, "pin", item["trace_id"], "pinned", author="Ana")
    exported = json.loads(handspan("report", "--pinned", cwd=folder).stdout)
    assert (exported["session_id"], exported["task"]) == ("refund-failed", item["task"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-o", "review.pdf"], "--format"),
        (["--public-url", "spans"], "not the dashboard's address"),
    ],
)
def test_misuse_is_one_line(folder, arguments, reason):
    (line,) = handspan("report", *arguments, cwd=folder, status=2).stderr.splitlines()
    assert reason in line
