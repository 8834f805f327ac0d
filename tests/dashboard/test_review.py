import json
import re
from datetime import UTC, datetime

import pytest

from tests.support.traces import Agent, Tool, merge, trace

DAYS = "from=2025-06-09&to=2025-06-15"
TASK = '<img src="x" onerror="alert(1)"> ![a](https://a.example/b) Is the backup fresh?'


@pytest.fixture(scope="module")
def expect(server):
    """Playwright's, once two weeks are stored: the second hides a failure in every session."""
    from playwright.sync_api import expect

    def session(day, number, version):
        backups = Tool(
            "list_backups", {}, "timed out" if version == "2" else "fresh", version == "2"
        )
        checker = Agent("backup_checker", "Check the backups.", "All checks passed.", [backups])
        return trace(
            Agent("lead", TASK, "Yes.", [checker]),
            f"weekly-{version}-{number}",
            start_ns=int(datetime(2025, 6, day, number, tzinfo=UTC).timestamp()) * 10**9,
            resource={"service.name": "backups", "service.version": version},
        )

    with server.store() as store:
        stored = store.status().sessions
    server.send(merge(*(session(d, n, v) for d, v in ((3, "1"), (10, "2")) for n in range(10))))
    server.wait_until_scored(stored + 20)
    return expect


def test_it_leads_with_the_change_and_every_period_has_an_address(expect, visit):
    page = visit(f"/review?{DAYS}")
    expect(page.locator(".rv-lead h2")).to_have_text("backup_checker got worse with version 2.")
    page.get_by_role("button", name="›").first.click()
    expect(page.locator(".rv-lead h2")).to_have_text("No session began in this period.")
    expect(page).to_have_url(re.compile("from=2025-06-16"))
    visit("/review?from=soon")
    expect(page.get_by_text("'soon' is not a day")).to_be_visible()


def test_markup_in_a_version_stays_text_in_the_charts(expect, visit, server):
    def session(day, version):
        return trace(
            Agent("lead", "Is it up?", "Yes.", [Agent("pinger", "Ping it.", "It is up.")]),
            f"marked-{day}",
            start_ns=int(datetime(2025, 3, day, tzinfo=UTC).timestamp()) * 10**9,
            resource={"service.name": "pings", "service.version": version},
        )

    with server.store() as store:
        stored = store.status().sessions
    server.send(merge(session(4, "1"), session(11, "<b>%{x}</b>")))
    server.wait_until_scored(stored + 2)

    chart = visit("/review?from=2025-03-10&to=2025-03-16").locator(".js-plotly-plot").first
    expect(chart.locator(".annotation-text")).to_have_text(re.compile("<b>%.?{x}</b>"))
    chart.locator(".point").last.hover(force=True)
    expect(chart.locator(".hovertext")).to_contain_text("1.00 (sessions: 1)")


def test_a_reviewer_works_through_the_week_and_downloads_it(expect, visit, server):
    page = visit(f"/review?{DAYS}")
    name, owner = page.get_by_placeholder("Your name"), page.get_by_placeholder("Owner").first
    expect(owner).to_be_disabled()
    name.fill("Ana")
    name.press("Enter")
    owner.fill("Bo")
    owner.press("Enter")
    expect(page.get_by_text("open, owned by Bo")).to_be_visible()

    page.get_by_role("tab", name="Sessions to read").click()
    expect(page.locator(".rv-task").first).to_have_text(TASK)
    page.get_by_text("Confirm", exact=True).first.click()
    expect(page.get_by_text("confirmed by Ana")).to_be_visible()
    page.get_by_role("button", name="Note").first.click()
    page.get_by_role("textbox", name="Note").fill("The retry went missing.")
    page.get_by_role("button", name="Add the note").click()
    expect(page.locator(".rv-remark")).to_contain_text("The retry went missing.")
    page.keyboard.press("Escape")
    page.get_by_text("Pin", exact=True).first.click()
    expect(page.locator(".rv-remark")).to_have_count(2)  # it is under Pinned too

    page.get_by_role("tab", name="Pinned").click()
    page.get_by_placeholder("Pin by session").fill("absent")
    page.keyboard.press("Enter")
    expect(page.get_by_text("no stored session")).to_be_visible()
    page.get_by_role("tab", name="Sessions to read").click()

    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON", exact=True).click()
    review = json.loads(download.value.path().read_text())
    assert [(rule["rule"], rule["confirmed"]) for rule in review["precision"]] == [
        ("hidden-failure", 1)
    ]
    (pinned,) = review["pinned"]
    assert pinned["notes"][0]["author"] == "Ana"

    assert pinned["url"].startswith(server.ui_url)
    page.keyboard.press("Escape")
    page.locator(".rv-task").first.click()
    expect(page.locator(".replay")).to_contain_text("backup_checker")
