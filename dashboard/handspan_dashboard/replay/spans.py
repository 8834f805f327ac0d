"""One span as it was sent, for the Span panel."""

from __future__ import annotations

import base64
import json

from handspan_collector.model.raw import Attributes, JsonArray, Span, Value
from handspan_dashboard.replay.texts import Json, Texts, present

_STATUSES = {0: "unset", 1: "ok", 2: "error"}


def span_detail(span: Span, texts: Texts) -> Json:
    """Ids and nanoseconds are strings, as JavaScript's numbers cannot hold them."""
    return present(
        name=texts.ref(span.name),
        traceId=span.trace_id,
        spanId=span.span_id,
        parentSpanId=span.parent_id,
        startTimeUnixNano=str(span.start_ns),
        endTimeUnixNano=str(span.end_ns),
        status=_STATUSES.get(span.status_code, str(span.status_code)),
        statusMessage=texts.ref(span.status_message),
        scope=f"{span.source.scope_name} {span.source.scope_version}".strip(),
        attributes=_attributes(span.attributes, texts),
        resource=_attributes(span.source.resource, texts),
        events=[
            {
                "name": event.name,
                "offset": (event.time_ns - span.start_ns) / 1e6,
                "attributes": _attributes(event.attributes, texts),
            }
            for event in span.events
        ],
        links=[{"traceId": link.trace_id, "spanId": link.span_id} for link in span.links],
        dropped=span.dropped_attributes + span.dropped_events + span.dropped_links or None,
    )


def _attributes(attributes: Attributes, texts: Texts) -> list[Json]:
    return [{"key": key, **_value(value, texts)} for key, value in attributes.items()]


def _value(value: Value, texts: Texts) -> Json:
    if isinstance(value, JsonArray):
        # A history goes message by message, so that an export holds each once.
        return {"items": [texts.ref(item) for item in value.items], "separator": value.separator}
    if isinstance(value, str):
        return {"text": texts.ref(value)}
    return {
        "text": texts.ref(json.dumps(value, ensure_ascii=False, default=_as_text)),
        "json": True,
    }


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
