import json

import pytest

from handspan.secrets import TAG, redact
from handspan_collector.model.raw import Batch, Event, JsonArray, Link, LogRecord, Source
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.memo import Memo
from handspan_collector.otlp.redaction import RedactionSettings, Redactor
from tests.collector.otlp.test_secrets import GITHUB, HEX
from tests.collector.otlp.wire import (
    TRACE_ID,
    exported,
    merge,
    span,
    through_json,
    through_protobuf,
)
from tests.support.traces import Agent, Tool, session_of, trace

routes = pytest.mark.parametrize(
    "route", [through_json, through_protobuf, lambda batch, redactor: redactor.batch(batch)]
)


def redactor(**settings):
    return Redactor(RedactionSettings(**settings))


def in_every_field(text):
    plain = {"a": text, text: 1, "list": [text], "map": {text: {"b": text}}, "raw": text.encode()}
    fields = plain | {"messages": JsonArray((json.dumps({"content": f"a\n{text}"}),))}
    source = Source(plain, text, text, plain, text, text)
    everywhere = span(
        name=text,
        attributes=fields,
        source=source,
        status_message=text,
        trace_state=text,
        events=(Event(text, 1, fields),),
        links=(Link(TRACE_ID, "00000000000000ff", fields, text),),
    )
    log = LogRecord(TRACE_ID, "", 1, text, plain, fields, source, severity_text=text)
    return Batch([everywhere], [log])


@routes
def test_no_field_keeps_a_secret(route):
    assert route(in_every_field(GITHUB), Redactor()) == in_every_field(redact(GITHUB))


@routes
def test_redaction_can_be_switched_off(route):
    assert route(in_every_field(GITHUB), redactor(enabled=False)) == in_every_field(GITHUB)


@routes
def test_a_credential_is_known_by_its_key(route):
    attributes = {
        "http.request.header.x-api-key": [HEX],
        "arguments": {"user": "ana", "password": "open sesame"},
        "gen_ai.usage.input_tokens": 7,
        "commit": HEX,
    }
    once = route(Batch([span(attributes=attributes)]), Redactor())
    kept = once.spans[0].attributes
    assert TAG.fullmatch(kept["http.request.header.x-api-key"][0])
    assert TAG.fullmatch(kept["arguments"]["password"])
    assert (kept["arguments"]["user"], kept["commit"]) == ("ana", HEX)
    assert route(once, Redactor()) == once


def test_a_transcript_keeps_no_secret(tmp_path):
    common = {"sessionId": "s", "timestamp": "2026-01-01T00:00:00Z"}
    reply = {"id": "m", "role": "assistant", "content": [{"type": "text", "text": f"a\n{GITHUB}"}]}
    records = [
        {"type": "user", "uuid": "1", "message": {"role": "user", "content": GITHUB}},
        {"type": "assistant", "uuid": "2", "parentUuid": "1", "message": reply},
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps(common | each) for each in records))
    text = exported(merge(*read_batches([tmp_path], Redactor(), pytest.fail))).decode()
    assert GITHUB not in text and redact(GITHUB) in text


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\bCUST-\d+", "for CUST-123.", "for ?."),
        (r"\bCUST-\d+", '{"a": "x\\nCUST-123"}', '{"a": "x\\n?"}'),
        (r"pin=(?P<secret>\S+)", '{"a":"pin=12","b":2}', '{"a":"pin=?","b":2}'),
        (r"pin=\S+", json.dumps([json.dumps({"a": "pin=1"})]), json.dumps(['{"a": "?"}'])),
        (r'"pin": "(?P<secret>[^"]+)', '{"pin": "12", "b": "c"}', '{"pin": "?", "b": "c"}'),
        (r"\d{6}", '{"account": 123456, "n": 1}', '{"account": "?", "n": 1}'),
        (r"[0-9a-f]*", "zz 12", "zz ?"),
        (r"[A-Z]+", "ACME", "?"),
    ],
)
def test_own_patterns_keep_json_valid_and_never_match_a_tag(pattern, text, expected):
    own = redactor(patterns={"own": pattern})
    assert TAG.sub("?", own.text(text)) == expected
    assert own.text(own.text(text)) == own.text(text)


@pytest.mark.parametrize(
    ("kind", "personal", "lookalike"),
    [
        ("email", "ana.lima+work@mail.example.org", "left-pad@1.3.0"),
        ("card", "4111 1111 1111 1111", "4111 1111 1111 1112"),
        ("iban", "GB82 WEST 1234 5698 7654 32", "GB83 WEST 1234 5698 7654 32"),
        ("ip", "192.0.2.17", "1.2.3.4.5"),
        ("phone", "+44 20 7946 0958", "2026-01-31"),
        ("phone", "(202) 555-0143", "+120"),
        ("ssn", "078-05-1120", "1078-05-1120"),
    ],
)
def test_personal_data_goes_only_when_asked(kind, personal, lookalike):
    text = f"see {personal}, not {lookalike}"
    assert Redactor().text(text) == text
    for choice in (True, (kind,)):
        assert TAG.sub("?", redactor(personal_data=choice).text(text)) == f"see ?, not {lookalike}"


def test_a_bad_pattern_is_named():
    with pytest.raises(ValueError, match="pattern ticket is not a regular expression"):
        RedactionSettings(patterns={"ticket": "("})


@routes
def test_dropping_content_keeps_the_tree_and_the_tokens(route):
    worker = Agent("worker", "zebra brief", "zebra handoff", [Tool("ls", {"a": "zebra"}, "zebra")])
    whole = trace(Agent("lead", "zebra task", "zebra answer", [worker], system="zebra"))
    extra = {"input.value": "zebra", "llm.input_messages.0.message.content": "zebra"}
    extra["metadata"] = '{"lc_agent_name": "helper", "question": "zebra"}'
    others = Batch(
        [span(attributes=extra | {"new.framework": "a zebra"}, status_message="zebra")],
        [LogRecord(TRACE_ID, "", 1, body="zebra", attributes={"prompt": "zebra"})],
    )
    dropping = redactor(drop_content=True)
    left = exported(route(merge(whole, others), dropping))
    assert b"zebra" not in left and b"helper" in left
    before, after = session_of(whole), session_of(route(whole, dropping))
    assert [run.name for run in after.runs] == ["lead", "worker"]
    assert after.usage == before.usage


def test_the_memory_of_texts_is_bounded():
    memo = Memo(len)
    for number in range(40):
        assert memo[f"{number:02}" * 2**19] == 2**20
    assert sum(map(len, memo)) <= Memo.BUDGET
