"""Whether two sets of sessions differ beyond noise, by the weekly review's test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from handspan_evals.review.columns import Floats
from handspan_evals.review.statistics import FEWEST_FOR_TEST, Sample, Sums, surprise, threshold
from handspan_evals.views.frames import join


class Noise(StrEnum):
    BEYOND = "beyond noise"
    WITHIN = "within noise"
    TOO_FEW = "too few runs"


@dataclass(frozen=True, slots=True)
class Contrast:
    """One comparison for each row of a table."""

    a: Sums
    b: Sums

    @classmethod
    def of_means(cls, rows: pd.DataFrame, sides: Sequence[pd.DataFrame], value: str) -> Contrast:
        """`rows` has the columns that name a row. A side has those, `trace_id` and `value`."""
        keys = list(rows.columns)
        numbered = rows.assign(row=np.arange(len(rows)))
        sums = []
        for side in sides:
            known = join(side[[*keys, "trace_id", value]].dropna(subset=value), numbered, keys)
            sessions = known.groupby(["row", "trace_id"])[value].agg(["sum", "size"]).reset_index()
            sample = Sample(_floats(sessions["sum"]), _floats(sessions["size"]))
            sums.append(Sums.of(sample, sessions["row"].to_numpy(np.int64), len(rows)))
        return cls(*sums)

    @property
    def tests(self) -> int:
        return int(np.isfinite(surprise(self.a, self.b)).sum())

    def verdicts(self, tests: int) -> list[Noise]:
        """`tests` counts all that is shown together, since each is a chance of a false alarm."""
        enough = np.minimum(self.a.sessions, self.b.sessions) >= FEWEST_FOR_TEST
        beyond = surprise(self.a, self.b) > threshold(tests)
        return [
            Noise.BEYOND if is_beyond else Noise.WITHIN if is_enough else Noise.TOO_FEW
            for is_enough, is_beyond in zip(enough, beyond, strict=True)
        ]


def _floats(column: pd.Series) -> Floats:
    return column.to_numpy(np.float64)
