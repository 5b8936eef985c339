import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from benchmarks.driving import chromium, serving
from fairviz.ui.warmup import compile_loops

PATIENCE_MS = 60_000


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
    compile_loops()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRVIZ_CACHE", str(tmp_path_factory.mktemp("server-cache")))
        with serving() as address:
            yield address


@pytest.fixture
def page(browser):
    """Every test also checks that nothing crashed, and that no other host was contacted."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: urlsplit(sent.url).hostname in ("localhost", None) or faults.append(sent.url))
    yield page
    assert page.get_by_test_id("stException").all_inner_texts() == []
    page.close()
    assert faults == []
