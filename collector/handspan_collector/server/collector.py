"""The collector: a store that it owns, a receiver that fills it, and an API that reads it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server import metrics, query_api, retention
from handspan_collector.server.access import Access
from handspan_collector.server.arrivals import announcing
from handspan_collector.server.receiver import Receiver
from handspan_collector.store import own


@contextmanager
def collecting(
    db: str,
    redactor: Redactor,
    access: Access,
    *,
    port: int,
    grpc_port: int | None,
    retention_days: float | None = None,
    dashboard: str | None = None,
) -> Iterator[Receiver]:
    with ExitStack() as stack:
        owner = stack.enter_context(own(db))
        store = owner.store
        receiver = Receiver(
            announcing(store.write),
            redactor,
            access=access,
            port=port,
            grpc_port=grpc_port,
            on_rejected=store.count_rejected,
            more_routes=lambda ingest: [
                query_api.route(store, redactor, access, ingest.budget),
                metrics.route(store, ingest, access),
            ],
        )
        stack.enter_context(receiver)
        owner.announce(receiver.url, access.token, access.certificate, dashboard)
        if retention_days:
            stack.enter_context(retention.keeping(store, retention_days))
        yield receiver


def warm_up() -> None:
    """Arrow imports pandas for its first array, which takes longer than an exiting sender waits."""
    import pyarrow as pa

    pa.array([""])
