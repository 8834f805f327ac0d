"""The pages around the replay."""

import re
from urllib.parse import quote, urlencode

import pytest

from tests.dashboard.looking import cursor, expect, region, step
from tests.dashboard.sessions import MARKUP, NAME

MADE_OF_MARKUP = "[data-testid=stMain] :is(img, b, a[href*='localhost:9'])"


def rows(page):
    return page.locator("tbody tr")


def test_sessions_are_filtered_and_sorted(visit):
    page = visit("/?service=incident-desk")
    expect(rows(page)).to_contain_text(["hidden-failure", "No findings"])

    page.get_by_role("button", name="Started").click()
    page.get_by_role("button", name="Started").click()
    expect(rows(page)).to_contain_text(["No findings", "hidden-failure"])

    page.get_by_text("With findings").click()
    expect(rows(page)).to_have_count(1)
    expect(page).to_have_url(re.compile("failing=true"))


def test_a_filter_that_matches_nothing_does_not_list_everything(visit):
    page = visit("/?rule=no-such-rule")
    expect(page.get_by_text("No session matches these filters")).to_be_visible()


def test_the_status_panel_shows_backlog_rejections_and_size(visit, server):
    with server.store() as store:
        store.count_rejected("a span had no trace id", 3)
    page = visit("/")

    page.get_by_role("button", name="3 rejected").click()

    panel = page.get_by_test_id("stPopoverBody")
    expect(panel).to_contain_text("3 rejected: a span had no trace id")
    expect(panel).to_contain_text(re.compile(r"Backlog\d+"))
    expect(panel).to_contain_text(re.compile(r"Size[\d.]+ MB"))
    page.keyboard.press("Escape")


def test_an_agent_leads_to_its_worst_example(visit):
    page = visit("/agents?service=incident-desk")
    expect(rows(page).first).to_contain_text("2 runs, 1 with findings")

    page.get_by_role("link", name="ledger_auditor").click()
    expect(page.locator(".js-plotly-plot").last).to_contain_text("hidden-failure")
    page.get_by_role("link", name="hidden-failure").click()

    expect(cursor(page)).to_have_text("ledger_auditor · settlement_report")


def test_two_versions_lead_to_the_runs_that_differ(visit):
    page = visit("/compare?by=Versions&version=1.5.0")
    rule = rows(page).filter(has_text="hidden-failure")
    expect(rule).to_contain_text("lead/ledger_auditor")
    expect(rule).to_contain_text("+100 pp")
    expect(rule).to_contain_text("too few runs")
    expect(rule.locator("td").last.locator(".error")).to_have_count(0)

    page.get_by_role("link", name="Some customers were refunded twice").click()

    expect(region(page, "First divergence")).to_contain_text("settlement_report")


def test_another_run_can_be_chosen_for_a_task_with_only_one(visit):
    page = visit("/compare?a=venue")
    expect(page.get_by_text("This task has only one run")).to_be_visible()

    page.get_by_role("combobox", name="Against").fill("runaway-search")
    page.get_by_role("option", name="runaway-search").click()

    expect(region(page, "planner/booker")).to_contain_text("This agent did not run")
    expect(page).to_have_url(re.compile("b=[0-9a-f]{32}"))


def test_sql_answers_refuses_and_downloads_without_formulas(visit):
    page = visit("/sql?" + urlencode({"query": "SELECT '=1+1' AS text, 42 AS n, [1] AS n"}))
    expect(page.get_by_text("1 row in")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame").locator("td")).to_have_text(["=1+1", "42", "[1]"])
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.path().read_text().splitlines()[1] == "'=1+1,42,[1]"

    page.get_by_role("textbox", name="Query").fill("DELETE FROM sessions")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".hs-problem")).to_contain_text("SELECT")


def test_the_sql_examples_and_tables_exist(server):
    from handspan_dashboard.pages.sql import EXAMPLES, TABLES

    with server.store() as store:
        for query in (*EXAMPLES.values(), *(f"DESCRIBE {name}" for name in TABLES)):
            assert store.sql(query).num_rows > 0, query


def test_markup_stays_text_in_every_panel(visit):
    page = visit("/replay?session=markup")
    step(page, NAME).last.click()
    for key, name in zip("1245", ("Brief", "Whole window", "Attributes", "Findings"), strict=True):
        page.keyboard.press(key)
        expect(region(page, name)).to_contain_text(NAME if key in "45" else MARKUP)
        expect(page.locator(MADE_OF_MARKUP)).to_have_count(0)
    page.keyboard.type("fonerror\n")
    expect(region(page, "Trail")).to_contain_text("<img src=")
    expect(page.locator(MADE_OF_MARKUP)).to_have_count(0)


@pytest.mark.parametrize(
    "path",
    [
        f"/?service={quote(NAME)}",
        f"/agents?agent={quote(NAME)}",
        "/compare?a=markup",
        f"/compare?by=Versions&version={quote(NAME)}1",
        f"/compare?a={quote(NAME)}",
        "/sql?" + urlencode({"query": f'SELECT "{NAME}" FROM sessions'}),
    ],
    ids=["sessions", "agent", "runs", "versions", "unknown session", "sql error"],
)
def test_markup_stays_text_on_every_page(visit, path):
    page = visit(path)

    expect(page.get_by_test_id("stMain").get_by_text(NAME[:20]).first).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator(MADE_OF_MARKUP)).to_have_count(0)


def test_markup_stays_text_in_the_options_of_a_filter(visit):
    page = visit("/")

    page.get_by_role("combobox", name="Agent").click()

    expect(page.get_by_role("option").first).to_have_text(NAME)
    page.keyboard.press("Escape")
