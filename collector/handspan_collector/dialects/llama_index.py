"""LlamaIndex, through OpenInference. Agents are workflows, named only inside their steps' input."""

from __future__ import annotations

import re
from collections.abc import Sequence

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.values import dig, mapping, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

_AGENT_NAME = re.compile(r"""current_agent_name(?:='|": ?")([^'"\\]+)""")


def _matches(span: Span) -> bool:
    return span.source.scope_name.endswith("llama_index")


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    if reading.role is SpanRole.AGENT or "._prepare_" in reading.span.name:
        reading.role = SpanRole.PLUMBING
    elif reading.role is SpanRole.TOOL:
        reading.input = text(dig(mapping(reading.input), "kwargs")) or reading.input
        outcome = mapping(attributes.get("output.value"))
        if "raw_output" in outcome:
            reading.output = result_text(outcome.get("blocks") or outcome.get("content"))
            reading.failed = reading.failed or outcome.get("is_error") is True


def _arrange(readings: Sequence[Reading], content: Content) -> None:
    for step in readings:
        if step.span.name.endswith(".run_agent_step") and (workflow := step.parent):
            names = _AGENT_NAME.findall(text(step.span.attributes.get("input.value")) or "")
            name = names[-1] if names else None
            for call in step.below():
                call.agent_name = name
            if workflow.role is SpanRole.PLUMBING:
                workflow.role = SpanRole.AGENT
                workflow.name = name or workflow.span.name.removesuffix(".run")


DIALECT = Dialect(
    name="llama-index",
    matches=_matches,
    read=_read,
    arrange=_arrange,
    advice={
        "no-usage": "Give the agent streaming=False, or give the model "
        'additional_kwargs={"stream_options": {"include_usage": True}}.',
    },
)
