"""Opens a page in headless Chromium, with the network off."""

import os
import shutil
from contextlib import contextmanager

import pytest

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """Yields a function that shows HTML, and fails if the page fetches anything or logs an error."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        stop("the pages are tested in Chromium, which is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser:

        def show(html, width=1180):
            page, noise = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
            for event in ("request", "console", "pageerror"):
                page.on(event, lambda what: noise.append(what))
            page.set_content(html)
            assert noise == []
            return page

        yield show
