import json
from copy import copy

import pytest

from handspan_collector.assembly import assemble
from handspan_collector.model.session import Delivery
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from tests.support.traces import merge, run_named


class Transcript:
    """Writes lines as Claude Code does, a second apart."""

    def __init__(self, second=0, **common):
        self.lines, self.second, self.common = [], second, {"sessionId": "s-1", **common}

    def add(self, type, **fields):
        self.second += 1
        uuid = f"{self.common.get('agentId')}-{self.second}"
        parent = self.lines[-1]["uuid"] if self.lines else None
        time = f"2026-02-03T10:{self.second // 60:02}:{self.second % 60:02}.000Z"
        line = {"type": type, "uuid": uuid, "parentUuid": parent, "timestamp": time}
        self.lines.append(line | self.common | fields)
        return uuid

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, id, *blocks, usage=None, model="claude-sonnet-4-5", **fields):
        blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        message = {"id": id, "role": "assistant", "model": model, "content": blocks, "usage": usage}
        return self.add("assistant", message=message, **fields)

    def result(self, id, text, failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
        return self.user([block], **fields)

    def save(self, path, meta=None, encoding="utf-8"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(line) + "\n" for line in self.lines), encoding)
        if meta:
            path.with_suffix(".meta.json").write_text(json.dumps(meta))
        return path


def use(id, name, **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def read(*paths, warnings=None):
    warn = (warnings if warnings is not None else []).append
    return merge(*read_batches(paths, Redactor(), warn))


def session_in(*paths):
    (session,) = assemble(read(*paths))
    return session


def delegating(result="The index is missing.", **result_fields):
    main, child = Transcript(), Transcript(2, agentId="a7", isSidechain=True)
    main.user("Why is search slow?")
    main.reply("m1", use("t1", "Agent", prompt="Read the query plan.", subagent_type="planner"))
    child.user("Read the query plan.")
    child.reply("c1", use("t2", "Bash", command="explain"))
    child.result("t2", "permission denied", failed=True)
    child.reply("c2", "The index is missing.")
    main.second = child.second
    main.result("t1", result, **result_fields)
    return main, child


def test_a_transcript_brings_its_subagent_files(tmp_path):
    main, child = delegating()
    main.reply("m2", "Add the index.")
    child.save(tmp_path / "s-1/subagents/agent-a7.jsonl", {"agentType": "dba", "toolUseId": "t1"})
    session = session_in(main.save(tmp_path / "s-1.jsonl"))

    (delegation,) = session.delegations
    assert (session.id, [run.path for run in session.runs]) == ("s-1", ["main", "main/dba"])
    assert delegation.brief == "Read the query plan."
    assert delegation.produced == delegation.received == "The index is missing."
    assert [(c.name, c.failed) for c in run_named(session, "dba").tool_calls] == [("Bash", True)]
    assert all(call.window_is_partial for run in session.runs for call in run.model_calls)
    assert session.usage.input_tokens is None
    assert read(tmp_path) == read(tmp_path / "s-1.jsonl")


def test_without_a_meta_file_a_child_is_found_by_its_id_or_its_prompt(tmp_path):
    for number, fields in enumerate([{"toolUseResult": {"agentId": "a7"}}, {"toolUseResult": "?"}]):
        main, child = delegating(**fields)
        child.save(tmp_path / f"{number}/one.jsonl")
        main.save(tmp_path / f"{number}/two.jsonl")
        assert session_in(tmp_path / str(number)).runs[1].path == "main/planner"


def test_a_subagent_written_into_the_main_file(tmp_path):
    main, child = delegating()
    main.lines[2:2] = [{k: v for k, v in line.items() if k != "agentId"} for line in child.lines]
    session = session_in(main.save(tmp_path / "s.jsonl"))
    assert [(run.name, len(run.model_calls)) for run in session.runs] == [
        ("main", 1),
        ("planner", 2),
    ]


def test_a_background_report_counts_once_however_often_it_is_written(tmp_path):
    report = "<task-notification><task-id>a7</task-id><result>The index is missing.</result></task-notification>"  # noqa: E501
    for copies, delivery in (
        (0, Delivery.UNDELIVERED),
        (1, Delivery.DELIVERED),
        (2, Delivery.DELIVERED),
    ):
        main, child = delegating("Async agent launched successfully.\nagentId: a7")
        if copies:
            main.add("queue-operation", content=report)
        if copies == 2:
            main.user(report)
        main.reply("m2", "That is all.")
        session = session_in(main.save(tmp_path / "m.jsonl"), child.save(tmp_path / "c.jsonl"))
        window = session.runs[0].model_calls[-1].window
        assert session.delegations[0].delivery is delivery
        assert sum("index is missing" in message.text for message in window) == min(copies, 1)


def test_a_response_counts_once_with_its_last_usage_and_its_cache(tmp_path):
    usage = {"input_tokens": 4, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 96}
    main, fork = Transcript(), Transcript(agentId="f1")
    for transcript in (main, fork):
        transcript.user("List the tables.")
        transcript.reply("m1", "One moment.", usage=usage | {"output_tokens": 2})
        transcript.reply(
            "m1", use("t1", "Agent", prompt="Go."), usage=usage | {"output_tokens": 31}
        )
    fork.user("Go.")
    fork.reply("f1", "Two tables.", usage={"input_tokens": 50, "output_tokens": 5})
    main.reply("x", "No response requested.", model="<synthetic>")
    fork.save(tmp_path / "s/subagents/agent-f1.jsonl", {"toolUseId": "t1"})
    session = session_in(main.save(tmp_path / "s.jsonl"))
    usages = [
        (len(r.model_calls), r.usage.input_tokens, r.usage.output_tokens) for r in session.runs
    ]
    assert usages == [(1, 1000, 31), (1, 50, 5)]


def test_compaction_and_going_back_change_the_window(tmp_path):
    main = Transcript()
    main.user("one")
    first = main.reply("m1", "1")
    main.user("two")
    main.reply("m2", "2")
    main.user("two, again", parentUuid=first)
    main.reply("m3", "2!")
    main.add("system", subtype="compact_boundary")
    main.user("So far: one and two.")
    main.reply("m4", "3")
    calls = session_in(main.save(tmp_path / "s.jsonl")).runs[0].model_calls
    windows = [[message.text for message in call.window] for call in calls[2:]]
    assert windows == [["one", "1", "two, again"], ["So far: one and two."]]


def test_odd_lines_are_survived_and_secrets_redacted(tmp_path):
    secret = "ghp_" + "k3Yq" * 9
    main = Transcript()
    main.user(f"Use {secret} \ud83d")
    main.add("assistant", message="not an object")
    main.add("user", message={"content": [7, {"type": "tool_result", "content": 3}]}, timestamp=5)
    main.reply("m1", {"type": "tool_use"}, "Done.", usage={"input_tokens": "many"})
    path = main.save(tmp_path / "s.jsonl", encoding="utf-16")
    with path.open("ab") as file:
        file.write('{"type": "user", "mess'.encode("utf-16-le"))
    warnings = []
    batch = read(path, warnings=warnings)
    assert len(batch.spans) == 2 and secret not in repr(batch)
    assert len(warnings) == 1 and "s.jsonl: line 5" in warnings[0]


@pytest.mark.parametrize(("of_main", "of_child"), [(2, 0), (2, 2), (2, 4), (3, 4)])
def test_a_transcript_that_has_grown_gives_what_the_whole_one_does(tmp_path, of_main, of_child):
    main, child = delegating()
    main.reply("m2", "Add the index.")

    def saved(folder, main_lines, child_lines):
        for transcript, count, name in (
            (child, child_lines, "s-1/subagents/agent-a7.jsonl"),
            (main, main_lines, "s-1.jsonl"),
        ):
            part = copy(transcript)
            part.lines = transcript.lines[:count]
            if part.lines:
                path = part.save(tmp_path / folder / name)
        return read(path)

    def outline(session):
        runs = [(r.path, r.end_ns, r.output, len(r.model_calls)) for r in session.runs]
        tools = [(c.name, c.result) for r in session.runs for c in r.tool_calls]
        return runs, tools, [(d.delivery, d.received) for d in session.delegations], session.gaps

    early, whole = saved("early", of_main, of_child), saved("whole", None, None)
    assert outline(*assemble(merge(early, whole))) == outline(*assemble(whole))
