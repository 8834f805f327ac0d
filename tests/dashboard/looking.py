"""The parts of a page, found as a reader finds them."""

from tests.support.requirements import require_module

require_module("playwright", "test")

from playwright.sync_api import expect  # noqa: E402

__all__ = ["cursor", "expect", "region", "step", "tab"]


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def tab(page, name):
    return page.get_by_role("tab", name=name, exact=True)


def step(page, text):
    return page.get_by_role("treeitem").filter(has=page.get_by_text(text, exact=True))


def cursor(page):
    """Reads as `agent · step`."""
    return page.locator(".where")
