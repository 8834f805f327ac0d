"""What a model call cost, and how large the model's window is."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_Price = Annotated[float, msgspec.Meta(ge=0)] | None
_Tiers = tuple[tuple[int, float], ...]  # (input tokens above which it applies, price), rising
_PRICE_FIELDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_SLOT_NS = 30 * 60 * 10**9  # prices change by date, and for some models by the half hour
_DATE_SUFFIX = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8})$")


class ModelSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A `[models."name"]` section. What it leaves out comes from the built-in price list."""

    input_usd_per_million: _Price = None
    output_usd_per_million: _Price = None
    cached_input_usd_per_million: _Price = None
    cache_write_usd_per_million: _Price = None
    window_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None


@dataclass(frozen=True, slots=True)
class Terms:
    prices: tuple[_Tiers, ...] = ((), (), (), ())  # in the order of _PRICE_FIELDS
    window_tokens: int | None = None
    is_overridden: bool = False  # the user set a price, which outranks one in the trace

    def cost(self, used: int, made: int, cache_read: int, cache_write: int) -> float | None:
        fresh, output, read, write = [_tier(tiers, used) for tiers in self.prices]
        if fresh is None or output is None:
            return None
        return (
            (used - cache_read - cache_write) * fresh
            + cache_read * (fresh if read is None else read)
            + cache_write * (fresh if write is None else write)
            + made * output
        ) / 1e6


class PriceList:
    def __init__(self, overrides: Mapping[str, ModelSettings]) -> None:
        self._overrides = overrides
        self._terms: dict[tuple[str, str | None, int], Terms] = {}

    def terms(self, model: str | None, provider: str | None, time_ns: int) -> Terms:
        key = (model or "", provider, time_ns // _SLOT_NS)
        if (terms := self._terms.get(key)) is None:
            terms = self._terms[key] = self._override(key[0], _listed(*key))
        return terms

    def _override(self, model: str, listed: Terms) -> Terms:
        bare = model.rpartition("/")[2]
        names = (model, bare, _DATE_SUFFIX.sub("", bare))
        exact = [name for name in names if name in self._overrides]
        globs = [p for p in self._overrides if any(fnmatchcase(name, p) for name in names)]
        if not exact and not globs:
            return listed
        given = self._overrides[exact[0] if exact else max(globs, key=len)]
        prices = (
            given.input_usd_per_million,
            given.output_usd_per_million,
            given.cached_input_usd_per_million,
            given.cache_write_usd_per_million,
        )
        return Terms(
            tuple(
                tiers if price is None else ((0, price),)
                for price, tiers in zip(prices, listed.prices, strict=True)
            ),
            given.window_tokens or listed.window_tokens,
            any(price is not None for price in prices),
        )


def _tier(tiers: _Tiers, used: int) -> float | None:
    price = None
    for start, amount in tiers:
        if used > start or price is None:
            price = amount
    return price


@lru_cache(maxsize=4096)
def _listed(model: str, provider: str | None, slot: int) -> Terms:
    info = _find(model, provider) if model else None
    if info is None:
        return Terms()
    prices = info.get_prices(datetime.fromtimestamp(max(0, slot) * _SLOT_NS / 1e9, UTC))
    tiers = tuple(_as_tiers(getattr(prices, field)) for field in _PRICE_FIELDS)
    return Terms(tiers, info.context_window)


def _as_tiers(price: Any) -> _Tiers:
    if price is None:
        return ()
    if not hasattr(price, "tiers"):
        return ((0, float(price)),)
    return ((0, float(price.base)), *((tier.start, float(tier.price)) for tier in price.tiers))


@lru_cache(maxsize=1024)
def _find(model: str, provider: str | None) -> ModelInfo | None:
    from genai_prices.data_snapshot import get_snapshot  # a fifth of a second to import

    prefix, _, bare = model.replace(":", "/", 1).partition("/")
    last = model.rpartition("/")[2]
    attempts = ((model, provider), (bare, prefix), (model, None), (last, None))
    for name, host in attempts:
        try:
            if name:
                return get_snapshot().find_provider_model(name, None, host, None)[1]
        except LookupError:
            continue
    return None
