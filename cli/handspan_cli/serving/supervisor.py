"""Start the three parts, say where they listen, and keep them running."""

from __future__ import annotations

import re
import socket
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from handspan_cli.output import warn
from handspan_cli.processes import Child, until_signalled
from handspan_cli.serving.logs import log_to_stderr
from handspan_cli.serving.memory import collect_garbage_seldom, keep_freed_buffers
from handspan_collector.errors import HandspanError
from handspan_collector.server import ports
from handspan_collector.server.access import Access, is_loopback

if TYPE_CHECKING:
    from handspan_evals.settings import Settings

_WATCH_SECONDS = 0.5


def serve(
    db: str | Path,
    settings: Settings,
    *,
    access: Access | None = None,
    port: int = 4318,
    grpc_port: int | None = 4317,
    ui_port: int | None = 8501,
    scoring: bool = True,
    on_ready: Callable[[str | None], object] | None = None,
) -> None:
    """Run until a signal comes. Port 0 picks a free one, and None leaves that part out.

    `on_ready` gets the dashboard's address, once every part answers.
    """
    access = access or Access()
    db = str(db) if "://" in str(db) else str(Path(db).expanduser().absolute())
    with until_signalled(), ExitStack() as stack:
        from handspan_collector.otlp.redaction import Redactor
        from handspan_collector.server.collector import collecting, warm_up

        _check_ports(access.host, {"--port": port, "--grpc-port": grpc_port, "--ui-port": ui_port})
        log_to_stderr()
        reserved, ui_url = stack.enter_context(ExitStack()), None
        if ui_port is not None:  # held, so that the collector cannot pick the same free port
            listener = reserved.enter_context(ports.listen(access.host, ui_port, "--ui-port"))
            ui_url = access.url(ui_port := listener.getsockname()[1])
        receiver = stack.enter_context(
            collecting(
                db,
                Redactor(settings.redaction),
                access,
                port=port,
                grpc_port=grpc_port,
                retention_days=settings.retention.days,
                dashboard=ui_url,
            )
        )
        reserved.close()
        collect_garbage_seldom()
        keep_freed_buffers()
        # A query lets go of the interpreter dozens of times, and waits this long for ingest.
        sys.setswitchinterval(0.0005)
        _say("Store", _without_credentials(db))
        _say("Settings", settings.path)
        _say("OTLP/HTTP", receiver.url)
        _say("OTLP/gRPC", receiver.grpc_url)
        if not (is_loopback(access.host) or access.certificate):
            warn("tokens and prompts cross the network unencrypted; see --tls-cert")

        env = {"HANDSPAN_CONFIG": settings.path} if settings.path else {}
        children = []
        if scoring:
            orders = {"db": db, "settings": settings.to_json()}
            scorer = Child("scoring", f"{__package__}.scorer", orders, env)
            children.append(stack.enter_context(scorer))
        if ui_port is not None:
            ui = {"db": db, "port": ui_port, "access": asdict(access), "otlp_url": receiver.url}
            dashboard = Child("the dashboard", f"{__package__}.dashboard", ui, env)
            children.append(stack.enter_context(dashboard))
        warm_up()  # while the children start
        if ui_url:
            _wait_until_listening(dashboard, ui_url)
        _say("Dashboard", ui_url)
        print("Ready. Ctrl-C stops it.", file=sys.stderr, flush=True)
        if on_ready:
            on_ready(ui_url)
        while True:
            time.sleep(_WATCH_SECONDS)
            for child in children:
                child.keep_alive()


def _check_ports(host: str, wanted: Mapping[str, int | None]) -> None:
    """Before the store is touched, and all at once, which finds one port given twice."""
    with ExitStack() as stack:
        for flag, port in wanted.items():
            if port is not None:
                stack.enter_context(ports.listen(host, port, flag))


def _without_credentials(db: str) -> str:
    return re.sub(r"://.*@", "://", db).partition("?")[0] if "://" in db else db


def _say(label: str, value: str | None) -> None:
    if value:
        print(f"{label:<10} {value}", file=sys.stderr, flush=True)


def _wait_until_listening(child: Child, url: str) -> None:
    parts = urlsplit(url)
    while child.running:
        try:
            socket.create_connection((parts.hostname, parts.port or 0), timeout=1).close()
            return
        except OSError:
            time.sleep(0.1)
    raise HandspanError(f"{child.name} did not start; --no-ui serves without it")
