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
from handspan_evals.reading import open_session

_MAX_REPLAYS = 12
_MAX_SPANS = 60_000
_SIGNS_OF_CHANGE = ("trace_id", "spans", "settled", "scored_by", "gaps", "errors", "warnings")

_Key = tuple[str, str | None]


class ReplayCache:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store
        self._replays: OrderedDict[_Key, Replay] = OrderedDict()
        self._lock = threading.Lock()

    def revision(self, session: str, project: str | None) -> str:
        """Changes whenever the session is scored anew. It is cheap, so the browser polls it."""
        store = self._store()
        trace_ids = store.resolve(session, project)
        if not trace_ids:
            raise NotFoundError(
                f"The store has no session or trace with the id “{plain(session, 80)}”. "
                "It may have been pruned, or the link may be for another store."
            )
        rows = store.table("sessions", Selection(trace_ids=trace_ids), columns=_SIGNS_OF_CHANGE)
        return str(sorted(tuple(row.values()) for row in rows.to_pylist()))

    def current(self, session: str, project: str | None) -> Replay:
        revision = self.revision(session, project)
        earlier = self._recall((session, project))
        if earlier and earlier.revision == revision:
            return earlier
        replay = Replay(open_session(self._store(), session, project=project), revision)
        self._remember((session, project), replay)
        return replay

    def last_opened(self, session: str, project: str | None) -> Replay:
        """The replay whose outline the browser holds, so that its pieces fit together."""
        return self._recall((session, project)) or self.current(session, project)

    def _recall(self, key: _Key) -> Replay | None:
        with self._lock:
            if key in self._replays:
                self._replays.move_to_end(key)
            return self._replays.get(key)

    def _remember(self, key: _Key, replay: Replay) -> None:
        with self._lock:
            self._replays[key] = replay
            self._replays.move_to_end(key)
            while len(self._replays) > 1 and self._is_too_full():
                self._replays.popitem(last=False)

    def _is_too_full(self) -> bool:
        spans = sum(len(replay.scored.session.spans) for replay in self._replays.values())
        return len(self._replays) > _MAX_REPLAYS or spans > _MAX_SPANS
