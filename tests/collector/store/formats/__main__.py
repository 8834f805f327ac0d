import lzma
import tempfile
from pathlib import Path

from handspan_collector.store import own
from handspan_collector.store.duckdb.schema import current_format
from tests.collector.store.formats import archive, fill

with tempfile.TemporaryDirectory() as folder:
    with own(Path(folder, "draft")) as owner:
        fill(owner.store)
        owner.store.backup(f"{folder}/copy")
    with archive(current_format()).open("xb") as file:
        file.write(lzma.compress(Path(folder, "copy").read_bytes()))
