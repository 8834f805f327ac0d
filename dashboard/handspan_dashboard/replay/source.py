"""One session's replay, as the pieces that the browser asks for."""

from __future__ import annotations

import json
import threading
from functools import cached_property

from handspan_collector.errors import NotFoundError
from handspan_collector.model.raw import Span
from handspan_collector.model.results import ScoredSession
from handspan_dashboard.replay import handoff
from handspan_dashboard.replay.outline import outline
from handspan_dashboard.replay.scores import scores
from handspan_dashboard.replay.spans import span_detail
from handspan_dashboard.replay.steps import Steps
from handspan_dashboard.replay.texts import Json, Texts
from handspan_dashboard.replay.windows import Windows
from handspan_evals.evidence import SessionEvidence
from handspan_evals.evidence.results import Place, Sighting

MAX_FACT = 500


class Replay:
    """Safe to share between threads. `texts` holds every long text that a piece has named."""

    def __init__(
        self, scored: ScoredSession, revision: str = "", *, is_explained: bool = True
    ) -> None:
        self.scored = scored
        self.revision = revision
        self.is_explained = is_explained  # else its scores have no parts yet
        self.texts: dict[str, str] = {}
        self._steps = Steps(scored.session)
        self._evidence = SessionEvidence(scored.session)
        self._lock = threading.Lock()

    def outline(self) -> Json:
        return {
            **outline(self.scored, self._steps),
            "revision": self.revision,
            "isExplained": self.is_explained,
        }

    def run(self, id: str) -> Json:
        """A run's windows, handoff and scores. The empty id gives the calls outside any agent."""
        scored, evidence, texts = self.scored, self._evidence, Texts()
        run = scored.session.run_by_id.get(id)
        if id and run is None:
            raise NotFoundError(f"This session has no agent run {id}")
        piece = Windows(scored.session, run, texts).payload()
        if run:
            with self._lock:
                piece["brief"] = handoff.brief(scored, evidence, run, texts)
                piece["seen"] = handoff.seen(evidence, run, self._steps, texts)
                piece["result"] = handoff.result(scored, evidence, run, texts)
            piece["unreturned"] = handoff.unreturned(scored.session, run, self._spans)
            piece["scores"] = scores(scored, run, self._steps)
        return self._with_heads(piece, texts)

    def span(self, id: str) -> Json:
        if id not in self._spans:
            return {"missing": True, "heads": {}}
        texts = Texts()
        return self._with_heads(span_detail(self._spans[id], texts), texts)

    def text(self, id: str) -> str:
        if id not in self.texts:
            raise NotFoundError("The session has changed since this text was listed. Reload it.")
        return self.texts[id]

    def trail(self, fact: str) -> Json:
        with self._lock:
            trail = self._evidence.follow(fact[:MAX_FACT])
        return {
            "sightings": [self._sighting(sighting) for sighting in trail.sightings],
            "losses": [self._sighting(sighting) for sighting in trail.losses],
        }

    @cached_property
    def _spans(self) -> dict[str, Span]:
        return {placed.span.span_id: placed.span for placed in reversed(self.scored.session.spans)}

    @cached_property
    def _senders(self) -> dict[tuple[str | None, int], str]:
        return {(run.parent_id, run.end_ns): run.id for run in self.scored.session.runs}

    def _sighting(self, sighting: Sighting) -> Json:
        """A receipt is put down to the child that sent it."""
        run_id = sighting.run_id
        if sighting.place is Place.RECEIVED:
            run_id = self._senders.get((run_id, sighting.time_ns), run_id)
        return {
            "place": sighting.place.value,
            "run": run_id,
            "step": sighting.span_id,
            "at": (sighting.time_ns - self.scored.session.start_ns) / 1e6,
            "quote": sighting.quote,
        }

    def _with_heads(self, piece: Json, texts: Texts) -> Json:
        self.texts.update(texts.by_id)
        return {**piece, "heads": texts.heads()}


def to_json(value: object) -> str:
    """ASCII only, so that a lone surrogate in a trace cannot break the encoding."""
    return json.dumps(value, separators=(",", ":"))
