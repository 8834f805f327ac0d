"""Faults of the trace: each kind once for a session, with the setting that mends it."""

from __future__ import annotations

from collections.abc import Iterable

from handspan_collector.dialects.base import Reading
from handspan_collector.display import plural
from handspan_collector.model.session import Gap, SpanRole

_MAX_IDS = 20

# For each code: what is counted, what is wrong with it, and the advice for any framework.
_KINDS = {
    "missing-parent": (
        "span",
        "it or its parent never arrived",
        "Spans are sent as they end, so a running or killed process leaves out its open ones. Call "
        "shutdown() on the tracer provider before exit, sample whole traces or none, and export "
        "from every service that takes part.",
    ),
    "parent-cycle": (
        "span",
        "the parent ids form a cycle, which was cut here",
        "Check the code that sets parent ids, and that span ids are unique.",
    ),
    "conflicting-spans": (
        "span",
        "another span came with the same id, and the first was kept",
        "Check that ids are not made from a fixed seed, and that each span is ended only once.",
    ),
    "clock-skew": (
        "span",
        "it starts before its parent, or ends before it starts",
        "Synchronise the clocks of the hosts that take part.",
    ),
    "dropped-data": (
        "span",
        "the sender dropped attributes, events or records, so messages and counts may be missing",
        "Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000 and OTEL_SPAN_EVENT_COUNT_LIMIT=10000.",
    ),
    "unreadable-content": (
        "span",
        "its content is cut off or malformed",
        "Unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
    ),
    "unreadable-span": (
        "span",
        "a dialect failed on it",
        "Report this to the dialect's makers, with the output of `handspan export`.",
    ),
    "no-content": (
        "model call",
        "messages were not recorded, so windows and handoffs cannot be checked",
        "Switch on content capture in your instrumentor.",
    ),
    "no-usage": (
        "model call",
        "no token counts were recorded, so totals are unknown or too low",
        'When you stream from an OpenAI API, pass stream_options={"include_usage": true}.',
    ),
    "no-model-calls": (
        "agent run",
        "no model call was recorded, so windows and tokens are unknown",
        "Add an instrumentor for your model's client.",
    ),
    "no-agents": (
        "model call",
        "no span says which agent made it",
        "Add your framework's instrumentor, or wrap each agent in `with handspan.agent(name):`.",
    ),
}
CODES = tuple(_KINDS)


class Gaps:
    def __init__(self) -> None:
        self._found: dict[str, dict[Reading, None]] = {}
        self._details: dict[str, str] = {}

    def add(self, code: str, reading: Reading, detail: str | None = None) -> None:
        self._found.setdefault(code, {})[reading] = None
        if detail:
            self._details.setdefault(code, detail)

    def finish(self) -> tuple[Gap, ...]:
        return tuple(self._gap(code) for code in CODES if code in self._found)

    def _gap(self, code: str) -> Gap:
        noun, fault, _ = _KINDS[code]
        readings = self._found[code]
        detail = f" ({self._details[code]})" if code in self._details else ""
        runs = (r if r.role is SpanRole.AGENT else r.owner for r in readings)
        return Gap(
            code=code,
            message=f"{plural(len(readings), noun)}: {fault}{detail}",
            help=" ".join(dict.fromkeys(_advice(code, reading) for reading in readings)),
            span_ids=_distinct(r.span.span_id for r in readings)[:_MAX_IDS],
            run_ids=_distinct(run.span.span_id for run in runs if run),
        )


def _advice(code: str, reading: Reading) -> str:
    """A framework's own advice goes before its convention's."""
    if code in ("no-usage", "no-content") and reading.span.dropped_attributes:
        code = "dropped-data"
    given = (d.advice[code] for d in reversed(reading.dialects) if code in d.advice)
    return next(given, _KINDS[code][2])


def _distinct(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(ids))
