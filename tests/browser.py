"""Open a page in a real browser, as a reader on a phone would."""

import shutil
from contextlib import contextmanager

import pytest

PHONE = {"width": 375, "height": 700}
CUT_TABLES = """() => [...document.querySelectorAll('.scroll')]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.closest('[id]')?.id)"""
SMALLEST_FONT = """() => Math.min(...[...document.querySelectorAll('p, li, td, th')]
    .map(element => parseFloat(getComputedStyle(element).fontSize)))"""


@contextmanager
def opened(path):
    """Yield the page at a phone's width. Fail afterwards on a console error or any request."""
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    names = ("chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    address = path.resolve().as_uri()
    problems = []

    def on_request(route):
        if route.request.url == address:
            route.continue_()
        else:
            problems.append(f"request: {route.request.url}")
            route.abort()

    def on_console(message):
        if message.type == "error":
            problems.append(f"console: {message.text}")

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport=PHONE, permissions=["clipboard-read", "clipboard-write"])
        page.route("**/*", on_request)
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(f"script: {error}"))
        page.goto(address)
        yield page
        browser.close()
    assert problems == []


def check_page(path, whole_tables_at=None):
    """Also fail on a broken image, tiny text or sideways scroll. Return the text.

    With a width in pixels, also fail on a table that is cut off in a window of that width.
    """
    with opened(path) as page:
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= PHONE["width"], f"the page is {width} pixels wide on a phone"
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate(SMALLEST_FONT) >= 12
        text = page.inner_text("body")
        if whole_tables_at:
            page.set_viewport_size({"width": whole_tables_at, "height": 800})
            assert page.evaluate(CUT_TABLES) == []
    return text
