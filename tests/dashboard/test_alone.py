"""What needs a server of its own: an empty store, a first visit, and a collector that goes down."""

import pytest

from tests.dashboard import sessions
from tests.dashboard.looking import cursor, expect, step
from tests.support.server import serving


@pytest.mark.slow
def test_from_an_empty_store_to_a_stopped_server(new_page, tmp_path):
    page = new_page
    with serving(tmp_path, "--no-grpc", ui=True) as server:
        page.goto(f"{server.ui_url}/replay")
        expect(page.get_by_text("Nothing to replay yet")).to_be_visible()
        for name, message in (("Agents", "No agent runs"), ("Compare", "Nothing to compare yet")):
            page.get_by_role("link", name=name).click()
            expect(page.get_by_text(message)).to_be_visible()
        page.get_by_role("link", name="Sessions").click()
        expect(page.get_by_text(f"OTEL_EXPORTER_OTLP_ENDPOINT={server.url}")).to_be_visible()
        expect(page.get_by_text(f'endpoint="{server.url}"')).to_be_visible()

        server.send(sessions.venue())
        page.get_by_role("link", name="Find a venue").click()
        expect(step(page, "booker")).to_be_visible()

        server.stop()
        expect(page.locator(".problem")).to_contain_text("Handspan does not answer")
        page.keyboard.press("Home")
        expect(cursor(page)).to_have_text("planner")


@pytest.mark.slow
def test_a_large_session_opens_on_its_finding_and_gains_its_scores_parts(visit, server):
    server.send(sessions.large())
    server.wait_until_scored()

    page = visit("/replay?session=large")

    expect(cursor(page)).to_have_text("liar · handoff")
    expect(page.get_by_role("region", name="Handoff", exact=True)).to_contain_text("faithful")
    expect(cursor(page)).to_have_text("liar · handoff")
