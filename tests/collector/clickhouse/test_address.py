import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.store.clickhouse.address import server_address


def test_defaults_and_a_password_from_the_environment(monkeypatch):
    monkeypatch.setenv("HANDSPAN_CLICKHOUSE_PASSWORD", "tulip")
    address = server_address("clickhouses://127.0.0.1")
    assert (address.label, address.cluster) == ("127.0.0.1:8443/handspan", None)
    assert address.arguments["password"] == "tulip"
    assert "tulip" not in repr(address) + address.without_password("wrong: tulip")


@pytest.mark.parametrize(
    "url",
    [
        "clickhouse://me:tulip/x@127.0.0.1/db",
        "clickhouse://me:1#tulip@127.0.0.1/db",
        "clickhouse://me:1?tulip@127.0.0.1/db",
        "clickhouse://me:tulip@127.0.0.1/a`b",
        "clickhouse://me:tulip@127.0.0.1/db?cluster=a'b",
        "clickhouse://me:tulip@127.0.0.1/db?timeout=soon",
        "clickhouse://me:tulip@/db",
    ],
)
def test_a_malformed_url_is_explained_without_its_password(url):
    with pytest.raises(HandspanError, match="A ClickHouse URL looks like") as refusal:
        server_address(url)
    assert "tulip" not in str(refusal.value)
