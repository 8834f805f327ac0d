"""Who may send and who may read, on every port alike."""

from __future__ import annotations

import hmac
import ipaddress
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from handspan_collector.errors import HandspanError
from handspan_collector.server.refusals import RefusedError

_SHORTEST_TOKEN = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    """Raises `HandspanError` if these options would leave a store open to the network."""

    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)  # sends, reads and deletes
    ingest_tokens: tuple[str, ...] = field(default=(), repr=False)  # only send
    allowed_hosts: tuple[str, ...] = ()
    certificate: str | None = None
    private_key: str | None = None

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise HandspanError(
                f"--host {self.host} is open to other machines, and the store holds whole prompts: "
                "set HANDSPAN_TOKEN or --token"
            )
        if self.ingest_tokens and not self.token:
            raise HandspanError("--ingest-token needs --token too, or anyone could still read")
        if self.token in self.ingest_tokens:
            raise HandspanError("--ingest-token must differ from --token, or senders could read")
        for token in (self.token, *self.ingest_tokens) if self.token else ():
            if len(token) < _SHORTEST_TOKEN or not all("!" <= each <= "~" for each in token):
                raise HandspanError(
                    f"a token needs at least {_SHORTEST_TOKEN} ASCII characters and no spaces; "
                    "make one with: openssl rand -hex 24"
                )
        if bool(self.certificate) != bool(self.private_key):
            raise HandspanError("--tls-cert and --tls-key go together")
        if self.certificate and self.private_key:
            _check_certificate(self.certificate, self.private_key)

    def url(self, port: int) -> str:
        """Where this machine reaches the port."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{'https' if self.certificate else 'http'}://{address(host, port)}"

    def check_origin(self, headers: Mapping[str, str]) -> None:
        """Keep out web pages: those on another origin, and those whose name was bound to us."""
        host = headers.get("host", "")
        if not self._knows(_hostname(host)):
            raise RefusedError(
                HTTPStatus.FORBIDDEN, "unknown Host; `handspan serve --allow-host NAME` adds one"
            )
        origin = headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        # Scripts and images are fetched with no Origin. A link may come from anywhere.
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
            headers.get("sec-fetch-dest") != "document"
        )
        if foreign or embedded:
            raise RefusedError(HTTPStatus.FORBIDDEN, "requests from other origins are refused")

    def check_token(self, authorization: str | None, *, reads: bool) -> None:
        if not self.token:
            return
        scheme, _, given = (authorization or "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if same(given, self.token):
            return
        if not any(same(given, token) for token in self.ingest_tokens):
            raise RefusedError(
                HTTPStatus.UNAUTHORIZED,
                "the token is missing or wrong; send the header Authorization: Bearer TOKEN",
            )
        if reads:
            raise RefusedError(HTTPStatus.FORBIDDEN, "an ingest token cannot read")

    def _knows(self, name: str) -> bool:
        if is_loopback(name) or name in map(_hostname, (self.host, *self.allowed_hosts)):
            return bool(name)
        # A server on the network has names that we cannot know, and a token guards it.
        return not is_loopback(self.host) and not self.allowed_hosts


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _hostname(authority: str) -> str:
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _check_certificate(certificate: str, private_key: str) -> None:
    for flag, path in (("--tls-cert", certificate), ("--tls-key", private_key)):
        if not Path(path).is_file():
            raise HandspanError(f"{flag} {path}: no such file")
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise HandspanError(
            f"--tls-cert {certificate} and --tls-key {private_key} must be a PEM certificate and "
            f"its unencrypted key: {error.strerror}"
        ) from None
