"""Where a ClickHouse store is. Nothing here that can be printed holds the password."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from handspan_collector.errors import HandspanError

_FORM = "clickhouse://USER:PASSWORD@HOST:8123/DATABASE?cluster=NAME"
_OPTIONS = ("cluster", "timeout", "ca_cert")
_NAME = re.compile(r"\w[\w-]*", re.ASCII)
_DATABASE = "handspan"
# Under the exporters' 10 s deadline, so that a slow server earns them a 503 and a retry.
_TIMEOUT_SECONDS = 8.0


@dataclass(frozen=True)
class Address:
    label: str
    database: str = _DATABASE
    cluster: str | None = None
    is_embedded: bool = False
    timeout: float = _TIMEOUT_SECONDS  # of each statement on the way to a write
    arguments: dict[str, Any] = field(default_factory=dict, repr=False)  # for `get_client`

    def without_password(self, text: str) -> str:
        if password := self.arguments.get("password"):
            text = text.replace(password, "***").replace(quote(password, safe=""), "***")
        return text


def embedded_address(folder: Path) -> Address:
    if "?" in str(folder):
        raise HandspanError(f"chdb cannot keep a store in {folder}: its path holds a question mark")
    arguments = {"interface": "chdb", "path": str(folder)}
    return Address(f"chdb://{folder}", is_embedded=True, arguments=arguments)


def server_address(url: str) -> Address:
    try:
        parts = urlsplit(url)
        port = parts.port or (8443 if parts.scheme == "clickhouses" else 8123)
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        timeout = float(options.get("timeout", _TIMEOUT_SECONDS))
    except ValueError:
        raise _malformed() from None
    database, cluster = parts.path.strip("/") or _DATABASE, options.get("cluster")
    names = [database] if cluster is None else [database, cluster]
    # An unescaped password spills into the other parts, so no message may repeat them.
    if not parts.hostname or parts.fragment or not all(map(_NAME.fullmatch, names)):
        raise _malformed()
    if options.keys() - set(_OPTIONS) or not 0 < timeout <= 3600:
        raise _malformed()
    arguments = {
        "interface": "https" if parts.scheme == "clickhouses" else "http",
        "host": f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname,
        "port": port,
        "username": unquote(parts.username or "default"),
        "password": unquote(parts.password or "")
        or os.environ.get("HANDSPAN_CLICKHOUSE_PASSWORD", ""),
        "ca_cert": options.get("ca_cert"),
    }
    label = f"{parts.hostname}:{port}/{database}"
    return Address(label, database, cluster, timeout=timeout, arguments=arguments)


def _malformed() -> HandspanError:
    return HandspanError(
        f"A ClickHouse URL looks like {_FORM}, with the options {', '.join(_OPTIONS)}. "
        "Percent-encode the password, or put it in HANDSPAN_CLICKHOUSE_PASSWORD"
    )
