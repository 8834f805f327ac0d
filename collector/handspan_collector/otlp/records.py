"""What the protobuf and JSON decoders have in common: their result, limits and refusals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, LogRecord, Source, Span

Signal: TypeAlias = Literal["traces", "logs", "metrics"]
R = TypeVar("R", Span, LogRecord)

MAX_NESTING = 30
MAX_TIME_NS = 2**63 - 1

BAD_TRACE_ID = "the trace id is not 16 bytes, or is zero"
BAD_SPAN_ID = "the span id is not 8 bytes, or is zero"
BAD_PARENT_ID = "the parent span id is not 8 bytes"
BAD_TIME = "a time is after the year 2262"
BAD_FIELD = "a field has the wrong type, or is out of range"
TOO_DEEP = f"a value is nested deeper than {MAX_NESTING} levels"


class MalformedError(HandspanError):
    """The data is not OTLP, so none of it can be trusted."""


class InvalidRecordError(Exception):
    """One record is unusable; its neighbours are kept. The message is a fixed reason."""


@dataclass(slots=True)
class Decoded:
    spans: list[Span] = field(default_factory=list)
    logs: list[LogRecord] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)  # by reason

    @property
    def batch(self) -> Batch:
        return Batch(self.spans, self.logs)

    def collect(
        self, into: list[R], build: Callable[[Any, Source], R], items: Iterable[Any], source: Source
    ) -> None:
        """Build a record from each item, and count those that are invalid."""
        for item in items:
            try:
                into.append(build(item, source))
            except InvalidRecordError as error:
                self.rejected[str(error)] += 1

    def describe_rejected(self) -> str:
        return "; ".join(f"{count} where {reason}" for reason, count in self.rejected.items())
