"""The feedback loop: `python -m benchmarks.simulation [speed | DATA ...]`."""

import os
import sys
import tempfile

from playwright.sync_api import sync_playwright

import fairviz
from benchmarks.driving import chromium, painted, serving
from benchmarks.measuring import fastest, timed
from fairviz.core.progress import silent
from fairviz.present.words.simulation import table, verdicts
from fairviz.training.learners import Als


def speed() -> None:
    movies = fairviz.load("movies")
    for policies in ("none,share", "none,boost-flow"):
        seconds = timed(lambda: fairviz.simulate(movies, policies=policies, seed=len(policies) * 10))[1]  # noqa: B023
        print(f"20 rounds × 3 seeds of {policies}: {seconds:.1f} s, {seconds / 120:.3f} s a round")
    warm = Als(0)
    warm.learn(movies.seen, silent)
    again = fastest(lambda: warm.learn(movies.seen, silent))
    anew = fastest(lambda: Als(0).learn(movies.seen, silent))
    print(f"Learning from the last round: {again:.3f} s, {again / anew:.2f} of learning from scratch")
    with sync_playwright() as playwright, serving() as url:
        page = chromium(playwright).new_page()
        page.goto(url)
        painted(page, "widest")
        page.wait_for_timeout(4000)
        page.get_by_test_id("stTopNavSection").filter(has_text="What then?").locator("visible=true").click()
        entry = page.get_by_role("menuitem", name="Simulate").locator("visible=true")
        seconds = timed(entry.click)[1] + timed(lambda: painted(page, "rounds"))[1]
        print(f"From the click on Simulate to the first points: {seconds:.1f} s")


def policies(source: str, seeds: int) -> None:
    """Each runs for ten rounds, and is then stopped."""
    data = fairviz.load(source)
    for names, merit in (("none,share,boost-flow,gs,er", "none"), ("none,boost", "demand")):
        result = fairviz.simulate(data, policies=names, merit=merit, stop_after=10, seeds=seeds)
        print(
            f"{data.name}, merit {merit}", table(result).to_string(index=False), *verdicts(result), sep="\n", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["FAIRVIZ_CACHE"] = cache
        for name in sys.argv[1:] or ["speed", "movies"]:
            speed() if name == "speed" else policies(name, 3 if name == "movies" else 1)
