"""CrewAI, through OpenInference. A coworker has no span: it works under the delegating tool."""

from __future__ import annotations

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.values import label, mapping, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole


def _matches(span: Span) -> bool:
    return span.source.scope_name.endswith("crewai")


def _read(reading: Reading, content: Content) -> None:
    if reading.role is SpanRole.AGENT:
        outcome = mapping(reading.span.attributes.get("output.value"))
        reading.input = text(outcome.get("description")) or reading.input
        reading.output = text(outcome.get("raw")) if "raw" in outcome else reading.output
    elif reading.role is SpanRole.TOOL and "coworker" in (reading.name or ""):
        arguments = mapping(reading.input)
        reading.runs_agent = (label(arguments.get("coworker")) or "coworker").strip()
        parts = (text(arguments.get(key)) for key in ("task", "question", "context"))
        reading.brief = "\n\n".join(filter(None, parts)) or None


DIALECT = Dialect(
    name="crewai",
    matches=_matches,
    read=_read,
    advice={
        "no-model-calls": "CrewAI's instrumentor records none by default. Add the one for your "
        "model's client, such as openinference-instrumentation-openai.",
    },
)
