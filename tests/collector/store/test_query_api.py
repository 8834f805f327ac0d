"""The codec and the client. The conformance suite covers what each operation does."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from handspan_collector.errors import HandspanError, NotFoundError, StoreUnavailableError
from handspan_collector.model.raw import Batch
from handspan_collector.store import Store, client, connect, own, rpc
from handspan_collector.store.interface import Written
from tests.collector.store.records import A, log, noise, of_every_kind, same, span
from tests.collector.store.test_holding import serving


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with own(tmp_path_factory.mktemp("api") / "traces.duckdb") as owner:
        yield owner.store


def test_every_method_of_a_store_is_an_operation():
    assert set(rpc.OPERATIONS) == {name for name in vars(Store) if name[0] != "_"} - {"close"}


def test_requests_and_replies_are_plain_json(store):
    assert rpc.answer(store, "count_rejected", b'{"reason": "late", "count": 2}') == b"null"
    assert json.loads(rpc.answer(store, "status", b""))["rejected"] == {"late": 2}


@pytest.mark.parametrize(
    ("operation", "body", "status", "cause"),
    [
        ("close", b"{}", 404, "no operation 'close'"),
        ("read", b"{", 400, "truncated"),
        ("read", b"{}", 400, "trace_ids"),
        ("read", b'{"trace_ids": "a"}', 400, "array"),
        ("read", b'{"trace_ids": ["\xff"]}', 400, "UTF-8"),
        ("status", b'{"verbose": true}', 400, "verbose"),
        ("table", b'{"name": "spans", "selection": {}}', 400, "spans"),
        ("table", b'{"name": "gaps", "selection": {}, "limit": -1}', 400, "limit"),
        ("table", b'{"name": "gaps", "selection": {}, "limit": 1%s}' % (b"0" * 19), 400, "limit"),
        ("sql", b'{"query": "select 1", "seconds": -1}', 400, "seconds"),
        ("link", b'{"keys": {"a": [%d]}}' % 2**64, 400, "out of range"),
        ("pending", b'{"limit": 1, "stale_before_ns": 0, "shard": {"count": 0}}', 400, "shard"),
        ("write", b"", 400, "not a packed batch"),
    ],
)
def test_a_bad_request_names_its_fault(store, operation, body, status, cause):
    with pytest.raises(HandspanError, match=cause) as refusal:
        rpc.answer(store, operation, body)
    assert rpc.status_of(refusal.value) == status


def test_a_write_that_was_cut_off_stores_nothing(store):
    body, _ = rpc.encode_request("write", {"batch": of_every_kind()})
    for length in range(1, len(body) - 200, 997):
        with pytest.raises(HandspanError, match="not a packed batch"):
            rpc.answer(store, "write", body[:length])
    assert store.trace_ids() == []


def test_a_write_too_large_for_one_request_is_split(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_LARGEST_WRITE", 30_000)
    batch = Batch([span(A, n, {"text": noise(n, 9000)}) for n in range(1, 8)], [log(A)])
    with serving(tmp_path / "db") as server, connect(server.url) as store:
        assert store.write(batch) == Written(7, 1)
        assert same(store.read([A]), batch)
        with pytest.raises(HandspanError, match="One record is larger"):
            store.write(Batch([span(A, 9, {"text": noise(9, 40_000)})]))


def test_a_url_takes_its_token_from_the_environment(tmp_path, monkeypatch):
    token = "a-long-enough-token-for-a-test"
    with serving(tmp_path / "db", token=token) as server:
        monkeypatch.delenv("HANDSPAN_TOKEN", raising=False)
        with pytest.raises(HandspanError, match="set HANDSPAN_TOKEN"):
            connect(server.url).status()
        monkeypatch.setenv("HANDSPAN_TOKEN", token)
        assert connect(f"{server.url}/").status().spans == 0


@contextmanager
def answering(status, body):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if status:
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}"
        thread.join()


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (None, StoreUnavailableError, "Cannot reach the server at http://127"),
        (200, HandspanError, "did not answer as a Handspan server"),
        (404, NotFoundError, "<html>"),
        (502, StoreUnavailableError, "answered 502"),
        (503, StoreUnavailableError, "<html>"),
    ],
)
def test_a_server_that_is_not_ours_or_not_well_gives_a_clear_error(status, kind, cause):
    with answering(status, b"<html>\x1b[2J") as url, pytest.raises(kind, match=cause) as error:
        connect(url).sql("select 1")
    assert "\x1b" not in str(error.value)
