"""One open span of the shim's, and its turn as the current one."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, cast

from opentelemetry import context as otel_context
from opentelemetry import trace
from opentelemetry.context import Context

from handspan._guard import guard
from handspan._recording.content import resolve
from handspan._recording.recorder import Recorder
from handspan._recording.records import EndedSpan, Event, LateAttributes

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

    from handspan._control.agent import Agent
    from handspan._control.model_call import ModelCall

# In OpenTelemetry's context, so that whatever carries spans across threads carries agents too.
_KEY = otel_context.create_key("handspan-scope")
_entered: set[int] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_entered.clear)


def ambient() -> tuple[Context, Scope | None]:
    """The current context and scope, less any scope that a closed generator left behind."""
    context = otel_context.get_current()
    while (scope := scope_in(context)) is not None and scope.left_behind is not None:
        context = scope.left_behind
    return context, scope


def scope_in(context: Context) -> Scope | None:
    return cast("Scope | None", context.get(_KEY))


class Scope:
    """With no recorder it has no span, and still tells which agent is current."""

    agent: Agent | None = None
    model_call: ModelCall | None = None
    left_behind: Context | None = None  # the context to use in place of this scope's
    _span: trace.Span | None = None
    _before: Context | None = None
    _during: Context | None = None
    _end_ns: int | None = None
    _ended = False

    def __init__(
        self,
        recorder: Recorder | None,
        name: str,
        attributes: dict[str, Any],
        parent: Context,
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> None:
        self.recorder = recorder
        self.attributes = attributes  # may hold functions, to be called after the span has ended
        self.span_id = ""
        if recorder is not None:
            with guard:
                now = recorder.clock()
                self._span = recorder.tracer.start_span(name, parent, kind, start_time=now)
                self.span_id = f"{self._span.get_span_context().span_id:016x}"

    def innermost(self) -> Context:
        """The parent for an agent's next span: the current one if it is that agent's, else this."""
        context, scope = ambient()
        return context if scope is not None and scope.agent is self.agent else self._over(context)

    def as_parent(self) -> Context:
        """The parent context for a span straight below this one."""
        return self._over(ambient()[0])

    def enter(self) -> None:
        self._before = ambient()[0]
        self._during = self._over(self._before)
        otel_context.attach(self._during)
        _entered.add(id(self))

    def leave(self, error: BaseException | None = None) -> None:
        """Restores by value: a token fails in any context but the one that made it."""
        before, current = self._before, otel_context.get_current()
        if before is None:
            return
        # The collector of garbage may close a generator in the middle of unrelated code.
        closed = isinstance(error, GeneratorExit)
        if current is self._during or (not closed and self._encloses(current)):
            otel_context.attach(before)
        else:
            self.left_behind = before
        self._during = None

    def event(self, name: str, attributes: LateAttributes) -> None:
        if (recorder := self.recorder) is None or self._span is None:
            return
        with guard:
            context = self._span.get_span_context()
            if context.trace_flags.sampled:
                now, resource = recorder.clock(), recorder.resource
                recorder.sink.put(Event(name, now, context, attributes, resource, recorder.content))

    def fail(self, error: BaseException | str, kind: str = "error") -> None:
        if self.recorder is None or self._span is None or self._ended:
            return
        is_exception = isinstance(error, BaseException)
        self.attributes["error.type"] = type(error).__qualname__ if is_exception else kind
        with guard:
            content = self.recorder.content
            self._span.set_status(trace.StatusCode.ERROR, describe(error) if content else None)
            if content and isinstance(error, Exception):
                self._span.record_exception(error, timestamp=self.recorder.clock())

    def stop_clock(self) -> None:
        """The work is over, though more will be learnt about it before `end`."""
        self._end_ns = self.recorder.clock() if self.recorder else None

    def end(self) -> None:
        recorder, span = self.recorder, self._span
        ended, self._ended = self._ended, True
        _entered.discard(id(self))
        if recorder is None or span is None or ended or not span.is_recording():
            return
        with guard:
            if recorder.shared:
                span.set_attributes(resolve(self.attributes, recorder.content))
            span.end(self._end_ns or recorder.clock())
            if not recorder.shared:
                readable = cast("ReadableSpan", span)
                record = EndedSpan(readable, self.attributes, recorder.resource, recorder.content)
                recorder.sink.put(record)

    def checkpoint(self) -> None:
        """To call after the last span and event of a piece of work."""
        if self.recorder is not None and not _entered:
            with guard:
                self.recorder.sink.checkpoint()

    def _over(self, context: Context) -> Context:
        if self._span is not None:
            context = trace.set_span_in_context(self._span, context)
        return otel_context.set_value(_KEY, self, context)

    def _encloses(self, context: Context | None) -> bool:
        while context is not None and (scope := scope_in(context)) is not None:
            if scope is self:
                return True
            context = scope._before
        return False


def describe(error: BaseException | str) -> str:
    if isinstance(error, str):
        return error
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__
