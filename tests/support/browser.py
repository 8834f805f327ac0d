"""Real Chromium, found on PATH or in HANDSPAN_CHROMIUM, and pages that remember what went wrong."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return os.environ.get("HANDSPAN_CHROMIUM") or next(
        filter(None, map(shutil.which, _NAMES)), None
    )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


def watch(page):
    """A list that fills with script errors, dialogs, and requests for another host."""
    faults = []

    def check(url):
        parts = urlsplit(url)
        if parts.scheme not in ("blob", "data", "file") and parts.hostname != "127.0.0.1":
            faults.append(f"request to {url}")

    def check_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    page.on("request", lambda request: check(request.url))
    page.on("console", check_console)
    page.on("pageerror", lambda error: faults.append(f"{error.message}\n{error.stack}"))
    page.on("dialog", lambda dialog: (faults.append(f"dialog {dialog.message}"), dialog.dismiss()))
    return faults
