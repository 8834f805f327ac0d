import duckdb
import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import ROW_TYPES
from handspan_collector.store import connect, own
from handspan_collector.store.duckdb import schema
from handspan_collector.store.interface import Written
from tests.collector.store import formats
from tests.collector.store.records import A, B, C, column, due, same


@pytest.fixture
def db(tmp_path):
    return formats.unpacked(1, tmp_path)


def assert_whole(store):
    for trace, batch in formats.RECORDS.items():
        assert same(store.read([trace]), batch)
        assert store.write(batch) == Written()
        assert same(store.read([trace]), batch)  # a resent span is still known, so no conflict
    assert store.resolve("earlier") == store.resolve("chat") == (A, B)
    assert column(store, "sessions", "task") == ["a task"]
    assert [len(column(store, name)) for name in ROW_TYPES] == [1, 2, 1, 1, 1]
    assert set(due(store)) == {C}
    assert store.link({C: [2**64 - 1]}) == {A, B, C}
    assert (store.scoring(), store.reviews()) == (formats.SCORING, formats.REVIEWS)
    assert store.status().rejected == {"no id": 2}


@pytest.mark.parametrize("format", range(1, schema.current_format() + 1))
def test_a_store_of_every_released_format_opens_whole(format, tmp_path):
    with own(formats.unpacked(format, tmp_path)) as owner:
        assert_whole(owner.store)


def test_a_released_migration_has_not_been_edited(db, tmp_path):
    def tables(path):
        connect(path, create=True).status()
        with duckdb.connect(path, read_only=True) as file:
            return file.execute("SELECT sql FROM duckdb_tables() ORDER BY table_name").fetchall()

    assert tables(db) == tables(tmp_path / "new.duckdb")


def test_a_migration_is_applied_whole_or_not_at_all(db, monkeypatch):
    released, step = schema.MIGRATIONS, "CREATE TABLE extra (n INTEGER);"
    failing = [*released, step, "DELETE FROM spans; SELECT error('the power failed')"]
    monkeypatch.setattr(schema, "MIGRATIONS", failing)
    with pytest.raises(HandspanError, match=r"left as it was.*the power failed"):
        connect(db).status()

    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step])
    assert connect(db).status().format == len(released) + 1
    with own(db) as owner:  # the step would fail if it ran again
        assert_whole(owner.store)


def test_a_store_from_a_newer_release_is_refused_untouched(db):
    with duckdb.connect(db) as file:  # and it stopped with the change still in its log
        file.execute("PRAGMA disable_checkpoint_on_shutdown")
        file.execute("UPDATE handspan_format SET format = 99")
    files = {file: file.read_bytes() for file in db.parent.iterdir()}
    assert len(files) == 2
    with pytest.raises(HandspanError, match=r"newer release \(format 99"):
        connect(db).status()
    with pytest.raises(HandspanError, match="newer release"), own(db):
        pass
    assert {file: file.read_bytes() for file in files} == files


def test_damage_that_shows_only_when_a_trace_is_read_is_named(db):
    content = bytearray(db.read_bytes())
    content[content.index(b"it broke")] ^= 1
    db.write_bytes(content)
    with pytest.raises(HandspanError, match="is damaged; restore a backup"):
        connect(db).read([A])


def another_database(db):
    db.unlink()
    with duckdb.connect(db) as file:
        file.execute("CREATE TABLE spans (n INTEGER)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (another_database, "DuckDB file, but not a Handspan store"),
        (lambda db: db.write_text('{"resourceSpans": []}\n' * 1000), "not a Handspan store"),
        (lambda db: db.write_bytes(b"SQLite format 3\0" * 1000), "not a Handspan store"),
        (lambda db: db.write_bytes(b"x"), "not a Handspan store"),
        (lambda db: db.write_bytes(db.read_bytes()[:20_000]), "damaged"),
    ],
)
def test_a_file_that_is_no_store_is_refused_untouched(db, spoil, cause):
    spoil(db)
    before = db.read_bytes()
    with pytest.raises(HandspanError, match=cause):
        connect(db, create=True).status()
    assert db.read_bytes() == before
