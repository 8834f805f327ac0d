"""The dialects in the order in which they read a span: conventions, frameworks, then plug-ins."""

from __future__ import annotations

from functools import cache

from handspan_collector.dialects import (
    claude_code,
    crewai,
    genai,
    google_adk,
    langchain,
    llama_index,
    mastra,
    openai_agents,
    openinference,
    openllmetry,
    pydantic_ai,
    shim,
    smolagents,
    strands,
    vercel_ai,
)
from handspan_collector.dialects.base import Dialect
from handspan_collector.errors import HandspanError

ENTRY_POINT_GROUP = "handspan.dialects"

_BUILT_IN = (
    *(genai, openinference, openllmetry),
    *(langchain, openai_agents, pydantic_ai, smolagents, strands, google_adk, crewai),
    *(llama_index, mastra, vercel_ai, claude_code, shim),
)


@cache
def dialects() -> tuple[Dialect, ...]:
    return (*(module.DIALECT for module in _BUILT_IN), *plugins())


@cache
def plugins() -> tuple[Dialect, ...]:
    from importlib.metadata import entry_points

    found = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            dialect = entry.load()
        except Exception as error:
            raise HandspanError(
                f"the dialect plug-in {entry.name} ({entry.value}) does not load: {error!r}; "
                "mend or uninstall it"
            ) from error
        if not isinstance(dialect, Dialect):
            raise HandspanError(f"the entry point {entry.name} ({entry.value}) is not a Dialect")
        found.append(dialect)
    return tuple(found)
