"""Tokens and cost, counted once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from handspan_collector.assembly.prices import Terms
from handspan_collector.dialects.base import Reading
from handspan_collector.model.session import Usage

_Number = TypeVar("_Number", int, float)


def usage_of(reading: Reading, terms: Terms) -> Usage:
    used, made = reading.input_tokens, reading.output_tokens
    read, written = reading.cache_read_tokens or 0, reading.cache_write_tokens or 0
    if used is not None and read + written > used:  # so the sender left the cache out
        used += read + written
    cost = reading.cost_usd
    if (cost is None or terms.is_overridden) and used is not None and made is not None:
        cost = terms.cost(used, made, read, written)
    return Usage(used, made, reading.cache_read_tokens, reading.reasoning_tokens, cost)


def total(usages: Sequence[Usage]) -> Usage:
    """A count that none of them has stays unknown, and so does a cost that lacks a price."""
    is_priced = all(u.cost_usd is not None or u.input_tokens is None for u in usages)
    return Usage(
        _sum([usage.input_tokens for usage in usages]),
        _sum([usage.output_tokens for usage in usages]),
        _sum([usage.cached_tokens for usage in usages]),
        _sum([usage.reasoning_tokens for usage in usages]),
        _sum([usage.cost_usd for usage in usages]) if is_priced else None,
    )


def _sum(values: list[_Number | None]) -> _Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None
