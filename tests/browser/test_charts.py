"""Charts that Plotly really draws, and clicks on them."""

import re

from playwright.sync_api import expect

from benchmarks.driving import move, painted
from tests.browser.steps import click, click_point, figure, plots, says, settled, unfold, visit


def test_the_charts_of_the_reading_pages_are_drawn(page, url):
    page.goto(url + "/groups?data=shop&method=fairrec&after=1&more=groups")
    expect(painted(page, "group_shortfall")).to_contain_text("Seller A")
    for chart in ("group_ndcg_loss", "group_score_loss"):
        expect(painted(page, chart)).to_contain_text("occasional")
    visit(page, "Measures")
    painted(page, "lorenz")
    unfold(page)
    for chart in ("lorenz", "frontier"):
        painted(page, chart)
    page.get_by_text("Other list lengths").click()
    painted(page, "by_k_False")
    page.get_by_text("The relevance-aware measures, and their limits").click()
    expect(page.get_by_text("accuracy in disguise")).to_be_visible()
    visit(page, "Compare")
    painted(page, "models")
    unfold(page)
    for chart in ("models", "agreement"):
        painted(page, chart)


def test_the_open_tab_outlasts_a_run_and_a_point_brings_an_earlier_run_back(page, url):
    page.goto(url + "/mitigate?method=flow&more=mitigate")
    page.get_by_role("tab", name="Pairs that remain").click()
    says(page, "Pairs that still violate")
    click(page, "ER")
    says(page, "ER cuts the unfair pairs")
    says(page, "Pairs that still violate")
    expect(page.get_by_role("tab", name="Pairs that remain")).to_have_attribute("aria-selected", "true")
    click_point(page, painted(page, "runs"), 1, 0)
    says(page, "Flow cuts the unfair pairs")


def test_ers_curve_draws_while_it_trains_and_a_stale_run_gives_way(page, url):
    page.goto(url + "/mitigate?data=shop&method=er&goal=lambda&k=50&lambda=4")
    painted(page, "live_curve")
    move(page, "λ", "Home")
    expect(figure(page, "Bias reduction")).to_have_text("0.0%")
    plots(page, "runs", "ER", 1)


def test_a_tied_point_opens_the_run_that_the_headline_names_though_the_pointer_rests_on_the_chart(page, url):
    page.goto(url + "/trade-offs?data=tiny&beta=0.7&more=tradeoffs")
    (chart := painted(page, "sweep")).hover()
    says(page, "Every run.")
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    settled(page)
    named = re.search(r" is (.*)\.$", page.locator(".fv-finding").inner_text())[1]
    page.wait_for_function("plot => plot.drawn == plot.latest.figure", arg=chart.element_handle())
    ring = chart.evaluate("plot => plot.data.findIndex(trace => trace.name == 'named above')")
    tied = chart.evaluate(
        """({ data }, ring) => data.flatMap(t => (t.customdata ?? []).flatMap((_, n) =>
            t.x[n] == data[ring].x[0] && t.y[n] == data[ring].y[0] ? [t.hovertext[n]] : []))""",
        ring,
    )
    assert len(tied) > 1
    assert all(hover.startswith(f"<b>{named}</b>") for hover in tied)
    click_point(page, chart, ring, 0)
    expect(page).to_have_url(re.compile("/mitigate"))
    visit(page, "Disparity")
    page.get_by_text("Compare with the lists after").click()
    says(page, f"After {named}.")


def test_the_trade_off_charts_are_drawn(page, url):
    page.goto(url + "/trade-offs?data=tiny")
    expect(painted(page, "sweep")).to_contain_text("proven out of reach")
    page.get_by_role("tab", name="Items against users").click()
    for words in ("Pareto front", "worst-off tenth of users", "users' loss capped", "FairRec"):
        expect(painted(page, "two_sided")).to_contain_text(words)
    page.get_by_role("tab", name="The paper's experiment").click()
    painted(page, "experiment")
