"""Retention, backups, metrics and privacy, on a running server."""

import json
import time

import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from handspan_collector.model.raw import Batch
from tests.collector.otlp.test_secrets import GITHUB
from tests.collector.otlp.wire import exported, json_of, span
from tests.support.commands import handspan
from tests.support.server import request, serving, wait_for
from tests.support.traces import Agent, merge, trace

DAY_NS = 86_400 * 10**9


def session(name, days_old=0, task="Do the work."):
    start = time.time_ns() - days_old * DAY_NS - 10**10
    return trace(Agent("lead", task, steps=[Agent("worker")]), name, start_ns=start)


def session_ids(store):
    return sorted(store.sql("SELECT session_id FROM sessions")["session_id"].to_pylist())


def on_disk(server):
    return b"".join(file.read_bytes() for file in server.db.parent.rglob("*") if file.is_file())


def test_backup_prune_and_restore_while_serving(tmp_path):
    def run(*arguments, **options):
        return handspan(*arguments, "--db", server.db, cwd=tmp_path, **options)

    old, private, kept = session("old", 40), session("private-7731"), session("kept")
    with serving(tmp_path) as server:
        server.send(merge(old, private, kept))
        server.wait_until_scored(3)
        run("backup", "copies/monday.duckdb")
        assert "exists already" in run("backup", "copies/monday.duckdb", status=2).stderr

        refused = run("prune", "--session", "kept", "--session", "unknown", status=2)
        assert "nothing was removed" in refused.stderr
        assert "minutes" in run("prune", "--older-than", "6m", status=2).stderr
        assert "has not come yet" in run("prune", "--older-than", "2199-01-01", status=2).stderr
        both = ("--older-than", "30d", "--session", "private-7731", "--session", "old")
        *listed, total = run("prune", *both, "--dry-run").stdout.splitlines()
        assert [line.split()[2] for line in listed] == ["private-7731", "old"]
        assert total.startswith("Would remove 2 traces: 2 of 3 scored sessions.")
        assert json.loads(run("prune", *both, "--dry-run", "--json").stdout)["traces"] == 2
        assert b"private-7731" in on_disk(server)
        pruned = run("prune", "--older-than", "30d", "--session", "private-7731", "--json")
        assert json.loads(pruned.stdout)["traces"] == 2
        assert b"private-7731" not in on_disk(server)

        server.send(session("later"))
        server.wait_until_scored(2)
        assert session_ids(server.store()) == ["kept", "later"]
        server.stop()

    # A restore: the copy takes the place of the store.
    (tmp_path / "copies" / "monday.duckdb").replace(server.db)
    with serving(tmp_path, "--no-scoring") as restored:
        assert session_ids(restored.store()) == ["kept", "old", "private-7731"]
        back = restored.store().read([old.spans[0].trace_id])
        assert sorted(map(json_of, back.spans)) == sorted(map(json_of, old.spans))


@pytest.mark.slow
def test_the_retention_setting_removes_old_sessions(tmp_path):
    db = tmp_path / "traces.duckdb"
    (tmp_path / "t.jsonl").write_bytes(exported(merge(session("old", 8), session("new", 6))))
    handspan("import", "t.jsonl", "--db", db, cwd=tmp_path)
    assert "say what to remove" in handspan("prune", "--db", db, cwd=tmp_path, status=2).stderr
    with serving(tmp_path, "--no-scoring", db=db, config="[retention]\ndays = 7") as server:
        wait_for(lambda: "removed 1 trace older than 7 days" in server.log, "the sweep")
        assert session_ids(server.store()) == ["new"]
        server.stop()
    (tmp_path / "handspan.toml").write_text("[retention]\ndays = 5")
    assert handspan("prune", "--db", db, cwd=tmp_path).stdout.startswith("Removed 1 trace.")


def test_metrics_and_status_show_the_backlog_and_what_was_rejected(tmp_path):
    with serving(tmp_path, "--no-scoring") as server:
        server.send(Batch([span(), span(2), span(3, trace_id="")]))
        request("POST", server.url + "/v1/traces", b"", {"Content-Type": "text/plain"})
        text = request("GET", server.url + "/metrics").body.decode()
        rejected = server.store().status().rejected
    figures = {
        (sample.name.removeprefix("handspan_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    (reason,) = rejected
    assert figures["rejected_records_total", reason] == rejected[reason] == 1
    assert figures["accepted_records_total", "span"] == figures["stored_spans",] == 2
    assert figures["export_requests_total", "415", "http"] == figures["pending_traces",] == 1
    assert "refused an export with status 415" in server.log


def test_the_servers_redaction_holds_for_senders_and_for_imports(tmp_path):
    config = "[redaction]\npatterns = { customer = 'CUST-\\d+' }"
    sent, imported = (session(name, task=f"CUST-4471 {GITHUB}") for name in ("sent", "imported"))
    (tmp_path / "t.jsonl").write_bytes(exported(imported))
    with serving(tmp_path / "server", "--no-scoring", config=config) as server:
        server.send(sent)
        handspan("import", "t.jsonl", "--db", server.db, cwd=tmp_path)
        for batch in (sent, imported):
            text = exported(server.store().read([batch.spans[0].trace_id])).decode()
            assert "[REDACTED:customer:" in text and "CUST-" not in text and GITHUB not in text
        assert {file.stat().st_mode & 0o077 for file in server.db.parent.iterdir()} == {0}


@pytest.mark.slow
def test_tokens_and_tls_guard_every_part_and_the_parts_still_reach_each_other(tmp_path):
    authority, pem, trust = trustme.CA(), tmp_path / "server.pem", tmp_path / "ca.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(trust)
    env = {"HANDSPAN_TOKEN": "reads-and-sends", "HANDSPAN_INGEST_TOKEN": "first-team second-team"}
    with serving(tmp_path, "--tls-cert", pem, "--tls-key", pem, ui=True, env=env) as server:
        server.send(session("guarded"), {"Authorization": "Bearer second-team"}, trust)
        server.wait_until_scored()
        replay = f"{server.ui_url}/api/replay/outline?session=guarded"
        for token, status in [("", 401), ("second-team", 403), ("reads-and-sends", 200)]:
            headers = {"Authorization": f"Bearer {token}"}
            assert request("GET", replay, None, headers, trust).status == status

        remote = ["sessions", "--json", "--db", server.url]
        trusting = {"SSL_CERT_FILE": str(trust)}
        assert "guarded" in handspan(*remote, cwd=tmp_path, env=trusting | env).stdout
        assert "HANDSPAN_TOKEN" in handspan(*remote, cwd=tmp_path, env=trusting, status=2).stderr
    assert server.ui_url.startswith("https:") and "reads-and-sends" not in server.log
