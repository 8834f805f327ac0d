"""`/metrics`, in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from handspan_collector.errors import HandspanError
from handspan_collector.server.access import Access
from handspan_collector.server.ingest import Ingest
from handspan_collector.store.interface import Store


def route(store: Store, ingest: Ingest, access: Access) -> Route:
    registry = CollectorRegistry()
    registry.register(_Figures(store, ingest))
    ProcessCollector(registry=registry)

    def scrape(request: Request) -> Response:
        access.check_origin(request.headers)
        access.check_token(request.headers.get("authorization"), reads=True)
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), media_type=media_type)

    return Route("/metrics", scrape)


class _Figures(Collector):
    def __init__(self, store: Store, ingest: Ingest) -> None:
        self._store, self._ingest = store, ingest

    def collect(self) -> Iterator[Metric]:
        totals = self._ingest.totals
        yield _counter(
            "export_requests",
            "OTLP requests, by the HTTP status that they got or that their gRPC code stands for",
            ["transport", "status"],
            {(way, str(int(status))): n for (way, status), n in dict(totals.requests).items()},
        )
        yield _counter(
            "accepted_records",
            "Records acknowledged, resent ones included",
            ["kind"],
            {("span",): totals.spans, ("log",): totals.logs},
        )
        yield _counter(
            "rejected_records",
            "Invalid records left out",
            ["reason"],
            {(reason,): count for reason, count in dict(totals.rejected).items()},
        )
        yield _counter("received_bytes", "Bytes decoded", [], {(): totals.bytes})
        yield _gauge("queued_bytes", "Bytes of requests in flight", self._ingest.budget.used)
        try:
            status = self._store.status()
        except HandspanError:
            status = None
        healthy = status is not None and self._ingest.fault is None
        yield _gauge("store_up", "1 if the store answers and took the last write", healthy)
        if status:
            yield _gauge("stored_spans", "Spans in the store", status.spans)
            yield _gauge("stored_logs", "Log records in the store", status.logs)
            yield _gauge("stored_sessions", "Scored sessions in the store", status.sessions)
            yield _gauge("pending_traces", "Traces that wait to be scored", status.pending)
            if status.size_bytes is not None:
                yield _gauge("store_bytes", "The store's size on disk", status.size_bytes)


def _counter(
    name: str, help: str, labels: list[str], values: Mapping[tuple[str, ...], int]
) -> Metric:
    family = CounterMetricFamily(f"handspan_{name}", help, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


def _gauge(name: str, help: str, value: float) -> Metric:
    return GaugeMetricFamily(f"handspan_{name}", help, value)
