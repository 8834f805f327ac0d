"""A store of each released format, which every later release must open whole.

When a format is released, `python -m tests.collector.store.formats` makes its file. After that
neither the file nor what `fill` puts in it may change.
"""

import lzma
from pathlib import Path

from handspan_collector.model.raw import Batch
from handspan_collector.store.interface import Scoring
from tests.collector.store import records
from tests.collector.store.records import A, B, C

FOLDER = Path(__file__).parent
SCORING = Scoring(version="1", settings="{}")
REVIEWS = [records.review("1", "verdict", f"f-{A}", "confirmed", trace_id=A, rule="tool-loop")]
RECORDS = {
    A: records.of_every_kind(A),
    B: Batch([*records.long_run(B, 5), records.span(B)], conflicts=[(B, f"{1:016x}")]),
    C: Batch([records.span(C, 2)]),
    "": Batch(logs=[records.log("")]),
}


def fill(store):
    store.set_scoring(SCORING)
    for batch in RECORDS.values():
        store.write(batch)
    store.link({A: [2**64 - 1], B: [2**64 - 1]})
    store.save([records.summary(B, id="earlier")], [])
    scored = [trace for trace in records.due(store).values() if trace.trace_id != C]
    store.save([records.summary(A, B, id="chat", task="a task")], records.progress(scored))
    store.add_reviews(REVIEWS)
    store.count_rejected("no id", 2)


def archive(format):
    return FOLDER / f"{format}.duckdb.xz"


def unpacked(format, folder):
    path = folder / "traces.duckdb"
    path.write_bytes(lzma.decompress(archive(format).read_bytes()))
    return path
