import re
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import free_port, move, painted, running
from tests.browser.steps import choose, click, click_point, download, figure, says, settled, type_in, visit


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


def test_the_map_keeps_its_zoom_and_answers_search_click_and_lasso(page, url):
    page.goto(url + "/map?lines=1")
    chart = painted(page, "map")
    page.locator('[data-title="Zoom in"]').click()
    zoomed, paints = chart.evaluate("plot => plot.layout.xaxis.range"), chart.get_attribute("data-paints")
    move(page, "α", times=2)
    expect(chart).not_to_have_attribute("data-paints", paints)
    assert chart.evaluate("plot => plot.layout.xaxis.range") == zoomed
    type_in(page, "Find an item by title", "godfather part ii (1974)")
    expect(page.locator(".fv-finding")).to_contain_text("Godfather: Part II")
    page.goto(url + "/map?data=tiny&colour=column:kind")
    chart = painted(page, "map")
    click_point(page, chart, 0, chart.evaluate("plot => plot.data[0].text.indexOf('Cake')"))
    says(page, "“Cake” is shown to no one, and has no look-alike")
    page.locator('[data-title="Lasso Select"]').click()
    box = chart.locator(".nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 30)
    page.mouse.down()
    for right, down in ((0, 1), (1, 1), (1, 0), (0, 0)):
        page.mouse.move(box["x"] + right * box["width"], box["y"] + down * box["height"], steps=4)
    page.mouse.up()
    says(page, "6 items in the lasso")


def test_a_filtered_and_sorted_table_opens_the_clicked_item(page, url, movies):
    page.goto(url + "/disparity")
    type_in(page, "Search the pairs by title", "toy story 3")
    pairs = fairviz.audit(movies).violations()
    pairs = pairs[(pairs["title"] + pairs["other_title"]).str.contains("Toy Story 3")]
    assert pairs["title"].min() != pairs["title"].iloc[0]
    # The filtered table replaces the full one. Its row count includes the header.
    expect(page.get_by_test_id("stDataFrame").locator("table")).to_have_attribute("aria-rowcount", str(len(pairs) + 1))
    table = page.get_by_test_id("stDataFrame").locator(".dvn-scroller")
    table.scroll_into_view_if_needed()
    table.click(position={"x": 100, "y": 16}, delay=100)
    page.wait_for_timeout(500)
    table.click(position={"x": 16, "y": 50}, delay=100)
    says(page, f"“{pairs['title'].min()}” is shown to")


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
    page.get_by_role("combobox", name="Cluster").click()
    page.get_by_role("option", name="Pulp Fiction").click()
    says(page, "all look like “Pulp Fiction")


def test_mitigate_keeps_each_run_and_downloads_the_lists(page, url, movies, tmp_path):
    page.goto(url + "/mitigate")
    says(page, "Flow cuts the unfair pairs")
    click(page, "GS")
    says(page, "across clusters")
    expect(page.locator('input[aria-label^="λ"]')).to_be_disabled()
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
    click_point(page, painted(page, "runs"), 1, 0)
    says(page, "Flow cuts the unfair pairs")
    click(page, "Strict")
    expect(figure(page, "Bias reduction")).to_have_text("100.0%")


def test_ers_curve_draws_while_it_trains_and_a_stale_run_gives_way(page, url):
    page.goto(url + "/mitigate?data=shop&method=er&goal=lambda&k=50&lambda=4")
    painted(page, "live_curve")
    move(page, "λ", "Home")
    expect(figure(page, "Bias reduction")).to_have_text("0.0%")
    assert painted(page, "runs").evaluate("plot => plot.data[1].x.length") == 1


def test_a_trade_off_point_loads_its_run(page, url):
    page.goto(url + "/trade-offs?data=tiny&lipschitz=1")
    says(page, "GS is left out")
    page.get_by_role("tab", name="α × β grid").click()
    says(page, "Download the grid")
    page.get_by_role("tab", name="The paper's experiment").click()
    painted(page, "experiment")
    page.goto(url + "/trade-offs?data=tiny")
    says(page, "Every run.")
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    chart = painted(page, "sweep")
    click_point(page, chart, chart.evaluate("plot => plot.data.findIndex(trace => trace.name == 'MC')"), 0)
    expect(page).to_have_url(re.compile("mitigate.*method=mc"))


def test_measures_before_and_after(page, url):
    page.goto(url + "/measures?after=1&vocd=1")
    says(page, "(α, β)-bias")
    says(page, "log 0 is undefined")
    assert painted(page, "lorenz").evaluate("plot => plot.data.length") == 3
    choose(page, "Data set", "tiny")
    says(page, "of 6 items are never shown")


@pytest.mark.parametrize("path", ["", "map", "disparity", "mitigate", "trade-offs"])
def test_empty_states_explain_themselves(page, url, path):
    page.goto(f"{url}/{path}?data=tiny&alpha=0.001")
    says(page, re.compile("No two items are alike enough|no look-alike at this α"))
    settled(page)


def test_a_bad_link_falls_back_and_says_so(page, url):
    page.goto(url + "/?data=sample_data/tiny")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("never on this server")
    page.goto(url + "/?beta=7")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("value for beta is not valid")


def test_streamlit_run_serves_a_deep_link(page):
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={port}", "--server.headless=true"]
    with running(command, port) as address:
        page.goto(address + "/disparity?data=tiny")
        painted(page, "heatmap_before")
        expect(page.get_by_test_id("stSidebar")).to_contain_text("6 users")
