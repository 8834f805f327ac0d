"""A Hermes Agent plugin. List `handspan` under `plugins.enabled` in Hermes's `config.yaml`.

Hermes runs its children on pool threads that no context reaches, so spans are joined by its ids.
"""

from __future__ import annotations

import atexit
import json
import os
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from handspan._guard import guard
from handspan._recording.configure import configure, flush
from handspan._recording.recorder import process
from handspan.integrations._hermes_turn import Turn

__all__ = ["register"]

_HOOKS = (
    "pre_llm_call",
    "pre_api_request",
    "post_api_request",
    "api_request_error",
    "pre_tool_call",
    "post_tool_call",
    "subagent_start",
    "subagent_stop",
    "post_llm_call",
    "on_session_end",
)
_FLUSH_SECONDS = 2.0
_MAX_RENAMED = 10_000


def register(context: Any) -> None:
    """Called by Hermes. The `OTEL_*` and `HANDSPAN_*` variables say where the spans go."""
    if not process.was_configured:
        configure(service=os.environ.get("OTEL_SERVICE_NAME") or "hermes")
    hooks = _Hooks()
    for name in _HOOKS:
        context.register_hook(name, hooks.callback(name))
    atexit.register(hooks.at_exit)


class _Hooks:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._turns: dict[str, Turn] = {}  # by turn id, which outlasts a session id
        self._children: dict[str, Turn] = {}  # by session id
        self._conversations: dict[str, str] = {}  # compression gives a session a new id

    def callback(self, name: str) -> Callable[..., None]:
        """It returns None, since Hermes would act on anything else."""

        def call(**hook: Any) -> None:
            with guard:
                with self._lock:
                    may_exit = getattr(self, name)(hook)
                if may_exit:  # one-shot mode leaves through os._exit
                    flush(_FLUSH_SECONDS)

        return call

    def pre_llm_call(self, hook: dict[str, Any]) -> None:
        session = hook["session_id"]
        if (turn := self._children.get(session)) is None:
            conversation = self._conversations.get(session, session)
            for turn_id, earlier in list(self._turns.items()):
                # Hermes gives up on a turn without a hook when its provider fails.
                if earlier.conversation == conversation and earlier.api_error:
                    self._turns.pop(turn_id).close("failed", earlier.api_error)
            turn = Turn.of_lead(conversation, hook.get("user_message"))
        self._turns[hook["turn_id"]] = turn

    def pre_api_request(self, hook: dict[str, Any]) -> None:
        if turn := self._turn(hook):
            turn.begin_model_call(hook)

    def post_api_request(self, hook: dict[str, Any]) -> None:
        if turn := self._turn(hook):
            turn.end_model_call(hook)

    def api_request_error(self, hook: dict[str, Any]) -> bool:
        if turn := self._turn(hook):
            turn.fail_model_call(
                str((hook.get("error") or {}).get("message") or hook.get("reason"))
            )
        return hook.get("retryable") is False

    def pre_tool_call(self, hook: dict[str, Any]) -> None:
        if turn := self._turn(hook):
            turn.begin_tool_call(hook)

    def post_tool_call(self, hook: dict[str, Any]) -> None:
        if turn := self._turn(hook):
            turn.end_tool_call(hook, dispatched=_was_dispatched(hook))

    def subagent_start(self, hook: dict[str, Any]) -> None:
        if parent := self._turns.get(hook.get("parent_turn_id", "")):
            self._children[hook["child_session_id"]] = parent.start_child(hook, _max_iterations())

    def post_llm_call(self, hook: dict[str, Any]) -> None:
        if turn := self._turn(hook):
            turn.answer(hook.get("assistant_response"))

    def on_session_end(self, hook: dict[str, Any]) -> bool:
        """The end of a turn, despite its name. Only this tells whether a child really finished."""
        turn = self._turn(hook)
        if turn is None:
            return False
        del self._turns[hook["turn_id"]]
        turn.stop(
            *turn.ending(completed=hook.get("completed"), interrupted=hook.get("interrupted"))
        )
        if turn.is_lead:
            turn.close()
        return turn.is_lead

    def subagent_stop(self, hook: dict[str, Any]) -> bool:
        child = self._children.get(hook.get("child_session_id", ""))
        if child is None:
            return False
        self._children = {id: turn for id, turn in self._children.items() if turn is not child}
        self._turns = {id: turn for id, turn in self._turns.items() if turn is not child}
        child.report(hook.get("child_status"), hook.get("child_summary"))
        return child.in_background

    def at_exit(self) -> None:
        with guard, self._lock:
            for turn in (*self._children.values(), *self._turns.values()):
                status = "failed" if turn.api_error else "cut-off"
                turn.close(status, turn.api_error or "the process exited")

    def _turn(self, hook: dict[str, Any]) -> Turn | None:
        turn, session = self._turns.get(hook.get("turn_id", "")), hook.get("session_id")
        if turn is not None and session:
            if turn.conversation is None:
                self._children[session] = turn
            elif session != turn.conversation:
                self._conversations[session] = turn.conversation
                if len(self._conversations) > _MAX_RENAMED:
                    del self._conversations[next(iter(self._conversations))]
        return turn


def _was_dispatched(hook: dict[str, Any]) -> bool:
    try:
        is_delegation = hook.get("tool_name") == "delegate_task"
        return is_delegation and json.loads(hook["result"])["status"] == "dispatched"
    except (ValueError, TypeError, KeyError):
        return False


def _max_iterations() -> int | None:
    """No hook tells a child's limit, so it is read from Hermes's settings."""
    try:
        settings = import_module("hermes_cli.config").load_config_readonly()
        return int(settings["delegation"]["max_iterations"])
    except (ImportError, AttributeError, KeyError, TypeError, ValueError):
        return None
