import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from benchmarks.driving import chromium, serving
from fairviz.ui.warmup import compile_loops
from tests.browser.steps import PATIENCE_MS, follow_requests

pytest.register_assert_rewrite("tests.browser.walk.walker")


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
def url(browser, tmp_path_factory):
    # Here, or else the server and its warm-up process would compile the same loops side by side.
    compile_loops()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRVIZ_CACHE", str(tmp_path_factory.mktemp("server-cache")))
        with serving() as address:
            yield address


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests: a new tab spends seconds on compiling Streamlit's and Plotly's scripts again."""
    page, faults = browser.new_page(reduced_motion="reduce"), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: urlsplit(sent.url).hostname in ("localhost", None) or faults.append(sent.url))
    follow_requests(page)
    return page, faults


@pytest.fixture
def page(tab, url):
    """A new visitor's. Every test also checks that nothing crashed, and that no other host was contacted."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1366, "height": 768})
    yield page
    faults += page.get_by_test_id("stException").all_inner_texts()
    # A page without scripts ends the session, and one of the same site keeps what the tab has compiled.
    page.goto(url + "/_stcore/health")
    page.mouse.up()
    page.context.clear_cookies()
    assert faults == []
