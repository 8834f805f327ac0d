"""Follows a fact through the windows and handoffs of a session."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_collector.model.messages import Message, Origin
from handspan_collector.model.session import AgentRun, Delivery, Session
from handspan_evals.evidence.results import Place, Sighting, Trail
from handspan_evals.evidence.text import excerpt, readable

_MAX_QUERY = 300
_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[^\w\s]")


class Finder:
    """Finds a text whatever its case, spacing, escapes and thousands separators."""

    def __init__(self, query: str) -> None:
        pieces = _PIECE.findall(readable(query[:_MAX_QUERY]).lower())
        pieces = [piece for piece in pieces if piece not in "*`"]
        self._needle = max(
            (re.split("[.,]", piece)[-1][-3:] if piece[0].isdigit() else piece for piece in pieces),
            key=len,
            default="",
        )
        self._source = r"[\s*`_]{0,4}".join(map(_pattern, pieces))
        self._starts_with_number = bool(pieces) and pieces[0][0].isdigit()
        self._quotes: dict[str, str | None] = {}

    def quote(self, text: str | None) -> str | None:
        if not text or not self._needle:
            return None
        if text not in self._quotes:
            self._quotes[text] = self._search(readable(text))
        return self._quotes[text]

    def _search(self, text: str) -> str | None:
        folded = text.lower()
        if self._needle not in folded:
            return None
        for match in re.finditer(self._source, folded):
            before = folded[max(0, match.start() - 2) : match.start()]
            if not (self._starts_with_number and re.search(r"\d[.,]?$", before)):
                return excerpt(text, *match.span())
        return None

    def in_message(self, message: Message) -> str | None:
        texts = (message.text, *(request.arguments for request in message.requests))
        return next(filter(None, map(self.quote, texts)), None)


def _pattern(piece: str) -> str:
    if not piece[0].isdigit():
        return re.escape(piece)
    whole, point, fraction = piece.partition(".")
    if re.fullmatch(r"\d{1,3}(?:,\d{3})+|\d{4,}", whole):
        whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", "[, ]?", whole.replace(",", ""))
    return rf"{whole}{re.escape(point + fraction)}(?!\d|\.0*[1-9])"


def follow(session: Session, text: str) -> Trail:
    finder = Finder(text)
    sightings: list[Sighting] = []
    losses: list[Sighting] = []
    for run in session.runs:
        for sighting, lost in _in_run(session, run, finder):
            (losses if lost else sightings).append(sighting)
    order = list(Place).index
    return Trail(
        sightings=tuple(sorted(sightings, key=lambda s: (s.time_ns, order(s.place)))),
        losses=tuple(sorted(losses, key=lambda s: s.time_ns)),
    )


def _in_run(session: Session, run: AgentRun, finder: Finder) -> Iterator[tuple[Sighting, bool]]:
    """Each place that holds the fact, and (True) each that should have taken it over."""

    def at(
        place: Place, span_id: str, time_ns: int, quote: str | None, run_id: str = run.id
    ) -> tuple[Sighting, bool]:
        sighting = Sighting(
            place=place, run_id=run_id, span_id=span_id, time_ns=time_ns, quote=quote or ""
        )
        return sighting, quote is None

    delegation = session.delegation_by_child.get(run.id)
    learned = False
    if quote := finder.quote(run.task):
        yield at(Place.BRIEF if delegation else Place.TASK, run.id, run.start_ns, quote)
    for tool in run.tool_calls:
        if not tool.child_ids and not tool.is_final_answer and (quote := finder.quote(tool.result)):
            learned = True
            yield at(Place.TOOL_RESULT, tool.span_id, tool.end_ns, quote)
    held = False
    quotes: dict[int, str | None] = {}
    for call in run.model_calls:
        holder = None
        for message in call.window or ():
            if message.key not in quotes:
                quotes[message.key] = quote = finder.in_message(message)
                if quote and message.origin is Origin.SYSTEM:
                    yield at(Place.SYSTEM, call.span_id, call.start_ns, quote)
                learned = learned or (bool(quote) and message.origin is Origin.HANDOFF)
            holder = quotes[message.key] or holder
        whole = call.window is not None and not call.window_is_partial and not call.is_aside
        if holder or (held and whole):
            yield at(Place.WINDOW, call.span_id, call.start_ns, holder)
            held = holder is not None
        if call.reply is not None and call.reply.text != run.output:
            if quote := finder.in_message(call.reply):
                yield at(Place.REPLY, call.span_id, call.end_ns, quote)
    quote = finder.quote(run.output)
    if quote or (learned and run.output is not None):
        last_call = run.model_calls[-1].span_id if run.model_calls else run.id
        span_id = (delegation.produced_span_id if delegation else None) or last_call
        yield at(Place.HANDOFF if delegation else Place.ANSWER, span_id, run.end_ns, quote)
    if quote and delegation is not None and delegation.delivery is not Delivery.UNKNOWN:
        span_id = delegation.received_span_id or delegation.span_id or run.id
        yield at(
            Place.RECEIVED,
            span_id,
            run.end_ns,
            finder.quote(delegation.received),
            delegation.parent_id,
        )
