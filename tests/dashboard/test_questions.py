"""The eight questions of debugging. Each takes at most two clicks or keys from an open session."""

import re

from tests.dashboard.looking import cursor, expect, region, step, tab


def test_one_click_from_the_list_names_the_subagent_the_step_and_the_evidence(visit):
    page = visit("/?text=refund-failed")
    expect(page.locator("tbody tr")).to_have_count(1)

    page.locator("tbody tr").click()

    finding = region(page, "Finding")
    expect(finding).to_contain_text("hidden-failure")
    expect(finding).to_contain_text("likely origin")
    expect(cursor(page)).to_have_text("ledger_auditor · settlement_report")
    seen = region(page, "What it saw")
    expect(seen.locator("mark.quoted")).to_contain_text(["HTTP 504"])
    expect(seen).to_contain_text("Failed, and never reported")


def test_what_was_in_a_window_and_what_filled_it(visit):
    page = visit("/replay?session=venue")

    step(page, "call 3").first.click()

    window = region(page, "Whole window")
    expect(window.locator(".origin")).to_have_text(
        ["System", "Brief", "Own turn", "Tool result", "Own turn", "Tool result", "Own turn"]
    )
    expect(window).to_contain_text("Capacity: 64 people")
    shares = page.get_by_role("list", name="Make-up").get_by_role("listitem")
    expect(shares).to_contain_text(["System", "Brief", "Own turn", "Tool result"])
    total = sum(int(text.split()[-1]) for text in shares.all_inner_texts())
    expect(page.locator(".total")).to_have_text(f"{total} tokens")


def test_what_changed_since_the_previous_call(visit):
    page = visit("/replay?session=compaction")

    step(page, "call 3").first.click()
    changes = region(page, "Changed since call 2")
    expect(changes).to_contain_text("2 added · 1 rewritten")
    expect(changes.locator("del")).to_have_text("Volume one lists Aachen and Accra.")
    expect(changes.locator("ins")).to_have_text("[cleared]")

    page.keyboard.press(".")
    removed = region(page, "Changed since call 3").get_by_role("article").filter(has_text="Removed")
    expect(removed).to_contain_text(["read_index", "[cleared]"])


def test_what_compaction_removed(visit):
    page = visit("/replay?session=compaction")

    step(page, "call 5").click()

    cards = region(page, "Changed since call 4").get_by_role("article")
    expect(cards.first).to_contain_text("Summary of 4 messages")
    expect(cards.first).to_contain_text("So far: all is in order.")
    gone = cards.filter(has_text="Compacted away")
    expect(gone).to_contain_text(["read_index", "Lagos and Lima", "read_index", "Zagreb"])


def test_what_a_subagent_inherited(visit):
    page = visit("/replay?session=compaction")

    step(page, "indexer").click()
    expect(region(page, "Context")).to_contain_text("fork")
    expect(region(page, "Context")).to_contain_text("Inherited")
    page.keyboard.press("2")

    inherited = region(page, "Whole window").get_by_role("article").filter(has_text="Inherited")
    expect(inherited).to_contain_text(["Check the index", "The atlas has three volumes."])


def test_what_the_brief_left_out(visit):
    page = visit("/replay?session=venue")

    step(page, "booker").click()
    context = region(page, "Context")
    expect(context).to_contain_text("Inherited no messages from planner")
    expect(context.get_by_role("listitem")).to_contain_text(["Left out of the brief"])
    expect(context).to_contain_text("at most 900 EUR")
    context.get_by_role("button", name="stayed behind").click()

    cards = region(page, "Against the window of planner").get_by_role("article")
    expect(cards.filter(has_text="Stayed behind")).to_contain_text(["The offsite is on 14 May."])


def test_what_it_found_and_dropped_and_what_it_claimed_and_never_saw(visit):
    page = visit("/replay?session=venue")

    step(page, "booker").click()

    dropped = region(page, "What it saw").locator(".dropped-note")
    expect(dropped).to_contain_text(["Never reached its parent"])
    expect(dropped).to_contain_text(["64 people"])
    claims = region(page, "Claims").get_by_role("listitem")
    expect(claims.first).to_contain_text("BK-70413")
    expect(claims.first).to_contain_text("No source")
    expect(claims.first).to_contain_text("reached the answer")
    claims.filter(has_text="12").get_by_role("button", name="check_parking").click()
    expect(cursor(page)).to_have_text("booker · check_parking")
    expect(page.locator(".call.current mark.quoted")).to_contain_text("12 spaces")


def test_a_handoff_that_never_arrived_is_marked(visit):
    page = visit("/replay?session=lost-visa-warning")

    expect(region(page, "Received by trip_planner")).to_contain_text("Never delivered")
    expect(region(page, "Produced").locator("del")).to_contain_text(["She cannot enter"])
    expect(region(page, "Produced")).not_to_contain_text(re.compile(r"^Produced\s*0"))


def test_where_a_number_first_appeared_and_who_passed_it_on(visit):
    page = visit("/replay?session=refund-failed")

    region(page, "Produced").locator(".claim.error", has_text="1,380.75").click()

    stops = region(page, "Trail").get_by_role("article")
    expect(stops.locator(".place")).to_have_text(
        [
            "Passed on by ledger_auditor in its handoff",
            "Received by lead from ledger_auditor",
            "In the window of lead at call 2 to call 3",
            "In the answer of lead",
        ]
    )
    expect(stops.first).to_contain_text("First appeared")
    expect(stops.first).to_contain_text("No input held it")


def test_where_a_typed_fact_was_lost(visit):
    page = visit("/replay?session=venue")

    page.keyboard.type("f64 people\n")

    expect(tab(page, "Follow a fact")).to_have_attribute("aria-selected", "true")
    stops = region(page, "Trail").get_by_role("article")
    expect(stops.first).to_contain_text("Returned to booker by book_venue")
    expect(stops.last).to_contain_text("Left out of the handoff of booker")


def test_the_call_that_crossed_the_budget(visit):
    page = visit("/replay?session=runaway-search")

    calls = region(page, "Budget").get_by_role("listitem").filter(has_text="Model calls")
    expect(calls).to_contain_text("7 of 4")
    calls.get_by_role("button", name="call 5").click()

    expect(cursor(page)).to_have_text("researcher · call 5")


def test_the_unmet_parts_of_a_contract(visit):
    page = visit("/replay?session=half-a-review")

    parts = region(page, "Contract").get_by_role("listitem")
    unmet = parts.filter(has=page.get_by_role("img", name="unmet"))
    expect(unmet).to_have_count(2)
    expect(unmet.filter(has_text="rate limiting")).to_be_visible()
    expect(unmet.filter(has_text="api/middleware.py")).to_be_visible()


def test_where_a_run_first_differs_from_a_good_one(visit):
    page = visit("/replay?session=refund-failed")

    page.keyboard.press("c")

    first = region(page, "First divergence")
    expect(first).to_contain_text("lead/ledger_auditor, at a call to settlement_report")
    expect(first).to_contain_text("HTTP 504")
    first.get_by_role("link", name="customers affected: 39").click()
    expect(page.locator(".replay .header")).to_contain_text("refund-clean")
    expect(cursor(page)).to_have_text("ledger_auditor · settlement_report")
