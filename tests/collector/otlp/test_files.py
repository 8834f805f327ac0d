import gzip
import io
import json
import sys
import tracemalloc

import pytest
from opentelemetry.sdk.trace import TracerProvider

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, LogRecord
from handspan_collector.otlp.files import read_batches, total_bytes
from handspan_collector.otlp.memo import Memo
from handspan_collector.otlp.redaction import Redactor
from tests.collector.otlp.wire import (
    TRACE_ID,
    exported,
    json_of,
    merge,
    message_of,
    protobuf_of,
    span,
)

SPANS = [span(n, name="Armazém 東京 😀\u2028") for n in (1, 2, 3)]
LINES = [json_of(each).decode() for each in SPANS]
TEXT = "".join(LINES)
PRETTY = [json.dumps(json.loads(line), indent=2) for line in LINES]
BINARY = [protobuf_of(each) for each in SPANS]
TRANSCRIPT = json.dumps(
    {
        "type": "assistant",
        "sessionId": "s",
        "uuid": "1",
        "timestamp": "2026-01-01T00:00:00Z",
        "message": {"id": "m", "role": "assistant", "content": [{"type": "text", "text": "Hi"}]},
    }
)
FORMS = {
    "lines": TEXT,
    "no-last-newline": TEXT.rstrip("\n"),
    "one-document": json.dumps(json.loads(json_of(*SPANS)), indent="\t"),
    "documents": "\n".join(PRETTY),
    "array": f"[{','.join(PRETTY)}]",
    "jaeger-api": "".join(f'{{"result": {line}}}' for line in LINES),
    "tempo-api": "".join(f'{{"trace": {line}}}' for line in LINES),
    "grafana": TEXT.replace("resourceSpans", "batches").replace(
        '{"scopeSpans"', '{"resource": {}, "instrumentationLibrarySpans"'
    ),
    "one-line": TEXT.replace("\n", ""),
    "crlf-and-blank-lines": ("\n" + TEXT.replace("\n", "\n \n")).replace("\n", "\r\n"),
    "starts-like-protobuf": "\n" + TEXT,
    "cr": TEXT.replace("\n", "\r"),
    "joined-with-marks": "".join("\ufeff" + line for line in LINES),
    "padded-by-a-crash": TEXT + "\0" * 50,
    **{code: TEXT.encode(code) for code in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "utf-16-be-marked": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-16-blank-line-first": ("\n" + TEXT).encode("utf-16-le"),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "gzip-appended": b"".join(gzip.compress(line.encode()) for line in LINES),
    "protobuf": protobuf_of(*SPANS),
    "protobuf-appended": b"".join(BINARY),
    "protobuf-framed": b"".join(len(each).to_bytes(4) + each for each in BINARY),
    "protobuf-gzip": gzip.compress(b"".join(BINARY)),
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(*paths):
    warnings = []
    return merge(*read_batches(paths, Redactor(), warnings.append)), warnings


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same_named_in_a_folder_or_piped(form, tmp_path, monkeypatch):
    file = save(tmp_path / "trace.txt", FORMS[form])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    for path in (file, tmp_path, "-"):
        assert read(path) == (Batch(SPANS, []), [])


def test_protobuf_logs_are_told_from_traces(tmp_path):
    logs = Batch([], [LogRecord(TRACE_ID, "", 5, "event", "body", {"a": 1})])
    file = save(tmp_path / "logs", message_of(exported(logs)).SerializeToString())
    assert read(file) == (logs, [])


@pytest.mark.parametrize(
    ("content", "kept", "warning"),
    [
        (LINES[0] + LINES[1][:90], [0], "line 2: the JSON is cut off"),
        (LINES[0] + LINES[1][:17] + "\n" + LINES[2], [0, 2], "line 2: the JSON is cut off"),
        (LINES[0] + LINES[1][:90] + LINES[2], [0, 2], "line 2: the JSON is not valid"),
        (LINES[0][90:] + LINES[1], [1], "line 1: not a JSON object"),
        (TEXT.encode().rpartition("😀".encode()[2:])[0], [0, 1], "line 3: the JSON is cut off"),
        (f"INFO starting\n{TEXT}", [0, 1, 2], "line 1: not a JSON object"),
        ('{"level": "info"}\n' + TEXT, [0, 1, 2], "line 1: not an OTLP request"),
        (TEXT + '{"resourceSpans": 5}', [0, 1, 2], "line 4: not OTLP/JSON"),
        (TEXT + '{"a":' * 50_000, [0, 1, 2], "line 4: the JSON is nested too deeply"),
        (LINES[0] + PRETTY[1].replace("[", "[,", 2) + LINES[2], [0, 2], "line 3: the JSON is not"),
        (LINES[0] + LINES[1].replace(TRACE_ID, "xyz"), [0], "line 2: 1 invalid record left out"),
        (gzip.compress(TEXT.encode())[:-4], [0, 1, 2], "the gzip data is cut off"),
        (BINARY[0] + BINARY[1][:-5], [0], f"byte {len(BINARY[0])}: the protobuf is cut off"),
    ],
    ids=range(13),
)
def test_damage_is_named_and_good_records_are_kept(content, kept, warning, tmp_path):
    file = save(tmp_path / "trace", content)
    for path in (file, tmp_path):
        batch, warnings = read(path)
        assert batch.spans == [SPANS[index] for index in kept]
        assert len(warnings) == 1 and warnings[0].startswith(f"{file}: {warning}")


def test_a_file_saved_as_windows_1252_is_read_with_a_warning(tmp_path):
    sent = [span(1), span(2, name="café €")]
    file = save(tmp_path / "trace", b"".join(map(json_of, sent)).decode().encode("cp1252"))
    batch, (warning,) = read(file)
    assert batch.spans == sent
    assert "line 2: not UTF-8" in warning


def test_a_flood_of_faults_is_summed_up(tmp_path):
    _, warnings = read(save(tmp_path / "trace", TEXT + "{oops\n" * 500))
    assert len(warnings) == 11 and warnings[-1].endswith("490 more faults not shown")


NOT_TRACES = {
    "notes.md": "# Notes\nNothing here.\n",
    "package.json": '{"name": "app", "resourceSpan": 1}',
    "list.json": "[1, 2, 3]",
    "picture.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "binary": b"\n\x12" + bytes(range(256)),
    "archive.gz": gzip.compress(b"hello"),
    "empty.jsonl": "",
}


@pytest.mark.parametrize("name", NOT_TRACES)
def test_another_file_is_an_error_if_named_and_passed_over_in_a_folder(name, tmp_path):
    file = save(tmp_path / name, NOT_TRACES[name])
    with pytest.raises(HandspanError, match=f"{name}: not a trace file"):
        read(file)
    with pytest.raises(HandspanError, match="no trace files in this folder"):
        read(tmp_path)
    save(tmp_path / "deep" / "er" / "trace", TEXT)
    assert read(tmp_path) == (Batch(SPANS, []), [])


def test_the_console_exporters_output_is_named(tmp_path):
    printed = TracerProvider().get_tracer("app").start_span("work").to_json()
    with pytest.raises(HandspanError, match="ConsoleSpanExporter"):
        read(save(tmp_path / "out.json", printed))


def test_a_trace_with_no_whole_record_is_never_passed_over_in_silence(tmp_path):
    cut = save(tmp_path / "cut.json", PRETTY[0][:60])
    with pytest.raises(HandspanError, match=r"cut\.json: line 5: the JSON is cut off"):
        read(cut)
    save(tmp_path / "whole.jsonl", TEXT)
    assert read(tmp_path)[1] == [f"{cut}: line 5: the JSON is cut off; this record is left out"]


def test_a_missing_path_stops_the_reading_before_it_starts(tmp_path):
    batches = read_batches([save(tmp_path / "a", TEXT * 1000), tmp_path / "b"], Redactor(), str)
    with pytest.raises(HandspanError, match="b: no such file or folder"):
        next(batches)


def test_a_transcript_is_read_from_a_pipe_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TRANSCRIPT.encode())))
    batch, warnings = read("-")
    assert batch.spans and not warnings
    save(tmp_path / "agent.meta.json", "{}")
    assert read(save(tmp_path / "session.jsonl", TRANSCRIPT).parent) == (batch, [])


def test_progress_adds_up_to_the_total(tmp_path):
    save(tmp_path / "a.gz", FORMS["gzip"])
    save(tmp_path / "b.pb", FORMS["protobuf"])
    steps = []
    list(read_batches([tmp_path], Redactor(), str, steps.append))
    assert sum(steps) == total_bytes([tmp_path])
    assert total_bytes([tmp_path, "-"]) is None


@pytest.mark.parametrize("encode", [json_of, protobuf_of])
def test_memory_does_not_grow_with_the_file(encode, tmp_path, monkeypatch):
    monkeypatch.setattr(Memo, "BUDGET", 2**20)
    template = encode(span(attributes={"text": "NUMBER" + " word" * 10_000}))

    def peak(lines):
        numbered = (template.replace(b"NUMBER", b"%06d" % number) for number in range(lines))
        file = save(tmp_path / "long", b"".join(numbered))
        tracemalloc.start()
        try:
            assert sum(len(batch.spans) for batch in read_batches([file], Redactor(), str)) == lines
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1200) < 1.25 * peak(400)
