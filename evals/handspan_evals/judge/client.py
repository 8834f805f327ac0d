"""One chat completion from an OpenAI-compatible endpoint, with retries."""

from __future__ import annotations

import json
import os
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from handspan.secrets import redact
from handspan_collector.display import plain
from handspan_collector.server.access import is_loopback
from handspan_evals.judge.errors import JudgeError
from handspan_evals.settings.tiers import JudgeSettings

FIRST_PAUSE_SECONDS = 0.5
REST_SECONDS = 60  # after the endpoint has failed, so that a backlog does not wait on each session

_LONGEST_PAUSE_SECONDS = 30
_MAX_REPLY_BYTES = 4 << 20
_PASSING = frozenset((408, 409, 425, 429))


@dataclass(frozen=True)
class Completion:
    text: str
    is_cut: bool
    input_tokens: int | None
    output_tokens: int | None


class _RefusedError(Exception):
    def __init__(self, status: int | None, detail: str, retry_after: float = 0) -> None:
        super().__init__(f"HTTP {status}: {detail}" if status else detail)
        self.status, self.detail, self.retry_after = status, detail, retry_after

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in _PASSING or self.status >= 500


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """The key and the trace go to the address that the user gave, and to no other."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class Client:
    def __init__(self, settings: JudgeSettings, schema: dict[str, Any]) -> None:
        self._settings = settings
        self._url = settings.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        is_local = is_loopback(urlsplit(settings.url).hostname or "")
        direct = [urllib.request.ProxyHandler({})] if is_local else []
        self._opener = urllib.request.build_opener(_NoRedirect, *direct)
        self._resting: tuple[float, str] = (0, "")
        self._parameters: dict[str, Any] = {
            "temperature": 0,
            "max_tokens": settings.max_output_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "verdict", "strict": True, "schema": schema},
            },
        }

    def complete(self, messages: list[dict[str, str]]) -> Completion:
        until, why = self._resting
        if time.monotonic() < until:
            raise JudgeError(why)
        failures = 0
        while True:
            parameters = self._parameters
            try:
                return self._post(
                    {"model": self._settings.model, "messages": messages, **parameters}
                )
            except _RefusedError as refusal:
                if simpler := _without_what_was_refused(parameters, refusal):
                    self._parameters = simpler
                    continue
                if not refusal.may_pass or failures == self._settings.retries:
                    raise self._give_up(refusal) from None
                pause = max(FIRST_PAUSE_SECONDS * 2**failures, refusal.retry_after)
                time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
                failures += 1

    def _give_up(self, refusal: _RefusedError) -> JudgeError:
        why = f"{self._url} failed: {refusal}"
        if refusal.status not in (400, 413, 422):  # those are about one request
            self._resting = time.monotonic() + REST_SECONDS, why
        return JudgeError(why)

    def _post(self, body: dict[str, Any]) -> Completion:
        key = self._key()
        headers = {"Content-Type": "application/json", "User-Agent": "handspan"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        request = urllib.request.Request(self._url, json.dumps(body).encode(), headers)
        try:
            try:
                with self._opener.open(request, timeout=self._settings.timeout_seconds) as response:
                    return _completion(response.read(_MAX_REPLY_BYTES))
            except HTTPError as error:
                with error:
                    detail = _error_text(error.read(4096), key) or str(error.reason)
                wait = error.headers.get("Retry-After", "")
                raise _RefusedError(
                    error.code, detail, int(wait) if wait.isdecimal() else 0
                ) from None
        except (OSError, HTTPException, UnicodeError) as error:
            raise _RefusedError(None, plain(str(getattr(error, "reason", error)), 200)) from None

    def _key(self) -> str | None:
        name = self._settings.api_key_env
        if name is None:
            return None
        key = os.environ.get(name, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise JudgeError(f"the environment variable {name} holds no key")
        return key


def _without_what_was_refused(
    parameters: dict[str, Any], refusal: _RefusedError
) -> dict[str, Any] | None:
    """Endpoints differ in what they take, and name what they do not."""
    if refusal.status not in (400, 422):
        return None
    simpler = dict(parameters)
    if "max_completion_tokens" in refusal.detail and "max_tokens" in simpler:
        simpler["max_completion_tokens"] = simpler.pop("max_tokens")
    elif "temperature" in refusal.detail and "temperature" in simpler:
        del simpler["temperature"]
    elif "response_format" in refusal.detail or "json_schema" in refusal.detail:
        refused = simpler.pop("response_format", {})
        if refused.get("type") == "json_schema":
            simpler["response_format"] = {"type": "json_object"}
    return None if simpler == parameters else simpler


def _completion(data: bytes) -> Completion:
    try:
        answer = json.loads(data)
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        text = choice["message"].get("content") or ""
        counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        used, made = (n if isinstance(n, int) and n > 0 else None for n in counts)
        return Completion(text.strip(), choice.get("finish_reason") == "length", used, made)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _RefusedError(200, "the reply is not a chat completion") from None


def _error_text(data: bytes, key: str | None) -> str:
    """It is stored with the score, and endpoints echo the key that they refuse."""
    text = data.decode(errors="replace")
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        text = str(json.loads(text)["error"]["message"])
    return plain(redact(text.replace(key, "[the key]") if key else text), 300)
