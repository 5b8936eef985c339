"""The pictures in the docs, from real runs: `python -m scripts.build_images`."""

import re

import numpy as np
from playwright.sync_api import Page, sync_playwright
from plotly.offline import get_plotlyjs

import fairviz
from benchmarks.driving import chromium, painted, serving
from fairviz.core.files import APP_ROOT
from fairviz.core.table import vector_table
from fairviz.io.synthetic.examples import directions
from fairviz.methods.registry import methods
from fairviz.present.charts.lessons import coverage_with_pairs
from fairviz.present.charts.style import BEFORE, as_json

IMAGES = APP_ROOT / "docs" / "images"
# Each item's direction in degrees, and its pull. At α = 0.02, items within 11 degrees look alike, so A to E
# form a chain, which no single α-cluster covers.
ITEMS = {
    "A": (0, 1.25),
    "B": (7, 1.0),
    "C": (15, 1.1),
    "D": (22, 0.98),
    "E": (31, 1.05),
    "F": (70, 1.2),
    "G": (74, 1.0),
    "H": (79, 0.95),
    "I": (120, 1.1),
    "J": (126, 1.0),
    "K": (170, 0.8),
}


def example() -> fairviz.Dataset:
    """Synthetic. Beside a direction, each user has a small liking of their own for each item."""
    random = np.random.default_rng(0)
    (degrees, pull) = np.array(list(ITEMS.values())).T
    tastes = np.hstack([directions(random.uniform(-10, 140, 100)), random.normal(0, 0.08, (100, len(ITEMS)))])
    return fairviz.load(
        item_embeddings=vector_table(
            "item_id", ITEMS, np.hstack([directions(degrees) * pull[:, None], np.eye(len(pull))])
        ),
        similarity_embeddings=vector_table("item_id", ITEMS, directions(degrees)),
        user_embeddings=tastes,
    )


def draw_method(page: Page, result: fairviz.Mitigation) -> None:
    page.set_content(
        '<body style="margin:0;display:flex;background:white"><div id="before"></div><div id="after"></div>'
    )
    page.add_script_tag(content=get_plotlyjs())
    top = int(max(result.before.coverage.max(), result.after.coverage.max()))
    titles = "Before", f"After {result.maker.label}, score loss {result.score_loss:.0%}"
    for place, audit, title in zip(("before", "after"), (result.before, result.after), titles, strict=True):
        figure = coverage_with_pairs(audit, list(ITEMS), top)
        heading = f"{title}: {audit.violating_pairs} of {audit.similar_pairs} pairs unfair"
        figure["layout"] |= {"width": 450, "title": {"text": heading, "font": {"size": 14}, "y": 0.97}}
        figure["layout"]["margin"]["t"] = 55
        if place == "before":
            figure["data"][0]["marker"]["color"] = BEFORE
        page.evaluate(f"Plotly.newPlot('{place}', {as_json(figure)}).then(() => {{}})")
    page.screenshot(path=IMAGES / f"{result.method}.png")


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        data = example()
        # Boost leaves Flow nothing to mend in this example.
        for method in sorted(set(methods()) - {"boost-flow"}):
            result = fairviz.mitigate(data, method, alpha=0.02, k=2, lam=4)
            draw_method(browser.new_page(viewport={"width": 900, "height": 290}), result)
        with serving() as url:
            dashboard = browser.new_page(viewport={"width": 1366, "height": 768})
            dashboard.goto(f"{url}/mitigate")
            for label in ("GS", "ER", "Boost + Flow"):
                dashboard.get_by_role("radio", name=label, exact=True).click()
                dashboard.locator(".fv-text", has_text=re.compile(f"{re.escape(label)} (cuts|raises)")).wait_for(
                    timeout=60_000
                )
            painted(dashboard, "runs")
            dashboard.mouse.move(0, 0)
            dashboard.wait_for_timeout(2000)
            dashboard.screenshot(path=IMAGES / "dashboard.png")
