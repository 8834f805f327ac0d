"""The SDK's OTLP exporters, made to say why an export failed and to leave retries to us."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import requests

from handspan._export.items import Item, SpanItem
from handspan._guard import warn_once

SENDER_THREAD = "handspan-send"
TOO_LARGE = 413
_PACKAGE = "opentelemetry.exporter.otlp.proto"


class _NoRetryError(Exception):
    """Not a connection error, so the exporter gives up at once."""


class _Session(requests.Session):
    status: int | None = TOO_LARGE

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        self.status = None
        try:
            try:
                response = super().request(*arguments, **options)
            except requests.ConnectionError:  # perhaps a kept connection that had gone stale
                response = super().request(*arguments, **options)
        except requests.RequestException as error:
            raise _NoRetryError from error
        self.status = response.status_code
        if response.status_code >= 300:
            raise _NoRetryError
        return response


class Exporters:
    """With no `endpoint`, the standard variables choose the address and the protocol."""

    def __init__(self, endpoint: str | None) -> None:
        base = endpoint and (endpoint if "://" in endpoint else f"http://{endpoint}")
        base = base and base.rstrip("/").removesuffix("/v1/traces")
        self.address = base or _setting("TRACES", "ENDPOINT") or "http://localhost:4318"
        self._session = _Session()
        self._spans = self._exporter("traces", "trace_exporter", "OTLPSpanExporter", base)
        self._logs = self._exporter("logs", "log_exporter", "OTLPLogExporter", base)
        if not base and os.environ.get("OTEL_LOGS_EXPORTER") == "none":
            self._logs = None

    def export(self, items: Sequence[Item]) -> int | None:
        """Items of one signal. Gives the HTTP status, or None if there was no answer."""
        exporter = self._spans if isinstance(items[0], SpanItem) else self._logs
        if exporter is None:
            return 200
        # The HTTP exporter refuses an oversized request itself, without making it.
        self._session.status = TOO_LARGE if ".http." in type(exporter).__module__ else None
        return 200 if exporter.export(items).name == "SUCCESS" else self._session.status

    def _exporter(self, signal: str, module: str, name: str, base: str | None) -> Any:
        if not base and _setting(signal.upper(), "PROTOCOL") == "grpc":
            try:
                _quieten(f"{_PACKAGE}.grpc.exporter")
                return getattr(import_module(f"{_PACKAGE}.grpc.{module}"), name)()
            except ImportError:
                warn_once("gRPC needs opentelemetry-exporter-otlp-proto-grpc; HTTP is used")
        url = f"{base}/v1/{signal}" if base else None
        if url is None and signal == "logs" and not _setting("LOGS", "ENDPOINT"):
            url = f"{self.address.removesuffix('/v1/traces')}/v1/logs"  # beside the spans
        token = os.environ.get("HANDSPAN_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else None
        _quieten(f"{_PACKAGE}.http.{module}")
        exporter = getattr(import_module(f"{_PACKAGE}.http.{module}"), name)
        return exporter(endpoint=url, headers=headers, session=self._session)


def _setting(signal: str, name: str) -> str | None:
    prefix = "OTEL_EXPORTER_OTLP"
    return os.environ.get(f"{prefix}_{signal}_{name}") or os.environ.get(f"{prefix}_{name}")


def _quieten(logger: str) -> None:
    """It would report each failed attempt as a loss. The application's exporters still log."""
    logging.getLogger(logger).addFilter(_is_the_applications)


def _is_the_applications(_: logging.LogRecord) -> bool:
    return threading.current_thread().name != SENDER_THREAD
