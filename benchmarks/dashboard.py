"""The dashboard in Chromium: `python -m benchmarks.dashboard [DATA [PAGE ...]]`.

The yardstick is a reload of the same page, which is what a dashboard that repaints nothing in place would cost.
"""

import statistics
import sys
import time

from playwright.sync_api import Page, sync_playwright

from benchmarks.driving import chromium, move, painted, serving

# Each page, and a chart on it that both α and β change.
PAGES = {
    "overview": ("?more=overview", "distances"),
    "map": ("map?colour=violations", "map"),
    "disparity": ("disparity?more=disparity", "gap"),
    "groups": ("groups?more=groups", "group_shortfall"),
}


def repaint_seconds(page: Page, symbol: str, chart: str) -> float:
    watched = ".fv-figures" if (chart, symbol) == ("distances", "β") else f".st-key-chart_{chart} .fv-plot"
    state = f"(e => e.dataset.paints ?? e.innerText)(document.querySelector('{watched}'))"
    page.wait_for_timeout(1000)
    before = page.evaluate(state)
    started = time.perf_counter()
    move(page, symbol)
    page.wait_for_function(f"before => {state} !== before", arg=before)
    return time.perf_counter() - started


def regroup_seconds(page: Page) -> float:
    """The first choice of a column pays for its bootstrap."""
    page.get_by_role("combobox", name="Group users by").click()
    page.wait_for_timeout(500)
    started = time.perf_counter()
    page.get_by_role("option", name="taste").click()
    page.locator(".st-key-chart_group_ndcg", has_text="niche").wait_for()
    return time.perf_counter() - started


def first_er_step_seconds(page: Page, url: str) -> float:
    """The default fix is awaited first."""
    page.goto(f"{url}/mitigate?share=0.001&more=mitigate")
    page.get_by_role("button", name="Download the new lists").wait_for()
    started = time.perf_counter()
    page.get_by_role("radio", name="ER").click()
    page.locator(":is(.st-key-chart_live_curve, .st-key-chart_curve) .fv-plot[data-paints]").first.wait_for()
    return time.perf_counter() - started


if __name__ == "__main__":
    with sync_playwright() as playwright:
        page = chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        launched = time.perf_counter()
        with serving(*sys.argv[1:2]) as url:
            page.goto(url)
            painted(page, "widest")
            print(f"Launch to first chart: {time.perf_counter() - launched:.1f} s")
            page.wait_for_timeout(8000)
            for name in sys.argv[2:] or PAGES:
                (path, chart) = PAGES[name]
                started = time.perf_counter()
                page.goto(f"{url}/{path}")
                painted(page, chart)
                reload = time.perf_counter() - started
                for symbol in "αβ":
                    seconds = statistics.median(repaint_seconds(page, symbol, chart) for _ in range(3))
                    print(f"{name}, {symbol} moved: {seconds:.2f} s, {seconds / reload:.2f} of a reload", flush=True)
                if name == "groups":
                    print(f"groups, users regrouped: {regroup_seconds(page):.2f} s", flush=True)
            print(f"ER clicked, to its curve on screen: {first_er_step_seconds(page, url):.2f} s")
