"""The table of pairs and the map: what is on screen is what you get."""

import re

import pandas as pd
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import move, painted
from tests.browser.steps import choose, click, click_grid, click_point, download, grid, says, settled, type_in


def stars_in_sight(page, title, n_stars):
    page.wait_for_function(
        """([title, n]) => {
            const plot = document.querySelector(".st-key-chart_map .fv-plot");
            const stars = plot?._fullData?.find(trace => trace.name == "chosen item");
            const within = (values, { range }) => [...values].every(value => range[0] < value && value < range[1]);
            return stars?.x.length == n && stars.hovertext[0].includes(title) && !plot._fullLayout.xaxis.autorange
                && within(stars.x, plot._fullLayout.xaxis) && within(stars.y, plot._fullLayout.yaxis);
        }""",
        arg=[title, n_stars],
    )


def test_search_sort_and_download_act_on_all_pairs_and_agree(page, url, movies, tmp_path):
    pairs = fairviz.audit(movies).violations()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(url + "/disparity?more=disparity")
    choose(page, "Sort by", "Distance, lowest first")
    nearest = pairs.sort_values("distance", kind="stable")
    expect(grid(page).first).to_contain_text(nearest["other_title"].iloc[0])
    for search in ("Shrek", "Godfather", "Alien"):
        page.get_by_label("Search the pairs by title", exact=True).fill(search)
        page.get_by_test_id("stDataFrame").hover()
        saved = pd.read_csv(download(page, "Download the pairs", tmp_path / "pairs.csv"), dtype=str)
        wanted = nearest[(nearest["title"] + nearest["other_title"]).str.contains(search, case=False)]
        assert saved["other_title"].tolist() == wanted["other_title"].tolist()
        says(page, f"Found in {len(wanted):,} of {len(pairs):,} pairs")
    assert saved["other item: genres"].tolist() == [
        movies.items["genres"].iloc[movies.item_ids.get_loc(item)] for item in wanted["other_item_id"]
    ]

    click_grid(page, 280, 16)
    expect(page).to_have_url(re.compile("sort=title"))
    first = wanted.sort_index().sort_values("title", key=lambda titles: titles.str.casefold(), kind="stable").iloc[0]
    expect(grid(page).first).to_contain_text(first["other_title"])
    click_grid(page, 16, 50)
    expect(page).to_have_url(re.compile(f"/map.*pair={first['item_id']}%2C{first['other_item_id']}"))
    stars_in_sight(page, first["title"][:10], 2)
    page.go_back()
    says(page, f"Found in {len(wanted):,} of")


def test_a_tables_button_mends_the_pair_of_its_row(page, url):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(url + "/disparity?search=toy+story+3")
    says(page, "Found in")
    click_grid(page, 145, 50)
    expect(page.locator(".fv-finding")).to_contain_text("“Toy Story 3")
    says(page, "This pair is fair")
    expect(page).to_have_url(re.compile("mitigate(?=.*goal=pair).*[?&]pair="))


def test_a_pair_is_marked_named_joined_and_in_the_link(page, url, movies):
    audit = fairviz.audit(movies)
    worst = audit.pair_table([audit.leading_pair]).iloc[0]
    page.goto(url)
    click(page, "See this pair on the map")
    expect(page).to_have_url(re.compile(f"/map.*pair={worst['item_id']}%2C{worst['other_item_id']}"))
    page.reload()
    stars_in_sight(page, worst["title"], 2)
    chart = painted(page, "map")
    for title in worst[["title", "other_title"]]:
        expect(chart.locator(".annotation", has_text=title[:30])).to_be_visible()
    assert chart.evaluate("plot => plot.data.map(trace => trace.name)")[:3] == ["items", "this pair", "chosen item"]


def test_the_map_names_clusters_keeps_its_zoom_and_follows_a_search(page, url):
    page.goto(url + "/map?lines=1")
    chart = painted(page, "map")
    expect(chart.locator(".annotation")).to_have_count(10)
    for _ in range(4):
        page.locator('[data-title="Zoom in"]').click()
    zoomed, paints = chart.evaluate("plot => plot.layout.xaxis.range"), chart.get_attribute("data-paints")
    move(page, "α", times=2)
    expect(chart).not_to_have_attribute("data-paints", paints)
    assert chart.evaluate("plot => plot.layout.xaxis.range") == zoomed
    for search, title in (("300", "300 (2007)"), ("up", "Up (2009)")):
        type_in(page, "Find an item by title", search)
        expect(page.locator(".fv-finding")).to_contain_text(f"“{title}”")
        stars_in_sight(page, title, 1)
    expect(matches := page.get_by_role("combobox", name="Matches")).to_have_value("Up (2009)")
    click_grid(page, 16, 50)
    expect(page.locator(".fv-finding")).not_to_contain_text("Up (2009)")
    expect(matches).to_have_count(0)
    expect(page.get_by_label("Find an item by title", exact=True)).to_have_value("")


def test_the_map_answers_a_click_and_a_lasso_until_it_is_cleared(page, url):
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
    settled(page)
    page.mouse.dblclick(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.get_by_test_id("stMain")).not_to_contain_text("in the lasso")
