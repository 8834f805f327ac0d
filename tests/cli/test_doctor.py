import json

from handspan_collector.otlp.encode import to_json_lines
from tests.support.commands import handspan
from tests.support.traces import Agent, TraceBuilder, merge, trace


def write_traces(folder):
    mute = TraceBuilder("mute", scope="pydantic-ai", resource={"service.name": "mute\x1b[2J"})
    mute.chat(mute.agent("lead"), attributes={"gen_ai.request.model": "homemade"})
    whole = trace(Agent("lead", steps=[Agent("child")]), resource={"service.name": "whole"})
    (folder / "traces.jsonl").write_bytes(b"".join(to_json_lines(merge(mute.batch(), whole))))


def test_it_names_the_setting_for_the_framework(tmp_path):
    write_traces(tmp_path)
    said = " ".join(handspan("doctor", "traces.jsonl", cwd=tmp_path).stdout.split())
    mute, whole = said.split("whole 1 session")
    assert "windows 0 of 1 model call" in mute
    assert "InstrumentationSettings(include_content=True)" in mute
    assert '[models."homemade"]' in mute
    assert "\x1b" not in said
    assert "delivery 1 of 1 delegation No gaps." in whole


def test_it_examines_the_store_by_default(tmp_path):
    write_traces(tmp_path)
    handspan("import", "traces.jsonl", cwd=tmp_path)
    report = json.loads(handspan("doctor", "--service", "whole", "--json", cwd=tmp_path).stdout)
    (service,) = report["services"]
    assert (service["service"], service["gaps"], report["warnings"]) == ("whole", [], [])
    assert {"name": "tokens", "recorded": 3, "total": 3, "unit": "model call"} in service[
        "coverage"
    ]


def test_it_warns_of_both_distributions_even_with_nothing_to_examine(tmp_path):
    (info := tmp_path / "handspan_shim-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: handspan-shim\nVersion: 1\n")
    done = handspan("doctor", "--json", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    both, nothing = json.loads(done.stdout)["warnings"]
    assert "Both handspan and handspan-shim" in both
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" in nothing
    assert not (tmp_path / ".handspan").exists()
