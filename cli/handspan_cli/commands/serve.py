from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from handspan_cli import options

EXAMPLE = "handspan serve --port 4318 --ui-port 8501"


def _port(flag: str, help: str) -> Any:
    return typer.Option(flag, min=0, max=65535, metavar="PORT", help=help)


def _security(flag: str, metavar: str, help: str, envvar: str | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, envvar=envvar, rich_help_panel="Access")


def command(
    db: options.Db = None,
    config: options.Config = None,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, _port("--port", "OTLP/HTTP and the query API. 0 picks a port.")] = 4318,
    grpc_port: Annotated[int, _port("--grpc-port", "OTLP/gRPC.")] = 4317,
    ui_port: Annotated[int, _port("--ui-port", "The dashboard.")] = 8501,
    no_ui: Annotated[bool, typer.Option("--no-ui", help="Leave out the dashboard.")] = False,
    no_grpc: Annotated[bool, typer.Option("--no-grpc", help="Leave out OTLP/gRPC.")] = False,
    no_scoring: Annotated[
        bool, typer.Option("--no-scoring", help="Leave scoring to `handspan eval`.")
    ] = False,
    token: Annotated[
        str | None, _security("--token", "TOKEN", "Needed to send and to read.", "HANDSPAN_TOKEN")
    ] = None,
    ingest_token: Annotated[
        list[str] | None,
        _security("--ingest-token", "TOKEN", "May only send. Repeatable.", "HANDSPAN_INGEST_TOKEN"),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        _security("--allow-host", "NAME", "A name that clients or a proxy use. Repeatable."),
    ] = None,
    tls_cert: Annotated[
        Path | None, _security("--tls-cert", "FILE", "A PEM certificate, for every port.")
    ] = None,
    tls_key: Annotated[Path | None, _security("--tls-key", "FILE", "Its private key.")] = None,
) -> None:
    """Receive traces, score them as they come, and serve the dashboard."""
    from handspan_cli.serving import serve
    from handspan_collector.server.access import Access
    from handspan_evals.settings import default_db, load_settings

    access = Access(
        host=host,
        token=token or None,
        ingest_tokens=tuple(ingest_token or ()),
        allowed_hosts=tuple(allow_host or ()),
        certificate=str(tls_cert.absolute()) if tls_cert else None,
        private_key=str(tls_key.absolute()) if tls_key else None,
    )
    serve(
        db or default_db(),
        load_settings(config),
        access=access,
        port=port,
        grpc_port=None if no_grpc else grpc_port,
        ui_port=None if no_ui else ui_port,
        scoring=not no_scoring,
    )
