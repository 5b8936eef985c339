import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from benchmarks.driving import chromium, serving
from fairviz.ui.warmup import compile_loops
from tests.browser.steps import PATIENCE_MS, follow_requests


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        try:
            started = chromium(playwright)
        except Error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium does not start; set FAIRVIZ_CHROMIUM.")
        yield started
        started.close()


@pytest.fixture(scope="session")
def context(browser):
    """One for all tests, so that Streamlit's and Plotly's scripts are fetched and compiled once."""
    # Here, or else each server and its warm-up process would compile the same loops side by side.
    compile_loops()
    with browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce") as shared:
        shared.set_default_timeout(PATIENCE_MS)
        yield shared


@pytest.fixture(scope="session")
def url(context, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRVIZ_CACHE", str(tmp_path_factory.mktemp("server-cache")))
        with serving() as address:
            yield address


@pytest.fixture
def page(context):
    """A new visitor's. Every test also checks that nothing crashed, and that no other host was contacted."""
    context.clear_cookies()
    page, faults = context.new_page(), []
    follow_requests(page)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: urlsplit(sent.url).hostname in ("localhost", None) or faults.append(sent.url))
    yield page
    faults += page.get_by_test_id("stException").all_inner_texts()
    page.close()
    assert faults == []
