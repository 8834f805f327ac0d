"""The variables that point a command at the gate's collector, and make it record in full."""

from __future__ import annotations

from collections.abc import Mapping

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_CAPTURE_MODES = ("true", "span_only", "event_only", "span_and_event")
_FORCED = {
    "HANDSPAN_GATE": "1",
    "OTEL_SDK_DISABLED": "false",
    "OTEL_TRACES_EXPORTER": "otlp",
    "OTEL_LOGS_EXPORTER": "otlp",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_TRACES_SAMPLER": "always_on",
    # By default a span keeps 128 attributes, which about 60 flattened messages use up.
    "OTEL_ATTRIBUTE_COUNT_LIMIT": "100000",
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "100000",
    "OTEL_SPAN_EVENT_COUNT_LIMIT": "100000",
    # Small, frequent batches from a deep queue: none is too large, and little is left at exit.
    **{f"OTEL_{processor}_SCHEDULE_DELAY": "200" for processor in ("BSP", "BLRP")},
    **{f"OTEL_{processor}_MAX_QUEUE_SIZE": "65536" for processor in ("BSP", "BLRP")},
    **{f"OTEL_{processor}_MAX_EXPORT_BATCH_SIZE": "64" for processor in ("BSP", "BLRP")},
    # The content switches of OpenLLMetry, Semantic Kernel and Claude Code.
    "TRACELOOP_TRACE_CONTENT": "true",
    "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE": "true",
    **{f"OTEL_LOG_{part}": "1" for part in ("USER_PROMPTS", "TOOL_DETAILS", "TOOL_CONTENT")},
}
# Another collector's addresses and keys, limits that cut text, and a CI job's own trace, under
# which every session would become one.
_DROPPED_STARTS = ("OTEL_EXPORTER_OTLP_", "OPENINFERENCE_HIDE_", "TRACEPARENT", "TRACESTATE")
_DROPPED_END = "_ATTRIBUTE_VALUE_LENGTH_LIMIT"


def pointed_at(url: str, spool: str, inherited: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in inherited.items()
        if not (name.startswith(_DROPPED_STARTS) or name.endswith(_DROPPED_END))
    }
    # Older instrumentors want `true` and newer ones a mode, so a choice that records is kept.
    if kept.get(_CAPTURE, "").lower() not in _CAPTURE_MODES:
        kept[_CAPTURE] = "SPAN_ONLY"
        opted = kept.get("OTEL_SEMCONV_STABILITY_OPT_IN")
        kept["OTEL_SEMCONV_STABILITY_OPT_IN"] = _listed(opted, "gen_ai_latest_experimental")
    direct = _listed(kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1")
    addresses = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "HANDSPAN_ENDPOINT": url,
        "HANDSPAN_SPOOL": spool,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }
    return kept | _FORCED | addresses


def _listed(items: str | None, item: str) -> str:
    """A comma-separated list that includes the item."""
    if not items:
        return item
    return items if items == "*" or item in items.split(",") else f"{items},{item}"
