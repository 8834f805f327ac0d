"""Simulate steady weeks, and count the reviews that name a change or a growing problem."""

import argparse
import random
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.review import WEEK, session
from handspan_collector.model.rows import ROW_TYPES
from handspan_collector.store.arrow import rows_of, to_arrow
from handspan_evals.review.compute import review
from tests.support.rows import MONDAY

POOL = 10_000
# Sessions in the week before, and in the week.
SIZES = ((60, 60), (300, 300), (600, 60), (2000, 2000))


class Weeks:
    """As much of a store as a review reads: sessions drawn from one pool, so nothing changes."""

    def __init__(self, pool, generator, before, now):
        picked = pool["sessions"].take(generator.choice(len(pool["sessions"]), before + now, False))
        starts = [MONDAY - timedelta(3)] * before + [MONDAY + timedelta(3)] * now
        dated = picked.drop_columns("started_at").append_column("started_at", pa.array(starts))
        self.tables = {
            name: table.filter(pc.is_in(table["trace_id"], picked["trace_id"]))
            for name, table in pool.items()
        } | {"sessions": dated}

    def table(self, name, selection, *, columns=None):
        table = self.tables[name]
        if selection.trace_ids is not None:
            table = table.filter(pc.is_in(table["trace_id"], pa.array(selection.trace_ids)))
        elif selection.until < WEEK.start:
            table = table.slice(0, 0)
        return table.select(columns or table.column_names)

    def reviews(self):
        return []

    def status(self):
        return SimpleNamespace(pending=0)


def make_pool(size):
    generator = random.Random(0)
    sessions = [session(generator, n, MONDAY, services=2) for n in range(size)]
    return {name: to_arrow(name, rows_of(name, sessions)) for name in ROW_TYPES}


def false_alarms(pool, trials, before, now):
    """The share of reviews that cry wolf, and how many comparisons the last one made."""
    generator, alarms = np.random.default_rng(before + now), 0
    for _ in range(trials):
        result = review(Weeks(pool, generator, before, now), WEEK)
        moving = [p for p in result.problems if p.trend in ("growing", "shrinking")]
        alarms += bool(result.changes or moving)
    return alarms / trials, result.tests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, pool = parser.parse_args().trials, make_pool(POOL)
    print(f"Steady weeks in which the review names a change (target: at most 5%; {trials} trials)")
    for before, now in SIZES:
        rate, tests = false_alarms(pool, trials, before, now)
        print(f"  {before:5,} then {now:5,} sessions, about {tests} comparisons: {rate:.1%}")


if __name__ == "__main__":
    main()
