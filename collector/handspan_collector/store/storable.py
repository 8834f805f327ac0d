"""Mend the rare value that Python allows and no engine can hold."""

from __future__ import annotations

import dataclasses
from typing import Any

_INT64 = 2**63 - 1


def storable(value: Any, *, clamp: bool = False) -> Any:
    """A copy with U+FFFD for each lone surrogate; with `clamp`, whole numbers fit 64 bits."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if clamp and type(value) is int:
        return max(-_INT64, min(value, _INT64))
    if isinstance(value, list | tuple):
        return type(value)(storable(item, clamp=clamp) for item in value)
    if isinstance(value, dict):
        return {storable(key): storable(item, clamp=clamp) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        mended = {name: storable(getattr(value, name), clamp=clamp) for name in names}
        return dataclasses.replace(value, **mended)
    return value
