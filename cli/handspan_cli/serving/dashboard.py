"""The dashboard's process."""

from __future__ import annotations

from handspan_cli.processes import orders_from_parent
from handspan_cli.serving.logs import log_to_stderr
from handspan_cli.serving.memory import collect_garbage_seldom


def main() -> None:
    orders = orders_from_parent()
    log_to_stderr()

    import msgspec

    from handspan_collector.server.access import Access
    from handspan_collector.server.dashboard_guard import DashboardGuard
    from handspan_collector.server.http import http_server
    from handspan_dashboard.launch import create_app

    access, port = msgspec.convert(orders["access"], Access), orders["port"]
    app = DashboardGuard(create_app(orders["db"], otlp_url=orders["otlp_url"]), access, port)
    collect_garbage_seldom()
    http_server(app, access, host=access.host, port=port, lifespan="on").run()


if __name__ == "__main__":
    main()
