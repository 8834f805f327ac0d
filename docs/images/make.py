"""Photograph the dashboard over the sample traces: `python -m docs.images.make`."""

import tempfile
from pathlib import Path

from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_samples import FEATURED, TRACES
from tests.support.browser import chromium
from tests.support.server import serving

HERE = Path(__file__).parent
DRAWN = ".replay [role=tabpanel][aria-busy=false]"


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(folder, "--no-grpc", ui=True) as server,
        chromium() as browser,
    ):
        for batch in read_batches([TRACES / f"{FEATURED}.jsonl"], Redactor(), print):
            server.send(batch)
        server.wait_until_scored()
        page = browser.new_page(
            viewport={"width": 1440, "height": 900}, device_scale_factor=1.5, timezone_id="UTC"
        )
        page.set_default_timeout(120_000)
        page.goto(f"{server.ui_url}/replay?session={FEATURED}")
        page.locator(DRAWN).wait_for()
        page.wait_for_function("document.fonts.status === 'loaded'")
        page.screenshot(path=HERE / "replay.png")

        page.keyboard.press(".")
        page.get_by_role("region", name="Whole window").wait_for()
        page.locator(".workspace").screenshot(path=HERE / "window.png")


if __name__ == "__main__":
    main()
