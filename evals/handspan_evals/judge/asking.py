"""Ask the judge: from the cache if possible, within the cap, and once more after a void verdict."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache

from handspan.tokens import estimate_tokens
from handspan_collector.assembly.prices import ModelSettings, PriceList
from handspan_collector.display import count
from handspan_evals.judge.client import Client
from handspan_evals.judge.errors import JudgeError, VoidVerdictError
from handspan_evals.judge.ledger import Amount, Ledger
from handspan_evals.judge.questions import Case
from handspan_evals.judge.verdicts import SCHEMA, Item, read_verdict
from handspan_evals.settings.tiers import JudgeSettings

Messages = list[dict[str, str]]

_ESTIMATE_MARGIN = 2  # ids and numbers take more tokens than prose


@lru_cache(maxsize=8)
def _client(settings: JudgeSettings) -> Client:
    """One for the process, since it learns what the endpoint takes and whether it is down."""
    return Client(settings, SCHEMA)


class Judge:
    def __init__(self, settings: JudgeSettings, models: Mapping[str, ModelSettings]) -> None:
        self._settings = settings
        self._client = _client(settings)
        self._ledger = Ledger(settings)
        self._terms = PriceList(models).terms(settings.model, None, time.time_ns())

    def answers(self, cases: Sequence[Case]) -> list[list[Item] | JudgeError]:
        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            return list(pool.map(self._answer, cases))

    def _answer(self, case: Case) -> list[Item] | JudgeError:
        try:
            return self._verdict(case)
        except JudgeError as error:
            return error
        except OSError as error:
            return JudgeError(f"cannot use the folder {self._settings.cache}: {error}")

    def _verdict(self, case: Case) -> list[Item]:
        if case.size > (limit := self._settings.max_input_chars):
            size = f"{count(case.size)} characters"
            raise JudgeError(f"{case.run.name}'s record has {size}, over max_input_chars = {limit}")
        messages = case.messages()
        asked = json.dumps([self._settings.url, self._settings.model, messages])
        key = hashlib.sha256(asked.encode()).hexdigest()
        if cached := self._ledger.cached(key):
            with suppress(VoidVerdictError):
                return read_verdict(cached, case)
        reply = self._paid(messages)
        try:
            items = read_verdict(reply, case)
        except VoidVerdictError as void:
            complaint = f"That reply was thrown away: {void}. Answer again."
            messages += [
                {"role": "assistant", "content": reply},
                {"role": "user", "content": complaint},
            ]
            items = read_verdict(reply := self._paid(messages), case)
        self._ledger.keep(key, reply)
        return items

    def _paid(self, messages: Messages) -> str:
        estimate = sum(estimate_tokens(message["content"]) for message in messages)
        most = self._amount(estimate * _ESTIMATE_MARGIN, self._settings.max_output_tokens)
        day = self._ledger.reserve(most)
        try:
            completion = self._client.complete(messages)
        except JudgeError:
            self._ledger.settle(day, most, Amount())
            raise
        made = completion.output_tokens or estimate_tokens(completion.text)
        self._ledger.settle(day, most, self._amount(completion.input_tokens or estimate, made))
        if completion.is_cut:
            raise JudgeError(
                f"its reply hit max_output_tokens = {self._settings.max_output_tokens}"
            )
        return completion.text

    def _amount(self, used: int, made: int) -> Amount:
        usd = self._terms.cost(used, made, 0, 0)
        if usd is None and self._settings.max_daily_usd is not None:
            model = self._settings.model
            raise JudgeError(f'max_daily_usd needs a price: set one under [models."{model}"]')
        return Amount(used + made, usd or 0.0)
