"""Logs each service's first spans, so that whoever sets up an exporter sees that it works."""

from __future__ import annotations

import logging

from handspan_collector.model.raw import Batch
from handspan_collector.server.ingest import Sink

MAX_SERVICES = 50  # senders choose the names, so they must not be able to fill the log

_log = logging.getLogger(__name__)


def announcing(sink: Sink) -> Sink:
    seen: set[str] = set()

    def store_and_announce(batch: Batch) -> None:
        sink(batch)
        for source in {id(span.source): span.source for span in batch.spans}.values():
            service = str(source.resource.get("service.name") or "an unnamed service")[:100]
            if service not in seen and len(seen) < MAX_SERVICES:
                seen.add(service)
                _log.info("receiving spans from %s", service)

    return store_and_announce
