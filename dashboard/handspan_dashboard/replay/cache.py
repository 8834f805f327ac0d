"""The replays in use, each built again only when its session has changed."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable

from handspan_collector.display import plain
from handspan_collector.errors import NotFoundError
from handspan_collector.model.rows import Selection
from handspan_collector.store.interface import Store
from handspan_dashboard.replay.source import Replay
from handspan_evals.views.stored import Recalled, recall

_MAX_REPLAYS = 12
_MAX_SPANS = 60_000
_SIGNS_OF_CHANGE = ("trace_id", "spans", "settled", "scored_by", "gaps", "errors", "warnings")

_Key = tuple[str, str | None]


class ReplayCache:
    """A large session opens on its stored verdicts, and gains its scores' parts a little later."""

    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store
        self._replays: OrderedDict[_Key, Replay] = OrderedDict()
        self._unexplained: dict[_Key, Recalled] = {}
        self._lock = threading.Lock()

    def revision(self, session: str, project: str | None) -> tuple[str, bool]:
        """What the browser polls: it changes whenever `current` would give another outline."""
        key = session, project
        stored, replay = self._stored_revision(key), self._recall(key)
        if replay is None or replay.revision != stored:
            return stored, True
        # Only now, when the page has been drawn, is there time to spare.
        if recalled := self._unexplained.pop(key, None):
            threading.Thread(
                target=self._explain, args=(key, recalled, replay), daemon=True
            ).start()
        return stored, replay.is_explained

    def current(self, session: str, project: str | None) -> Replay:
        key = session, project
        stored, replay = self._stored_revision(key), self._recall(key)
        if replay is None or replay.revision != stored:
            recalled = recall(self._store(), session, project)
            replay = Replay(recalled.scored, stored, is_explained=recalled.is_explained)
            self._remember(key, replay)
            if not recalled.is_explained and recalled.scored.session.settled:
                self._unexplained[key] = recalled
        return replay

    def last_opened(self, session: str, project: str | None) -> Replay:
        """The replay whose outline the browser holds, so that its pieces fit together."""
        return self._recall((session, project)) or self.current(session, project)

    def _stored_revision(self, key: _Key) -> str:
        store = self._store()
        trace_ids = store.resolve(*key)
        if not trace_ids:
            raise NotFoundError(
                f"The store has no session or trace with the id “{plain(key[0], 80)}”. "
                "It may have been pruned, or the link may be for another store."
            )
        rows = store.table("sessions", Selection(trace_ids=trace_ids), columns=_SIGNS_OF_CHANGE)
        return str(sorted(tuple(row.values()) for row in rows.to_pylist()))

    def _explain(self, key: _Key, recalled: Recalled, earlier: Replay) -> None:
        replay = Replay(recalled.explained(), earlier.revision)
        if self._recall(key) is earlier:
            self._remember(key, replay)

    def _recall(self, key: _Key) -> Replay | None:
        with self._lock:
            if key in self._replays:
                self._replays.move_to_end(key)
            return self._replays.get(key)

    def _remember(self, key: _Key, replay: Replay) -> None:
        with self._lock:
            if earlier := self._replays.pop(key, None):
                replay.texts.update(earlier.texts)  # the page may still name them
            self._replays[key] = replay
            self._unexplained.pop(key, None)
            while len(self._replays) > 1 and self._is_too_full():
                self._unexplained.pop(self._replays.popitem(last=False)[0], None)

    def _is_too_full(self) -> bool:
        spans = sum(len(replay.scored.session.spans) for replay in self._replays.values())
        return len(self._replays) > _MAX_REPLAYS or spans > _MAX_SPANS
