import csv
import io
import json
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from handspan_evals.review.exports import TABLES, render
from handspan_evals.review.ledger import record
from tests.evals.review.weeks import reviewed, week
from tests.support.rows import Run

HOSTILE = '=1+1 <script>x</script><img src="y"> ![a](https://a.example) [b](c) "\x1b[2J @all'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses.update(value for name, value in attributes if name in ("src", "href"))


@pytest.fixture
def hostile(store):
    def runs(bad):
        fields = {"message": HOSTILE, "subject": HOSTILE, "model": HOSTILE * bad}
        scores = {"handoff": 1 - bad, "custom": {HOSTILE: 1 - bad}}
        return lambda _: [Run(HOSTILE, rules=["tool-loop"] * bad, **fields, **scores)]

    now = week(0, 20, runs(1), service=HOSTILE, version=HOSTILE, task=HOSTILE)
    first = reviewed(store, week(1, 20, runs(0), service=HOSTILE), now)
    record(store, "note", first.queue[0].trace_id, HOSTILE, author=HOSTILE)
    record(store, "owner", first.problems[0].fingerprint, HOSTILE, author="Ana")
    return reviewed(store)


def test_pages_load_nothing_and_link_only_to_the_dashboard(hostile):
    html, markdown = (render(hostile, format) for format in ("html", "markdown"))
    for text in (html, MarkdownIt().render(markdown)):
        page = Page(text)
        assert not page.tags & {"script", "img", "link"}
        assert all(address.startswith("https://handspan.example/") for address in page.addresses)
        assert "&lt;script&gt;" in text
        assert "\x1b" not in text
    assert "polyline" in Page(html).tags
    assert "@all" not in markdown


@pytest.mark.parametrize("table", TABLES)
def test_no_cell_of_a_csv_is_a_formula(hostile, table):
    header, *rows = csv.reader(io.StringIO(render(hostile, "csv", table)))
    assert {len(row) for row in rows} == {len(header)}
    cells = [cell for row in rows for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_json_keeps_its_keys_and_the_exact_names(hostile):
    document = json.loads(render(hostile, "json"))
    assert document["period"] == {"first": "2026-03-02", "last": "2026-03-08", "timezone": "UTC"}
    change = document["changes"][0]
    assert (change["agent"], change["version"], change["now"]) == (HOSTILE, HOSTILE, 0)
    assert document["overall"]["figures"]["score:handoff"]["change"] == "worse"
    assert document.keys() >= {"summary", "groups", "problems", "queue", "precision", "days"}
