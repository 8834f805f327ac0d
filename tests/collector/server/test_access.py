import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from handspan_collector.errors import HandspanError
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server.access import Access
from handspan_collector.server.collector import collecting
from handspan_collector.server.dashboard_guard import DashboardGuard
from handspan_collector.server.refusals import RefusedError
from tests.support.server import JSON, request

TOKENS = {"token": "reads-and-sends", "ingest_tokens": ("only-sends",)}
FOREIGN = [
    {"Host": "rebound.example"},
    {"Host": "localhost.rebound.example:80"},
    {"Origin": "https://other.example"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"host": "0.0.0.0"}, "set HANDSPAN_TOKEN"),
        ({"host": ""}, "set HANDSPAN_TOKEN"),
        ({"host": "collector.example"}, "set HANDSPAN_TOKEN"),
        ({"ingest_tokens": ("only-sends",)}, "needs --token"),
        ({"token": "the-same", "ingest_tokens": ("the-same",)}, "must differ"),
        ({"token": "short"}, "at least 8"),
        ({"certificate": __file__}, "go together"),
        ({"certificate": "gone.pem", "private_key": __file__}, "--tls-cert gone.pem: no such"),
        ({"certificate": __file__, "private_key": __file__}, "must be a PEM"),
    ],
)
def test_unsafe_or_broken_options_are_refused(options, cause):
    with pytest.raises(HandspanError, match=cause):
        Access(**options)


def test_which_hosts_are_known():
    def knows(name, **options):
        try:
            Access(**options).check_origin({"host": name})
        except RefusedError:
            return False
        return True

    assert knows("localhost:1") and knows("[::1]:4318") and not knows("") and not knows("[")
    assert knows("Traces.example:443", allowed_hosts=("traces.example",))
    assert knows("any.example", host="0.0.0.0", **TOKENS)
    assert not knows("any.example", host="0.0.0.0", allowed_hosts=("traces.example",), **TOKENS)


def test_each_route_of_the_collector_checks_token_host_and_origin(tmp_path):
    def statuses(headers):
        return [
            request(method, receiver.url + path, b"{}", JSON | headers).status
            for method, path in [
                ("GET", "/healthz"),
                ("POST", "/v1/traces"),
                ("POST", "/api/v1/status"),
                ("GET", "/metrics"),
            ]
        ]

    db = str(tmp_path / "traces.duckdb")
    with collecting(db, Redactor(), Access(**TOKENS), port=0, grpc_port=None) as receiver:
        assert statuses({}) == statuses(bearer("wrong-é")) == [200, 401, 401, 401]
        assert statuses(bearer("only-sends")) == [200, 200, 403, 403]
        assert statuses(bearer("reads-and-sends") | {"Origin": receiver.url}) == [200] * 4
        for headers in FOREIGN:
            assert statuses(bearer("reads-and-sends") | headers) == [403] * 4


def dashboard(**options):
    async def talk(websocket):
        await websocket.accept()
        await websocket.close()

    page = Route("/replay", lambda _: PlainTextResponse("prompts"))
    app = DashboardGuard(Starlette(routes=[page, WebSocketRoute("/", talk)]), Access(**options), 1)
    return TestClient(app, "http://127.0.0.1")


def may_talk(client, headers=None):
    try:
        with client.websocket_connect("ws://127.0.0.1/", headers=dict(headers or {})):
            return True
    except WebSocketDisconnect:
        return False


@pytest.mark.parametrize("headers", FOREIGN)
def test_another_origin_cannot_read_the_dashboard(headers):
    client = dashboard()
    assert client.get("/replay", headers=headers).status_code == 403
    assert not may_talk(client, headers)
    assert may_talk(client, {"Origin": "http://127.0.0.1"})


def test_a_link_from_another_site_opens_the_dashboard():
    followed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert dashboard().get("/replay", headers=followed).text == "prompts"


def test_a_browser_signs_in_and_lands_where_its_link_pointed():
    client = dashboard(**TOKENS)
    assert client.get("/replay").status_code == 401 and not may_talk(client)
    assert client.get("/replay", headers=bearer("only-sends")).status_code == 403
    assert client.post("/replay", data={"token": "only-sends"}).status_code == 401
    reply = client.post("/replay?session=7", data={"token": "reads-and-sends"})
    assert (reply.text, str(reply.url)) == ("prompts", "http://127.0.0.1/replay?session=7")
    assert may_talk(client)
    assert "reads-and-sends" not in reply.history[0].headers["set-cookie"]
