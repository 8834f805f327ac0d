"""Spans that other instrumentors make: exported with ours, and debited to the current agent."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider

from handspan import conventions as names
from handspan._guard import guard, warn_once
from handspan._messages.replies import Reply
from handspan._recording.recorder import Recorder, no_limits, process
from handspan._recording.records import EndedSpan
from handspan._recording.scope import Scope, ambient, scope_in

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_MAX_OPEN_SPANS = 100_000  # an instrumentor may leak spans that never end

# Attributes to put on other instrumentors' spans, by span name.
declarations: dict[str, Mapping[str, str]] = {}


@dataclass
class _Open:
    scope: Scope
    parent: _Open | None
    inner_call_counted: bool = False


class _Processor(SpanProcessor):
    def __init__(self) -> None:
        self._open: dict[int, _Open] = {}
        self._merged: tuple[Resource, Resource, Resource] | None = None

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        with guard:
            if _is_ours(span):
                return
            if declared := declarations.get(span.name):
                span.set_attributes(declared)
            parent = self._open.get(span.parent.span_id) if span.parent else None
            scope = (parent_context and scope_in(parent_context)) or ambient()[1]
            scope = scope or (parent.scope if parent else None)
            if scope is not None and len(self._open) < _MAX_OPEN_SPANS:
                self._open[span.get_span_context().span_id] = _Open(scope, parent)

    def on_end(self, span: ReadableSpan) -> None:
        with guard:
            opened = self._open.pop(span.context.span_id, None)
            recorder = process.override or process.configured
            if recorder is not None:
                case = {names.CASE: recorder.case} if span.parent is None else {}
                resource = self._resource(span.resource, recorder)
                recorder.sink.put(EndedSpan(span, case, resource, recorder.content))
                if opened is None and span.parent is None and not _is_ours(span):
                    recorder.sink.checkpoint()
            if opened is not None:
                _debit(opened, span.attributes or {})

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        recorder = process.override or process.configured
        return recorder is None or recorder.sink.flush(timeout_millis / 1000)

    def _resource(self, theirs: Resource, recorder: Recorder) -> Resource:
        """All spans of one process must name one project, service and version."""
        merged = self._merged
        if merged is None or merged[0] is not theirs or merged[1] is not recorder.resource:
            both = Resource({**theirs.attributes, **recorder.resource.attributes})
            merged = self._merged = (theirs, recorder.resource, both)
        return merged[2]


_watched: weakref.WeakSet[trace.TracerProvider] = weakref.WeakSet()
_installed: weakref.WeakSet[trace.TracerProvider] = weakref.WeakSet()


def application_resource() -> Resource | None:
    provider = trace.get_tracer_provider()
    ours = provider in _installed
    return None if ours else getattr(provider, "resource", None)


def watch_application(resource: Resource) -> None:
    """Joins the application's tracer provider, or installs one. A second call changes nothing."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        # The SDK's default of 128 attributes silently cuts long histories and their usage.
        chosen = any(name.startswith("OTEL_") and name.endswith("_LIMIT") for name in os.environ)
        ours = TracerProvider(resource=resource, span_limits=None if chosen else no_limits())
        _installed.add(ours)
        trace.set_tracer_provider(ours)
    provider: Any = trace.get_tracer_provider()
    if not hasattr(provider, "add_span_processor"):
        warn_once("the tracer provider takes no exporter, so other instrumentors are not recorded")
    elif provider not in _watched:
        _watched.add(provider)
        provider.add_span_processor(_Processor())


def _is_ours(span: ReadableSpan) -> bool:
    return span.instrumentation_scope is not None and span.instrumentation_scope.name == names.SCOPE


def _debit(opened: _Open, attributes: Mapping[str, Any]) -> None:
    """Counts a model call once: the innermost of nested records, and never beside the shim's."""
    is_model_call = (
        attributes.get("gen_ai.operation.name") in _MODEL_OPERATIONS
        or attributes.get("openinference.span.kind") == "LLM"
        or attributes.get("llm.request.type") in ("chat", "completion")
    )
    if not is_model_call or opened.inner_call_counted or opened.scope.agent is None:
        return
    reply = Reply(
        id=attributes.get("gen_ai.response.id"),
        model=_first(attributes, str, "gen_ai.request.model", "llm.model_name"),
        input_tokens=_count(attributes, "input_tokens", "prompt"),
        output_tokens=_count(attributes, "output_tokens", "completion"),
        cached_tokens=_count(attributes, "cache_read.input_tokens", "prompt_details.cache_read"),
        cost_usd=_first(attributes, float, "llm.cost.total", "operation.cost"),
    )
    if opened.parent is not None and opened.parent.scope is opened.scope:
        opened.parent.inner_call_counted = True
    if opened.scope.model_call is not None:
        opened.scope.model_call._observe(reply)
    else:
        opened.scope.agent._ledger.debit_unasked(reply)


def _count(attributes: Mapping[str, Any], genai: str, openinference: str) -> int | None:
    older = f"gen_ai.usage.{openinference}_tokens"
    keys = (f"gen_ai.usage.{genai}", older, f"llm.token_count.{openinference}")
    count: int | None = _first(attributes, int, *keys)
    return count


def _first(attributes: Mapping[str, Any], kind: type, *keys: str) -> Any:
    return next((attributes[key] for key in keys if isinstance(attributes.get(key), kind)), None)
