"""Follows a fact through the windows and handoffs of a session."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from handspan_collector.model.messages import Origin
from handspan_collector.model.session import AgentRun, Delivery, Session
from handspan_evals.evidence.finder import Finder
from handspan_evals.evidence.results import Place, Sighting, Trail


def follow(session: Session, text: str) -> Trail:
    finder = Finder(text)
    found = [sighting for run in session.runs for sighting in _Passage(session, run, finder).walk()]
    found.sort(key=lambda sighting: (sighting.time_ns, list(Place).index(sighting.place)))
    return Trail(
        sightings=tuple(sighting for sighting in found if sighting.quote),
        losses=tuple(sighting for sighting in found if not sighting.quote),
    )


def spread(
    session: Session, text: str, origin: AgentRun, others: Sequence[AgentRun]
) -> list[Sighting]:
    """Where later runs were given the text or repeated it; nowhere if a tool gave it to one."""
    finder = Finder(text)
    passages = [_Passage(session, run, finder) for run in others]
    found = []
    for passage in passages:
        if passage.run.start_ns >= origin.end_ns:
            found += passage.given()
        if passage.run.end_ns >= origin.end_ns:
            found += [sighting for sighting in [passage.output()] if sighting.quote]
    if not found or any(passage.results() for passage in passages):
        return []
    return sorted(found, key=lambda sighting: sighting.time_ns)


class _Passage:
    """A fact's way through one run. A sighting with no quote is a place that lost it."""

    def __init__(self, session: Session, run: AgentRun, finder: Finder) -> None:
        self.run = run
        self._finder = finder
        self._delegation = session.delegation_by_child.get(run.id)
        self._heard_from_child = False

    def walk(self) -> list[Sighting]:
        results = self.results()
        found = [*self._task(), *results, *self._calls()]
        output = self.output()
        if output.quote or ((results or self._heard_from_child) and self.run.output is not None):
            found.append(output)
        delegation = self._delegation
        if output.quote and delegation is not None and delegation.delivery is not Delivery.UNKNOWN:
            arrival = Sighting(
                place=Place.RECEIVED,
                run_id=delegation.parent_id,
                span_id=delegation.received_span_id or delegation.span_id or self.run.id,
                time_ns=self.run.end_ns,
                quote=self._finder.quote(delegation.received) or "",
            )
            found.append(arrival)
        return found

    def given(self) -> list[Sighting]:
        """In its brief, or else elsewhere in its first window."""
        if briefed := self._task():
            return briefed if self._delegation else []
        for call in self.run.model_calls[:1]:
            if quote := next(filter(None, map(self._finder.in_message, call.window or ())), None):
                return [self._at(Place.WINDOW, call.span_id, call.start_ns, quote)]
        return []

    def results(self) -> list[Sighting]:
        tools = (t for t in self.run.tool_calls if not t.child_ids and not t.is_final_answer)
        return [
            self._at(Place.TOOL_RESULT, tool.span_id, tool.end_ns, quote)
            for tool in tools
            if (quote := self._finder.quote(tool.result))
        ]

    def output(self) -> Sighting:
        run, delegation = self.run, self._delegation
        span_id = delegation.produced_span_id if delegation else None
        span_id = span_id or (run.model_calls[-1].span_id if run.model_calls else run.id)
        place = Place.HANDOFF if delegation else Place.ANSWER
        return self._at(place, span_id, run.end_ns, self._finder.quote(run.output))

    def _task(self) -> list[Sighting]:
        quote = self._finder.quote(self.run.task)
        place = Place.BRIEF if self._delegation else Place.TASK
        return [self._at(place, self.run.id, self.run.start_ns, quote)] if quote else []

    def _calls(self) -> Iterator[Sighting]:
        held = False
        quotes: dict[int, str | None] = {}
        for call in self.run.model_calls:
            holder = None
            for message in call.window or ():
                if message.key not in quotes:
                    quotes[message.key] = quote = self._finder.in_message(message)
                    if quote and message.origin is Origin.SYSTEM:
                        yield self._at(Place.SYSTEM, call.span_id, call.start_ns, quote)
                    self._heard_from_child |= bool(quote) and message.origin is Origin.HANDOFF
                holder = quotes[message.key] or holder
            whole = call.window is not None and not call.window_is_partial and not call.is_aside
            if holder or (held and whole):
                yield self._at(Place.WINDOW, call.span_id, call.start_ns, holder)
                held = holder is not None
            is_own_turn = call.reply is not None and call.reply.text != self.run.output
            if call.reply and is_own_turn and (quote := self._finder.in_message(call.reply)):
                yield self._at(Place.REPLY, call.span_id, call.end_ns, quote)

    def _at(self, place: Place, span_id: str, time_ns: int, quote: str | None) -> Sighting:
        run_id = self.run.id
        return Sighting(
            place=place, run_id=run_id, span_id=span_id, time_ns=time_ns, quote=quote or ""
        )
