"""Calls to a store on this machine go to its server, or open it here while it has none."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from handspan_collector.errors import NotFoundError
from handspan_collector.store.client import Server, ServerGoneError
from handspan_collector.store.holding import LONGEST_PAUSE_SECONDS, Hold, Holder
from handspan_collector.store.interface import Store
from handspan_collector.store.places import Local

_STOPPING_SECONDS = 5.0  # how long a server that no longer answers may take to let go
_IDLE_SECONDS = 0.1
_TURN_SECONDS = 2.0


@dataclass
class _Turn:
    """This process holds the store, and has it open."""

    store: Store
    cleanup: ExitStack
    ends_at: float
    idle_seconds: float
    timer: threading.Timer | None = None


class LocalRoute:
    """A call holds the store for itself alone.

    Between `begin` and `end`, calls that follow each other closely share one turn, since opening
    costs more than most calls. A turn still ends when they pause, and every few seconds.
    """

    def __init__(self, place: Local, create: bool) -> None:
        self._place, self._create = place, create
        self._lock = threading.Lock()
        self._turn: _Turn | None = None
        self._shares_turns = False

    def call(self, operation: str, arguments: Mapping[str, Any]) -> Any:
        hold = Hold(self._place.held_path)
        silent_since = None
        for _ in hold.attempts():
            with self._lock:
                if turn := self._current_turn() or self._take_turn(hold):
                    try:
                        return getattr(turn.store, operation)(**arguments)
                    finally:
                        self._after_call(turn)
            if (holder := hold.holder()) and holder.url:
                try:
                    return server_of(holder).call(operation, arguments)
                except ServerGoneError:
                    silent_since = silent_since or time.monotonic()
                    if time.monotonic() - silent_since > _STOPPING_SECONDS:
                        raise
        raise AssertionError("attempts end in an error")

    def begin(self) -> None:
        self._shares_turns = True

    def end(self) -> None:
        with self._lock:
            self._shares_turns = False
            self._end_turn()

    def _current_turn(self) -> _Turn | None:
        if self._turn and time.monotonic() > self._turn.ends_at:
            self._end_turn()
            time.sleep(2 * LONGEST_PAUSE_SECONDS)  # whoever waits will try meanwhile
        return self._turn

    def _take_turn(self, hold: Hold) -> _Turn | None:
        if not self._place.exists():
            if not self._create:
                raise NotFoundError(
                    f"There is no store at {self._place.path}. `handspan serve` or "
                    "`handspan import` makes one; --db names another"
                )
            self._place.make_folder()
        if not hold.take():
            return None
        with ExitStack() as stack:
            stack.callback(hold.release)
            began = time.monotonic()
            store = stack.enter_context(closing(self._place.open()))
            now = time.monotonic()
            idle = min(max(_IDLE_SECONDS, now - began), _TURN_SECONDS / 2)
            self._turn = _Turn(store, stack.pop_all(), now + _TURN_SECONDS, idle)
        return self._turn

    def _after_call(self, turn: _Turn) -> None:
        if not self._shares_turns:
            self._end_turn()
            return
        if turn.timer:
            turn.timer.cancel()
        turn.timer = threading.Timer(turn.idle_seconds, self._end_if_idle)
        turn.timer.start()

    def _end_if_idle(self) -> None:
        with self._lock:
            if self._turn and self._turn.timer is threading.current_thread():
                self._end_turn()

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            if turn.timer:
                turn.timer.cancel()
            turn.cleanup.close()


def server_of(holder: Holder) -> Server:
    return Server(str(holder.url), holder.token, holder.certificate)
