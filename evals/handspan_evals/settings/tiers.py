"""The `[nli]` and `[judge]` sections. Each tier is off unless its section is there."""

from __future__ import annotations

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

Question = Literal["faithfulness", "completeness", "task-completion"]


class NliSettings(Struct, frozen=True, omit_defaults=True):
    model: str = "cross-encoder/nli-deberta-v3-xsmall"  # a name, or a folder


class JudgeSettings(Struct, frozen=True, omit_defaults=True):
    url: str  # of an OpenAI-compatible API, up to `/chat/completions`
    model: str
    api_key_env: str | None = None  # the variable's name, since settings are stored
    questions: tuple[Question, ...] = ("faithfulness", "completeness", "task-completion")
    max_input_chars: Annotated[int, Meta(ge=1000)] = 200_000
    max_output_tokens: Annotated[int, Meta(ge=100)] = 4000
    max_daily_tokens: Annotated[int, Meta(ge=0)] = 2_000_000
    max_daily_usd: Annotated[float, Meta(ge=0)] | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 60
    retries: Annotated[int, Meta(ge=0, le=10)] = 3
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    cache: str = ".handspan/judge"

    @property
    def identity(self) -> tuple[object, ...]:
        """What bears on its verdicts."""
        return self.url, self.model, sorted(self.questions), self.max_input_chars

    def __post_init__(self) -> None:
        # Neither message repeats the value: it may be the secret.
        url = urlsplit(self.url)
        if url.username or url.password or url.query or url.fragment:
            raise ValueError(
                "url may hold no password or query, since settings are stored; "
                "name the key's environment variable in api_key_env"
            )
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError("url must be an address such as http://127.0.0.1:8000/v1")
        if self.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise ValueError(
                "api_key_env is the name of an environment variable, in capitals, "
                "such as OPENAI_API_KEY; never the key itself"
            )
