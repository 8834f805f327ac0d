"""Seeded properties of the codecs, and fuzzing of every decoder."""

import gzip
import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, Event, Link, LogRecord, Source, Span
from handspan_collector.otlp import json_stream
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.protobuf import ProtobufDecoder
from handspan_collector.otlp.records import MalformedError
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.store import own
from tests.collector.otlp.test_redaction import in_every_field
from tests.collector.otlp.wire import (
    exported,
    message_of,
    signal_of,
    through_json,
    through_protobuf,
)
from tests.support.traces import merge

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)

texts = st.text(max_size=8)
times = st.integers(0, 2**63 - 1)
counts = st.integers(0, 2**32 - 1)
trace_ids = st.integers(1, 2**128 - 1).map("{:032x}".format)
span_ids = st.integers(1, 2**64 - 1).map("{:016x}".format)
histories = st.lists(st.dictionaries(texts, texts, max_size=2), max_size=3).map(json.dumps)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(),
    st.binary(max_size=4),
    texts,
    histories,
)
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=2) | st.dictionaries(texts, v, max_size=2), max_leaves=3
)
fields = st.dictionaries(texts, values, max_size=3)
sources = st.builds(Source, fields, texts, texts, fields, texts, texts)
events = st.lists(st.builds(Event, texts, times, fields, counts), max_size=2)
links = st.lists(st.builds(Link, trace_ids, span_ids, fields, texts, counts, counts), max_size=2)
spans = st.builds(
    Span,
    *(trace_ids, span_ids, st.none() | span_ids, texts, times, times, fields, sources),
    *(st.integers(0, 5), st.integers(0, 2), texts, events, links, counts, counts, counts),
    *(texts, counts),
)
logs = st.builds(
    LogRecord,
    *(st.just("") | trace_ids, st.just("") | span_ids, times, texts, values, fields, sources),
    *(times, st.integers(0, 24), texts, counts, counts),
)
batches = st.builds(
    Batch,
    st.lists(spans, max_size=3, unique_by=lambda span: span.span_id),
    st.lists(logs, max_size=2, unique_by=lambda log: log.time_ns),
)

SAMPLES = exported(in_every_field("text")).splitlines()


@seeded
@given(batches)
def test_both_decoders_give_back_what_was_encoded(batch):
    assert exported(through_json(batch, Redactor())) == exported(batch)
    assert exported(through_protobuf(batch, Redactor())) == exported(batch)


def test_export_after_import_is_the_identity(tmp_path):
    def each_record(batch):
        alone = [Batch([span]) for span in batch.spans] + [Batch([], [log]) for log in batch.logs]
        return sorted(map(exported, alone))

    @settings(seeded, max_examples=20)
    @given(batches)
    def check(batch):
        file.write_bytes(exported(batch) or b'{"resourceSpans": []}')
        for _ in range(2):
            for part in read_batches([file], Redactor(), pytest.fail):
                owner.store.write(part)
        trace_ids = {record.trace_id for record in (*batch.spans, *batch.logs)}
        stored = owner.store.read(trace_ids)
        owner.store.delete(trace_ids)
        assert each_record(stored) == each_record(batch)

    file = tmp_path / "x.jsonl"
    with own(tmp_path / "store.duckdb") as owner:
        check()


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        patch = rng.choice([b"", rng.randbytes(1), rng.randbytes(3), data[at // 2 : at // 2 + 9]])
        data[at : at + rng.choice([0, 1, 1, len(patch), 40])] = patch
    return bytes(data)


def with_a_wrong_value(line, rng):
    document = json.loads(line)
    slots, open_values = [], [document]
    while open_values:
        owner = open_values.pop()
        for key in owner if isinstance(owner, dict) else range(len(owner)):
            slots.append((owner, key))
            open_values += [owner[key]] if isinstance(owner[key], dict | list) else []
    owner, key = rng.choice(slots)
    wrong = [None, True, -1, 10**400, 0.5, float("nan"), "", "é\ud800", "1e999", [], [[]], {"a": 1}]
    owner[key] = rng.choice(wrong)
    return json.dumps(document).encode()


@pytest.mark.parametrize("line", SAMPLES, ids=signal_of)
def test_a_damaged_request_is_refused_or_gives_sound_records(line):
    rng, redactor, outcomes = random.Random(1), Redactor(), set()
    as_json, as_protobuf = JsonDecoder(redactor), ProtobufDecoder(redactor)
    binary = message_of(line).SerializeToString()
    for _ in range(500):
        for decoder, body in (
            (as_json, damage(line, rng)),
            (as_json, with_a_wrong_value(line, rng)),
            (as_protobuf, damage(binary, rng)),
        ):
            try:
                batch = decoder.decode(body, signal_of(line)).batch
            except MalformedError:
                outcomes.add((decoder, "refused"))
            else:
                outcomes.add((decoder, "read"))
                assert exported(through_json(batch, redactor)) == exported(batch)
    assert len(outcomes) == 4


def test_a_damaged_file_is_refused_or_gives_sound_records(tmp_path):
    rng, file, spans_read = random.Random(2), tmp_path / "damaged", 0
    text = b"\n".join(SAMPLES * 2)
    binary = message_of(SAMPLES[0]).SerializeToString()
    framed = len(binary).to_bytes(4) + binary
    for form in [text, text.decode().encode("utf-16"), gzip.compress(text), binary * 2, framed * 2]:
        for _ in range(100):
            file.write_bytes(damage(form, rng))
            with suppress(HandspanError):
                batch = merge(*read_batches([file], Redactor(), str))
                assert exported(through_json(batch, Redactor())) == exported(batch)
                spans_read += len(batch.spans)
    assert spans_read > 100


def test_where_a_stream_is_cut_into_chunks_changes_nothing():
    whole = '{"resourceSpans": [], "a": [true, -1.5e3, "\\ud83d\\ude00"]}'
    text = f"[{whole},\n{whole}]\nnoise\n{whole[:30]}\n{whole[:22]}{whole}\n{whole[:45]}"

    def read(size):
        chunks, warnings = (text[at : at + size] for at in range(0, len(text), size)), []
        return [line for line, _ in json_stream.objects(chunks, warnings.append)], warnings

    lines, warnings = read(len(text))
    assert lines == [1, 2, 5]
    assert [warning.partition(":")[0] for warning in warnings] == [f"line {n}" for n in range(3, 7)]
    assert all(read(size) == (lines, warnings) for size in range(1, 70))
