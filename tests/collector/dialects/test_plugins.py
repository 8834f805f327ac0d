"""A third party's dialect, found through its entry point."""

import sys

import pytest

from handspan_collector import assembly
from handspan_collector.dialects import registry
from handspan_collector.errors import HandspanError
from tests.support.traces import TraceBuilder, session_of

PLUGIN = """
from handspan_collector.dialects import Dialect, SpanRole

def read(reading, content):
    reading.role, reading.name = SpanRole.AGENT, reading.span.attributes["acme.bot"]

DIALECT = Dialect(name="acme", version="7", matches=lambda span: span.name == "bot", read=read)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def forget():
        registry.dialects.cache_clear()
        registry.plugins.cache_clear()
        sys.modules.pop("acme_dialect", None)

    def install(source):
        (tmp_path / "acme_dialect.py").write_text(source)
        (info := tmp_path / "acme-1.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[handspan.dialects]\nacme = acme_dialect:DIALECT\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    yield install
    forget()


def test_it_reads_its_spans_among_others_and_changes_the_version(install):
    before = assembly.version()
    install(PLUGIN)
    trace = TraceBuilder()
    trace.chat(trace.span("bot", None, {"acme.bot": "wile"}))
    session = session_of(trace)
    assert [(run.name, run.usage.input_tokens) for run in session.runs] == [("wile", 10)]
    assert session.frameworks == ("genai", "acme")
    assert assembly.version() == f"{before} acme=7"


def test_its_crash_is_a_gap(install):
    install(PLUGIN)
    trace = TraceBuilder()
    trace.span("bot")
    (gap,) = session_of(trace).gaps
    assert gap.code == "unreadable-span"
    assert "acme: KeyError" in gap.message


@pytest.mark.parametrize("source", ["import not_there", "DIALECT = 3"])
def test_one_that_does_not_load_is_named(install, source):
    install(source)
    with pytest.raises(HandspanError, match="acme_dialect:DIALECT"):
        assembly.version()
