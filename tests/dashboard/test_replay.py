"""Moving about in the replay, its links, and its saved form."""

import re

from handspan_dashboard.export import replay_html
from handspan_evals.reading import score_batch
from handspan_evals.settings import Settings
from tests.dashboard import sessions
from tests.dashboard.looking import cursor, expect, region, step, tab
from tests.support.traces import Agent, Tool, TraceBuilder, trace


def open_saved(page, batch, folder):
    (scored,) = score_batch(batch, Settings())
    path = folder / "replay.html"
    path.write_text(replay_html(scored), encoding="utf-8")
    page.goto(path.as_uri())
    return page


def test_a_link_restores_the_session_step_and_panel(visit):
    page = visit("/replay?session=venue")
    step(page, "check_parking").click()
    page.keyboard.press("4")
    expect(page).to_have_url(re.compile("panel=span"))

    page.reload()

    expect(cursor(page)).to_have_text("booker · check_parking")
    expect(tab(page, "Span")).to_have_attribute("aria-selected", "true")
    expect(region(page, "Attributes")).to_contain_text("gen_ai.tool.name")
    page.get_by_text("Raw JSON").click()
    expect(page.locator("details")).to_contain_text('"gen_ai.tool.name": "check_parking"')


def test_back_returns_from_a_comparison_to_the_same_step(visit):
    page = visit("/replay?session=refund-failed")
    step(page, "query_ledger").click()
    page.keyboard.press("c")
    expect(region(page, "First divergence")).to_be_visible()

    page.go_back()

    expect(cursor(page)).to_have_text("ledger_auditor · query_ledger")


def test_a_link_to_no_session_says_so(visit):
    page = visit("/compare?a=gone")
    expect(page.get_by_role("heading", name="No such session")).to_be_visible()
    expect(page.get_by_text("no session or trace with the id “gone”")).to_be_visible()


def test_no_key_press_is_lost(visit):
    page = visit("/replay?session=refund-failed")
    page.keyboard.press("Home")

    page.keyboard.type("j" * 25 + "k" * 6)

    expect(page.get_by_role("status").filter(has_text="Step")).to_contain_text("Step 20 of")


def test_keys_reach_findings_handoffs_and_the_shortcut_list(visit):
    page = visit("/replay?session=refund-failed")
    page.keyboard.press("n")
    expect(region(page, "Finding")).to_contain_text("unsupported-claim")
    page.keyboard.press("[")
    expect(cursor(page)).to_have_text("code_explorer · handoff")
    page.keyboard.type("uu")
    expect(cursor(page)).to_have_text("lead")
    page.keyboard.press("Space")
    expect(cursor(page)).not_to_have_text("lead")
    page.keyboard.press("Space")

    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next finding")
    page.keyboard.press("Escape")
    page.keyboard.type("/settlement")
    expect(step(page, "code_explorer")).to_have_count(0)
    expect(step(page, "settlement_report")).to_be_visible()


def test_a_folded_row_shows_the_failure_below_it(visit):
    page = visit("/replay?session=refund-failed")

    page.keyboard.press("Home")
    page.keyboard.press("x")

    expect(page.get_by_role("treeitem")).to_have_count(1)
    expect(step(page, "lead").get_by_role("img", name="error below")).to_be_visible()
    page.keyboard.press("n")
    expect(step(page, "settlement_report")).to_have_attribute("aria-selected", "true")


def test_tokens_and_budgets_show_as_of_the_cursor(visit):
    page = visit("/replay?session=runaway-search")

    step(page, "search_papers").nth(1).click()

    expect(region(page, "Budget")).to_contain_text("Model calls2 so far")
    calls = [int(text) for text in page.locator(".is-model .tokens").all_inner_texts()[:3]]
    expect(page.locator(".spent")).to_contain_text(f"{sum(calls):,} tokens so far")


def test_selected_text_can_be_followed(visit):
    page = visit("/replay?session=venue")

    region(page, "What it saw").get_by_text("Parking: 12 spaces").dblclick(
        position={"x": 9, "y": 9}
    )
    page.get_by_role("button", name="Follow “Parking”").click()

    expect(region(page, "Trail")).to_contain_text("Returned to booker by check_parking")


def test_a_huge_message_loads_a_page_at_a_time(visit):
    page = visit("/replay?session=huge")
    seen = region(page, "What it saw")
    expect(seen).to_contain_text("characters 1 to 280 of 5,000,008")

    seen.get_by_role("button", name="Show more").click()
    seen.get_by_role("button", name="Show earlier").or_(seen.get_by_text("to 20,000")).wait_for()
    seen.get_by_role("button", name="Show more").click()

    expect(seen).to_contain_text("characters 20,001 to 40,000")
    assert len(seen.inner_text()) < 21_000


def test_the_saved_file_is_the_same_replay_offline(visit, new_page, tmp_path):
    page = visit("/replay?session=venue")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    download.value.save_as(tmp_path / "saved.html")
    live = page.get_by_role("tabpanel").text_content()
    requests = []
    new_page.context.set_offline(True)
    new_page.on("request", lambda request: requests.append(request.url.split(":")[0]))

    new_page.goto((tmp_path / "saved.html").as_uri())

    expect(new_page.get_by_role("tabpanel")).to_have_text(live)
    new_page.keyboard.type("f64 people\n")
    stops = region(new_page, "Trail").get_by_role("article")
    expect(stops.first).to_contain_text("Returned to booker by book_venue")
    expect(stops.last).to_contain_text("Left out of the handoff of booker")
    expect(new_page).to_have_url(re.compile("fact=64"))
    new_page.reload()
    expect(stops.last).to_contain_text("Left out of the handoff of booker")
    assert set(requests) <= {"file", "data"}


def test_plumbing_is_folded_away_and_gaps_are_listed(new_page, tmp_path):
    builder = TraceBuilder()
    agent = builder.agent("solo")
    builder.chat(builder.span("retry_wrapper", agent), tokens=None)
    page = open_saved(new_page, builder.batch(), tmp_path)
    expect(step(page, "call 1")).to_be_visible()
    expect(step(page, "retry_wrapper")).to_have_count(0)

    page.keyboard.type("a2")
    expect(step(page, "retry_wrapper")).to_be_visible()
    expect(region(page, "Whole window")).to_contain_text("does not hold this call's messages")
    page.get_by_role("button", name="gaps").click()
    expect(region(page, "Gaps")).to_contain_text("no-content")


def test_only_the_rows_in_view_exist(new_page, tmp_path):
    children = [Agent(f"worker_{n}", steps=[Tool("work", {"n": n})]) for n in range(40)]
    page = open_saved(new_page, trace(Agent("lead", steps=[children])), tmp_path)

    page.keyboard.press("End")

    expect(step(page, "answer")).to_be_in_viewport()
    expect(page.get_by_role("status")).to_have_text("Step 244 of 244")
    assert page.get_by_role("treeitem").count() < 60


def test_markup_stays_text_in_a_saved_file(new_page, tmp_path):
    page = open_saved(new_page, sessions.markup(), tmp_path)

    expect(page.get_by_role("heading", level=1)).to_have_text(sessions.MARKUP)
    expect(region(page, "Brief")).to_contain_text(sessions.MARKUP)
    expect(page.locator("img, b")).to_have_count(0)
