"""What the views need of pandas, and pandas lacks."""

from __future__ import annotations

from typing import Any

import pandas as pd


def join(left: pd.DataFrame, right: pd.DataFrame, on: list[str], **options: Any) -> pd.DataFrame:
    """`merge`, which fails on two empty frames whose keys are Arrow strings."""
    if left.empty and right.empty:
        left, right = (frame.astype(dict.fromkeys(on, object)) for frame in (left, right))
    return left.merge(right, on=on, **options)
