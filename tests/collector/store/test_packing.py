import json
import tracemalloc
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, Event, JsonArray
from handspan_collector.store.packing import pack
from handspan_collector.store.streams import decode_batch, encode_tables
from handspan_collector.store.unpacking import unpack
from tests.collector.store.records import A, B, log, long_run, noise, same, span

SEAMS = st.sampled_from(["},{", "}, {", "},\n", "), ", "\n\n", "\\n\\n", "x" * 700, "é" * 3000])
TEXTS = st.text(max_size=8) | st.lists(SEAMS | st.text(max_size=3), max_size=20).map("".join)
KEYS = st.sampled_from(["text", "join", "array", "map", "bytes", "float"]) | st.text(max_size=4)
ARRAYS = st.builds(JsonArray, st.lists(TEXTS, max_size=3).map(tuple), st.sampled_from([",", ", "]))
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.binary()
VALUES = st.recursive(
    SCALARS | TEXTS | ARRAYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=4), VALUES)
def test_any_values_survive_packing_and_the_wire(attributes, body):
    spans = [span(A, 1, attributes), span(B, 1, events=(Event("e", 1, attributes),))]
    batch = Batch(spans, [log(A, 1, body), log("", 1, body)])
    assert same(decode_batch(encode_tables(*pack(batch))), batch)


def messages(count):
    return [{"role": "user", "content": noise(n, 1500)} for n in range(count)]


HISTORIES = {
    "a request body": lambda n: json.dumps({"messages": messages(n), "model": "m"}),
    "compact JSON": lambda n: json.dumps({"messages": messages(n)}, separators=(",", ":")),
    "indented JSON": lambda n: json.dumps({"messages": messages(n)}, indent=2),
    "a state that counts its steps first": lambda n: json.dumps({"step": n, "log": messages(n)}),
    "a window that slides": lambda n: json.dumps({"messages": messages(n)[-20:]}),
    "JSON inside JSON": lambda n: json.dumps({"body": json.dumps(messages(n))}),
    "reprs": lambda n: ", ".join(f"Message(content={m['content']!r})" for m in messages(n)),
    "reprs as JSON strings": lambda n: json.dumps([f"text={m['content']!r}" for m in messages(n)]),
    "a scratchpad": lambda n: "\n\n".join(f"Observation: {m['content']}" for m in messages(n)),
    "a scratchpad of lines": lambda n: "\n".join(f"Thought: {m['content']}" for m in messages(n)),
}


@pytest.mark.parametrize("form", HISTORIES)
def test_a_history_inside_one_string_is_stored_in_linear_space(form):
    batch = Batch([span(A, n, {"input.value": HISTORIES[form](n)}) for n in range(1, 61)])
    packed = pack(batch)
    assert packed.texts.nbytes < 4 * 60 * 1500  # as sent, it is 17 to 30 times the distinct text
    assert same(unpack(packed), batch)


def test_such_a_history_is_read_in_linear_memory_too():
    bodies = [
        span(A, n, {"n": n, "input.value": HISTORIES["a request body"](n)}) for n in range(150)
    ]
    packed = pack(Batch(bodies))
    tracemalloc.start()
    try:
        read = unpack(packed).spans
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2_000_000  # of 17 MB
    assert list(read) == bodies
    assert pack(Batch(read)) == packed


def test_flattened_messages_and_their_keys_are_shared_when_read():
    def flattened(count):
        return {f"llm.input_messages.{n}.message.content": noise(n, 300) for n in range(count)}

    read = unpack(pack(Batch([span(A, n, flattened(n)) for n in range(1, 21)]))).spans
    assert len({id(text) for s in read for item in s.attributes.items() for text in item}) == 40


def test_what_is_sent_of_a_long_run_grows_with_its_distinct_text():
    sent = encode_tables(*pack(Batch(long_run(A, 100, size=4000))))
    assert len(sent) < 1.5 * 100 * 4000


def test_repeated_rows_are_read_once_and_a_different_one_is_a_conflict():
    batch = Batch([span(A)], [log(A)])
    rival = Batch([replace(span(A), name="other")])
    parts = zip(pack(batch), pack(batch), pack(rival), strict=True)
    merged = type(pack(batch))(*(pa.concat_tables(tables) for tables in parts))
    assert same(unpack(merged), replace(batch, conflicts=[(A, span(A).span_id)]))


def test_a_time_that_otlp_cannot_hold_is_refused():
    with pytest.raises(HandspanError, match="number"):
        pack(Batch([span(A, start_ns=-1)]))
