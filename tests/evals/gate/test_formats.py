import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inline_snapshot import snapshot
from markdown_it import MarkdownIt

from handspan_evals.gate.formats import to_json, to_junit, to_markdown
from handspan_evals.markup import for_log, for_markdown
from tests.evals.gate.judging import judge
from tests.support.rows import Run, summary

HOSTILE = (
    "\x1b[2J\x00\uffff\n::error::x ##[group]y ##vso[task.complete] <img src=x onerror=y> "
    "![a](https://a.example/b) | `c` @team #12 ]]> www.a.example"
)
MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def verdict_on(run):
    toml = "gate.min = { handoff = 0.9, contract = 0.5 }"
    return judge(toml, [summary(n, run) for n in range(2)])


def test_markdown_as_read():
    verdict = verdict_on(Run(handoff=0.5, contract=1, rules=["budget-overrun"]))
    assert to_markdown(verdict) == snapshot("""\
## ❌ Handspan: gate failed

2 sessions, 2 delegations; checks: 1 passed, 2 failed.

|  | Check | Result |
| --- | --- | --- |
| ❌ | fail_on budget-overrun | 2 findings in 2 sessions |
| ❌ | min handoff | mean 0.50 is under the floor of 0.9 (2 scored, 0 unscored) |
| ✅ | min contract | mean 1.00, floor 0.5 (2 scored, 0 unscored) |

| Score | Mean | Scored | Unscored |
| --- | --: | --: | --: |
| handoff | 0.50 | 2 | 0 |
| budget | – | 0 | 2 |
| contract | 1.00 | 2 | 0 |

### Evidence

- **budget-overrun**: reader: it went wrong
  - tool: “it went wrong”
  - Help: mend it
  - In session session-1 and 1 more like it; fingerprint 5c140b826e0f549f
""")


def test_junit_tells_failures_from_what_was_not_measured():
    suite = ElementTree.fromstring(to_junit(verdict_on(Run(handoff=0.5)))).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        "fail_on errors": [],
        "min handoff": ["failure"],
        "min contract": ["error"],
    }


def test_trace_text_stays_text_in_every_format():
    verdict = verdict_on(Run(HOSTILE, rules=["budget-overrun"], message=HOSTILE))
    as_json, junit, markdown = (write(verdict) for write in (to_json, to_junit, to_markdown))
    assert json.loads(as_json)["checks"][0]["findings"][0]["agent"] == HOSTILE
    assert "<img src=x onerror=y>" in ElementTree.fromstring(junit).find(".//failure").text
    for text in (as_json, junit, markdown):
        assert not any(bad in text for bad in ("\x1b", "\x00", "##[", "##vso[", "\n::"))
    page = MARKDOWN.render(markdown)
    assert not any(bad in page for bad in ("<img", "<a ", "<code", "@team", "#12", "://", "www."))


@given(st.text("ab1 _*`[]()<>|\\&;#!~-+=$:/\n", min_size=1).filter(str.strip))
def test_escaped_markdown_renders_as_itself(text):
    tokens = MARKDOWN.parse(f"| a |\n| - |\n| {for_markdown(text)} |")
    (_, cell) = (token for token in tokens if token.type == "inline")
    assert {child.type for child in cell.children} == {"text"}
    assert "".join(c.content for c in cell.children).replace("\u200b", "") == for_log(text)


@pytest.mark.parametrize("text", ["tests/test_a.py::test_b[1]::c", "std::vector", "db_inspector"])
def test_ordinary_names_are_left_alone_in_logs(text):
    assert for_log(text) == text


@pytest.mark.parametrize("text", ["::error::x", "  ::stop-commands::x", "a\r::add-mask::b"])
def test_a_workflow_command_is_broken_up(text):
    assert not any(word.startswith("::") for word in for_log(text).split())
