import re
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import free_port, move, painted, running
from tests.browser.steps import choose, click, click_point, download, figure, plots, says, settled, type_in, visit


def test_a_drag_repaints_before_release_and_the_link_reopens_the_view(page, url, movies):
    page.goto(url)
    painted(page, "bias_grid")
    box = page.locator('input[type=range][aria-label^="β"]').bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=5)
    says(page, "No violation")
    page.mouse.up()
    click(page, "0.05")
    move(page, "α")
    expected = f"{fairviz.audit(movies, similar_share=0.006, beta=0.05).violating_pairs:,}"
    expect(figure(page, "Violating pairs")).to_have_text(expected)
    visit(page, "Disparity")
    expect(page).to_have_url(re.compile(r"disparity\?share=0.006&beta=0.05"))
    page.reload()
    says(page, f"{expected} violating pairs")


def test_the_chosen_cluster_outlasts_a_quick_drag(page, url):
    page.goto(url + "/disparity?cluster=260")
    painted(page, "gap")
    for key in ["ArrowLeft"] * 8 + ["ArrowRight"] * 9:
        move(page, "α", key)
        page.wait_for_timeout(100)
    move(page, "β")
    expect(page).to_have_url(re.compile("beta=0.11"))
    expect(page).to_have_url(re.compile("cluster=260(&|$)"))
    settled(page)
    choose(page, "Cluster", "1. Pulp Fiction (1994) (56 items)")
    says(page, "all look like “Pulp Fiction")


def test_mitigate_keeps_each_run_and_downloads_the_lists(page, url, movies, tmp_path):
    page.goto(url + "/mitigate?method=flow")
    says(page, "Flow cuts the unfair pairs")
    click(page, "GS")
    says(page, "across clusters")
    expect(page.locator('input[aria-label^="λ"]')).to_be_disabled()
    expect(page.get_by_role("radio", name="Set λ")).to_have_count(0)
    expect(figure(page, "Items hidden")).to_have_text("0")
    lists = pd.read_csv(download(page, "Download the new lists", tmp_path / "new.csv"), dtype=str)
    assert lists["item_id"].tolist() == fairviz.mitigate(movies, "gs").recommendations()["item_id"].tolist()
    for tab, text in (
        ("Users", "worst-off tenth"),
        ("Swap log", "in the order made"),
        ("Pairs that remain", "still violate"),
    ):
        page.get_by_role("tab", name=tab).click()
        says(page, text)
    click(page, "ER")
    painted(page, "curve")
    says(page, "Pairs that still violate")
    expect(page.get_by_role("tab", name="Pairs that remain")).to_have_attribute("aria-selected", "true")
    click_point(page, painted(page, "runs"), 1, 0)
    says(page, "Flow cuts the unfair pairs")
    click(page, "Strict")
    expect(figure(page, "Bias reduction")).to_have_text("100.0%")


def test_ers_curve_draws_while_it_trains_and_a_stale_run_gives_way(page, url):
    page.goto(url + "/mitigate?data=shop&method=er&goal=lambda&k=50&lambda=4")
    painted(page, "live_curve")
    move(page, "λ", "Home")
    expect(figure(page, "Bias reduction")).to_have_text("0.0%")
    plots(page, "runs", "ER", 1)


def test_a_trade_off_point_loads_its_run(page, url):
    page.goto(url + "/trade-offs?data=tiny&lipschitz=1")
    says(page, "GS is left out")
    page.get_by_role("tab", name="α × β grid").click()
    says(page, "Download the grid")
    page.get_by_role("tab", name="The paper's experiment").click()
    painted(page, "experiment")
    says(page, "MC the most shortfall")
    choose(page, re.compile("^Data$"), "Amazon Cell Phones")
    says(page, "Boost the most shortfall")
    choose(page, "Recommender", "KGAT")
    says(page, "Boost + Flow the most shortfall")
    plots(page, "experiment", "Boost + Flow", 2)
    says(page, "MC costs the most accuracy")
    page.get_by_text("What each method does").click()
    expect(page.get_by_text("MC: Minimum coverage lifts every item")).to_be_visible()
    page.goto(url + "/trade-offs?data=tiny&axis=count")
    says(page, "Every run.")
    plots(page, "sweep", "MC", 1)
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    chart = painted(page, "sweep")
    click_point(page, chart, chart.evaluate("plot => plot.data.findIndex(trace => trace.name == 'MC')"), 0)
    expect(page).to_have_url(re.compile("mitigate.*method=mc"))


def test_measures_before_and_after(page, url):
    page.goto(url + "/measures?after=1&vocd=1")
    says(page, "(α, β)-bias")
    says(page, "log 0 is undefined")
    says(page, "That does not contradict their gain")
    assert painted(page, "lorenz").evaluate("plot => plot.data.length") == 3
    choose(page, "Data set", "tiny")
    says(page, "of 6 items are never shown")


def test_the_measures_table_and_charts_agree(page, url, tmp_path):
    page.goto(url + "/measures?data=tiny&vocd=1")
    page.get_by_text("Other list lengths").click()
    at_k = painted(page, "by_k_False").evaluate("plot => plot.data.map(t => [t.name.slice(0, -2), t.y.at(-1)])")
    table = pd.read_csv(download(page, "Download the measures", tmp_path / "m.csv"), index_col="measure")["original"]
    assert table["Ent"] == "undefined"
    assert {name: f"{value:.4g}" for name, value in at_k} == table[:10].drop("Ent").to_dict()


def test_a_budget_that_gs_cannot_meet_is_blamed_on_the_budget(page, url):
    page.goto(url + "/mitigate?method=gs&goal=budget&budget=0")
    says(page, "No fairer result fits the budget")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("no eligible user")


def test_a_tied_point_opens_the_run_that_the_headline_names(page, url):
    page.goto(url + "/trade-offs?data=tiny&beta=0.7")
    says(page, "Every run.")
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    settled(page)
    named = re.search(r" is (.*?): ", page.locator(".fv-finding").inner_text())[1]
    chart = painted(page, "sweep")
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


def test_alpha_names_its_least_alike_pair_and_an_emptied_box_changes_nothing(page, url):
    page.goto(url + "/?data=tiny")
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar).to_contain_text("Least alike that still count: “Green tea” and “Jasmine tea”")
    expect(sidebar).not_to_contain_text("hardly alike")
    type_in(page, "k: items in each list", "")
    move(page, "α", "End")
    expect(sidebar).to_contain_text("hardly alike")
    expect(page).to_have_url(re.compile(r"\?data=tiny&share=1.0$"))
    choose(page, "Data set", "movies")
    expect(sidebar).to_contain_text("so α is at its default")
    expect(sidebar).to_contain_text("0.5% of pairs")


@pytest.mark.parametrize("path", ["", "map", "disparity", "mitigate", "trade-offs"])
def test_empty_states_explain_themselves(page, url, path):
    page.goto(f"{url}/{path}?data=tiny&alpha=0.001")
    says(page, re.compile("No two items are alike enough|no look-alike at this α"))
    settled(page)


def test_a_bad_link_falls_back_and_says_so(page, url):
    page.goto(url + "/?data=tiny&beta=7")
    expect(sidebar := page.get_by_test_id("stSidebar")).to_contain_text("value for beta is not valid")
    visit(page, "Disparity")
    painted(page, "gap")
    expect(sidebar).to_contain_text("value for beta is not valid")
    move(page, "β")
    expect(sidebar).not_to_contain_text("not valid")


def test_an_expired_link_shows_only_its_message(page, url):
    page.goto(url + "/mitigate?data=sample_data/tiny")
    says(page, "never on this server")
    settled(page)
    page.reload()
    says(page, "never on this server")
    settled(page)
    expect(page.locator(".fv-finding, .fv-figure, .fv-plot")).to_have_count(0)
    click(page, "Go to the Data page")
    says(page, "Bring your own")


def test_streamlit_run_serves_a_deep_link(page):
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={port}", "--server.headless=true"]
    with running(command, port) as address:
        page.goto(address + "/disparity?data=tiny")
        painted(page, "heatmap_before")
        expect(page.get_by_test_id("stSidebar")).to_contain_text("6 users")
