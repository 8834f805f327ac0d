"""The `[gate]` and `[[waivers]]` sections of `handspan.toml`. Neither changes a score."""

from __future__ import annotations

from datetime import date
from typing import Annotated

import msgspec

from handspan_evals.settings.names import RuleName, Share

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Thresholds(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Floors and ceilings. Meeting one exactly passes."""

    min: dict[str, Share] = {}  # by score: its mean
    min_scored: dict[str, Share] = {}  # by score: the share of delegations that have it
    max_rate: dict[RuleName, Share] = {}  # by rule: the share of sessions, or of an agent's runs
    max_tokens: Amount | None = None  # the mean of a session, or of an agent's run
    max_cost_usd: Amount | None = None


class GateSettings(Thresholds, frozen=True, forbid_unknown_fields=True):
    """Thresholds over all sessions, and under `agents` for each agent that a glob matches."""

    fail_on: tuple[RuleName, ...] | None = None  # None: every finding of severity error
    max_drop: Share = 0.05
    agents: dict[str, Thresholds] = {}


class Waiver(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Findings that the gate accepts. Every field that is set must match."""

    reason: str
    fingerprint: str | None = None
    rule: RuleName | None = None
    agent: str | None = None  # a glob over names
    expires: date | None = None  # the last day on which it holds

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("a waiver needs a reason")
        if not (self.fingerprint or self.rule):
            raise ValueError("a waiver needs a fingerprint or a rule")
