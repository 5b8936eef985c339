"""The file with sliders, opened from disk with the network off."""

import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import fairviz
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.workspace import exploring

EVIL = '</script><img src=x onerror="throw 1"> {more} $&'


@pytest.fixture(scope="module")
def shop():
    tables = synthetic_shop(300, 120, seed=3)
    tables["items"].loc[0, "title"] = EVIL
    return fairviz.load(**tables)


@pytest.fixture
def opened(browser, tmp_path, monkeypatch, short_er):
    context = browser.new_context(offline=True)
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))

    def open_file(data, **settings):
        fairviz.report(fairviz.audit(data, **settings), tmp_path / "explore.html", explore=True)
        page.goto((tmp_path / "explore.html").as_uri())
        return page

    yield open_file
    context.close()
    assert faults == []


def go(page, **settings):
    page.evaluate(
        "hash => new Promise((done) => { addEventListener('hashchange', done, { once: true }); location.hash = hash; "
        "})",
        "&".join(f"{name}={value}" for name, value in settings.items()),
    )


def sentence(page):
    return page.inner_text("section:visible h2")


def counts_agree(page, data, alpha, beta, **settings):
    audit = fairviz.audit(data, alpha=alpha, beta=beta, **settings)
    go(page, screen="gaps", alpha=alpha, beta=beta)
    numbers = [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\b(?!%)", sentence(page))]
    assert numbers == ([audit.similar_pairs, audit.violating_pairs] if audit.similar_pairs else [])
    totals = page.evaluate("totalsAt(state.alpha, state.beta)")
    assert totals["parts"] == pytest.approx(
        [audit.gap[part] for part in ("explained", "unknown", "unexplained")], abs=1e-3
    )


@pytest.mark.parametrize("settings", [{}, {"merit": "quality", "rank_weight": "log", "across": "seller"}])
def test_counts_at_random_settings_equal_the_audits(opened, shop, settings):
    page = opened(shop, alpha=0.1, **settings)
    widest = page.evaluate("data.alphas.at(-1)")
    random = np.random.default_rng(0)
    for number in range(50):
        # Round values of β make ties, which are fair.
        beta = random.integers(11) / 10 if number % 2 else random.random()
        counts_agree(page, shop, random.uniform(0.03, widest), beta, **settings)


def test_each_run_is_that_of_mitigate_and_says_its_setting(opened, shop):
    page = opened(shop, alpha=0.1)
    runs = page.evaluate("data.runs.map(({ reach, ...run }) => ({ ...run, reach: [...reach] }))")
    assert len(runs) == 4 * (4 + 1 + 4)
    for run in runs:
        fix = fairviz.mitigate(shop, run["method"], lam=run["lambda"], alpha=run["alpha"], beta=run["beta"])
        assert (run["bias_reduction"], run["cost"], run["reach"]) == (
            fix.bias_reduction,
            fix.cost,
            fix.after.coverage.tolist(),
        )
        go(
            page,
            screen="fix",
            **{name: str(run[name]).removesuffix(".0") for name in ("method", "lambda", "alpha", "beta")},
        )
        assert sentence(page) == run["sentence"]
    go(page, screen="fix", alpha=0.11, beta=0.15)
    expect(page.locator("#fix")).to_contain_text("This run is for α = 0.1 and β = 10%")


def test_it_works_by_keyboard_keeps_its_address_and_names_no_user(opened, shop, tmp_path):
    page = opened(shop, alpha=0.1)
    assert not re.search(r"\bu\d{3}\b", re.sub('"bytes": "[^"]*"', "", (tmp_path / "explore.html").read_text()))
    for key in ["Tab"] * 7 + ["ArrowRight", "Tab", "ArrowRight", "Tab"]:
        page.keyboard.press(key)
    page.keyboard.type("IMG onerror\n")
    assert EVIL in sentence(page)
    page.wait_for_url(re.compile("item=p000"))
    given = parse_qs(urlsplit(page.url).fragment)
    assert (float(given["alpha"][0]) > 0.1, given["beta"]) == (True, ["0.15"])
    said = sentence(page)
    page.reload()
    assert sentence(page) == said
    page.set_viewport_size({"width": 360, "height": 700})
    for _ in range(4):
        page.press("#next", "Enter")
        expect(page.locator("section:visible")).to_contain_text("<img src=x")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_past_its_size_the_totals_stay_exact_at_the_stops(opened, shop, monkeypatch):
    monkeypatch.setattr(exploring, "MOST_PAIRS", 60)
    monkeypatch.setattr(exploring, "MOST_ITEMS", 40)
    page = opened(shop, alpha=0.1)
    expect(page.locator("main")).to_contain_text("To stay small, this file holds")
    assert page.evaluate("items.ids.length") <= 40
    for alpha in page.evaluate("data.alphas"):
        counts_agree(page, shop, alpha, 0.25)


def test_a_log_without_a_model_has_no_fix(opened):
    sample = fairviz.load("shop-log")
    data = fairviz.load(item_embeddings=sample.tables["item_embeddings"], impressions=sample.log.as_table())
    page = opened(data, alpha=0.08)
    counts_agree(page, data, 0.07, 0.2)
    go(page, screen="fix")
    assert "no lists that a fix could change" in sentence(page)
