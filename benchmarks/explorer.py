"""The file with sliders, against a sweep and the dashboard: `python -m benchmarks.explorer [DATA]`."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import fairviz
from benchmarks.dashboard import PAGES, repaint_seconds
from benchmarks.driving import chromium, painted, serving
from benchmarks.measuring import timed
from fairviz.ui.warmup import compile_loops


def answer_seconds(page: Page, slider: str) -> float:
    """From a key to the next painted frame, by the same clock as the dashboard's."""
    before = page.inner_text("section:visible h2")
    started = time.perf_counter()
    page.press(f"#{slider}", "ArrowRight")
    page.evaluate("new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))")
    seconds = time.perf_counter() - started
    assert page.inner_text("section:visible h2") != before
    return seconds


def sliders(path: Path) -> None:
    with sync_playwright() as playwright, serving("movies") as url:
        page = chromium(playwright).new_page(viewport={"width": 1280, "height": 800})
        for screen, name, symbol, slider in (
            ("map", "map", "α", "alpha"),
            ("gaps", "disparity", "α", "alpha"),
            ("gaps", "disparity", "β", "beta"),
        ):
            address, chart = PAGES[name]
            page.goto(f"{url}/{address}")
            painted(page, chart)
            served = statistics.median(repaint_seconds(page, symbol, chart) for _ in range(3))
            page.goto(f"{path.as_uri()}#screen={screen}")
            own = statistics.median(answer_seconds(page, slider) for _ in range(3))
            print(f"{screen}, {symbol} moved: {own:.3f} s, {own / served:.2f} of the dashboard's {served:.2f} s")


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "movies"
    compile_loops()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FAIRVIZ_CACHE"] = f"{folder}/explorer"
        file = Path(folder) / "explore.html"
        making = timed(lambda: fairviz.report(fairviz.audit(source), file, explore=True))[1]
        print(f"{file.stat().st_size / 1e6:.1f} MB, made in {making:.0f} s")
        if source == "movies":
            os.environ["FAIRVIZ_CACHE"] = f"{folder}/sweep"
            print(f"  {making / timed(lambda: fairviz.sweep(source))[1]:.2f} default sweeps")
            sliders(file)
