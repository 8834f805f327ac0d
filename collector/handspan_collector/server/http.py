"""The HTTP server's settings, which the collector and the dashboard share."""

from __future__ import annotations

from typing import Any

import uvicorn
from starlette.types import ASGIApp

from handspan_collector.server.access import Access

GRACE_SECONDS = 3  # for requests in flight, when stopping


def http_server(app: ASGIApp, access: Access, **options: Any) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ssl_certfile=access.certificate,
        ssl_keyfile=access.private_key,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=120,  # longer than senders idle, or they race with the close
        timeout_graceful_shutdown=GRACE_SECONDS,
        **options,
    )
    return uvicorn.Server(config)
