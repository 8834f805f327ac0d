"""Adds up the signs for and against a fault, where no one of them settles it.

The weights are fixed. `python -m benchmarks.accuracy.fit` derives them from the labelled cases.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import TypeVar

import msgspec

BAR = "bar"  # the name of the weight that the signs must pass together

Suspect = TypeVar("Suspect")


@dataclass(frozen=True)
class Signs:
    """Each by its name, with a strength from 0 to 1. No weight can turn one to the other side."""

    rule: str
    in_favour: Mapping[str, float] = field(default_factory=dict)
    against: Mapping[str, float] = field(default_factory=dict)

    def __or__(self, other: Signs) -> Signs:
        in_favour = {**self.in_favour, **other.in_favour}
        return Signs(self.rule, in_favour, {**self.against, **other.against})

    @cached_property
    def margin(self) -> float:
        """Above 0, they make a finding. A sign that no labelled case shows weighs nothing."""
        weights = _weights()[self.rule]
        in_favour, against = (
            sum([weights.get(name, 0) * strength for name, strength in side.items() if strength])
            for side in (self.in_favour, self.against)
        )
        return in_favour - against - weights[BAR]


def borne_out(suspects: Mapping[Suspect, Signs]) -> list[Suspect]:
    """Those whose signs pass the bar, the surest first."""
    found = [suspect for suspect, signs in suspects.items() if signs.margin > 0]
    return sorted(found, key=lambda suspect: -suspects[suspect].margin)


@cache
def _weights() -> dict[str, dict[str, float]]:
    text = files(__package__).joinpath("weights.json").read_bytes()
    return msgspec.json.decode(text, type=dict[str, dict[str, float]])
