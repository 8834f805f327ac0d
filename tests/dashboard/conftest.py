"""One server, one browser and one tab for all tests, since each takes seconds to start."""

import importlib.util
from contextlib import contextmanager

import pytest

from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_samples import TRACES
from tests.dashboard import sessions
from tests.support.browser import chromium, find_chromium, watch
from tests.support.requirements import require
from tests.support.server import serving
from tests.support.traces import merge

PATIENCE_MS = 60_000
SAMPLES = ("refund-clean", "refund-failed", "runaway-search", "half-a-review", "lost-visa-warning")


# Not for the whole session: while Playwright runs its event loop, no other test can start one.
@pytest.fixture(scope="package")
def browser():
    require(importlib.util.find_spec("playwright"), 'needs playwright: pip install -e ".[test]"')
    require(find_chromium(), "needs Chromium on PATH, or its path in HANDSPAN_CHROMIUM")
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """Holds `SAMPLES` and `sessions.stored()`. Tests may add sessions of their own."""
    paths = [TRACES / f"{name}.jsonl" for name in SAMPLES]
    own = sessions.stored()
    with serving(tmp_path_factory.mktemp("dashboard"), "--no-grpc", ui=True) as server:
        server.send(merge(*read_batches(paths, Redactor(), pytest.fail), *own))
        server.wait_until_scored(len(SAMPLES) + len(own))
        yield server


@contextmanager
def watched_page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        yield page, watch(page)


@pytest.fixture(scope="package")
def shared_page(browser):
    with watched_page(browser) as watched:
        yield watched


@pytest.fixture
def page(shared_page):
    """A test fails if its page threw, opened a dialog or asked another host for anything."""
    page, faults = shared_page
    faults.clear()
    yield page
    assert faults == []


@pytest.fixture
def new_page(browser):
    with watched_page(browser) as (page, faults):
        yield page
        assert faults == []


@pytest.fixture
def visit(page, server):
    """Opens a path such as `/sql` as a link inside the dashboard does, on a page drawn afresh."""

    def follow(path):
        page.evaluate(
            "path => { history.pushState(null, '', path); dispatchEvent(new Event('popstate')); }",
            path,
        )

    def visit(path):
        if page.url.startswith(server.ui_url):
            follow("/replay?session=nowhere")
            page.get_by_text("“nowhere”").wait_for()
            follow(path)
        else:
            page.goto(server.ui_url + path)
        if path.startswith("/replay"):
            page.locator(".replay [role=tabpanel][aria-busy=false]").wait_for()
        return page

    return visit
