"""smolagents, through OpenInference. A managed agent runs under a step, with no tool span."""

from __future__ import annotations

import re

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.values import count, mapping, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

_MANAGED_TASK = re.compile(r"\n---\nTask:\n(.*)\n---\nYou're helping", re.DOTALL)
_CACHED = re.compile(r"cached_tokens=(\d+)")


def _matches(span: Span) -> bool:
    return span.source.scope_name.endswith("smolagents")


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    if reading.role is SpanRole.AGENT:
        reading.name = reading.name or reading.span.name.removesuffix(".run")
        reading.output_is_exact = reading.output is not None
        if managed := _MANAGED_TASK.search(reading.input or ""):
            reading.brief, reading.owes_result = managed[1], True
    elif reading.role is SpanRole.TOOL:
        call = mapping(attributes.get("input.value"))
        reading.input = text(call.get("kwargs") or call.get("args") or {}) if call else None
        reading.is_final_answer = reading.name == "final_answer"
    elif reading.role is SpanRole.MODEL and reading.cache_read_tokens is None:
        cached = _CACHED.search(text(attributes.get("output.value")) or "")
        reading.cache_read_tokens = count(cached[1]) if cached else None


DIALECT = Dialect(name="smolagents", matches=_matches, read=_read)
