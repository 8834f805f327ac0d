"""The store on ClickHouse: a server, a cluster, or the embedded engine.

ClickHouse has no transactions, and collectors and workers do not know of each other. So every
write only adds rows, a repeated row is harmless, and readers take the rows that win a merge.
"""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from handspan_collector.errors import HandspanError

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store


def open_server(url: str) -> Store:
    """`clickhouse://USER:PASSWORD@HOST:PORT/DATABASE?cluster=NAME`; `clickhouses://` is TLS."""
    _require("clickhouse_connect", "clickhouse")
    from handspan_collector.store.clickhouse.address import server_address
    from handspan_collector.store.clickhouse.store import ClickHouseStore

    return ClickHouseStore(server_address(url))


def open_embedded(folder: Path) -> Store:
    """The engine in this process, which must be the only one to hold the folder."""
    _require("clickhouse_connect", "chdb")
    _require("chdb", "chdb")
    from handspan_collector.store.clickhouse.address import embedded_address
    from handspan_collector.store.clickhouse.store import ClickHouseStore

    return ClickHouseStore(embedded_address(folder))


def _require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise HandspanError(f'This store needs the {extra} extra: pip install ".[{extra}]"')
