"""What the user set outlasts each button, page and run."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import move, painted
from tests.browser.steps import choose, click, click_point, download, says, settled, visit


def drag_beta_then_click_the_papers(page):
    settled(page)
    move(page, "β", times=19)
    expect(page).to_have_url(re.compile("beta=0.65"))
    settled(page)
    page.get_by_role("radio", name="0.1", exact=True).click()
    expect(page).not_to_have_url(re.compile("beta="))


def test_a_sliders_old_place_is_no_new_move_after_a_change_of_page(page, url, movies, tmp_path):
    page.goto(url)
    painted(page, "widest")
    drag_beta_then_click_the_papers(page)
    click(page, "Fix it")
    says(page, "Download the new lists")
    saved = pd.read_csv(download(page, "Download the new lists", tmp_path / "lists.csv"), dtype=str)
    assert saved["item_id"].tolist() == fairviz.mitigate(movies).recommendations()["item_id"].tolist()
    move(page, "λ")
    expect(page).to_have_url(re.compile("lambda=1.4"))
    settled(page)
    assert "beta=" not in page.url

    visit(page, "Overview")
    move(page, "β", times=19)
    expect(page).to_have_url(re.compile("beta=0.65"))
    settled(page)
    click(page, "See this pair on the map")
    painted(page, "map")
    settled(page)
    page.get_by_role("radio", name="0.1", exact=True).click()
    expect(page).not_to_have_url(re.compile("beta="))


def test_a_point_opens_while_the_sweep_still_runs(page, url):
    page.goto(url + "/trade-offs?beta=0.07")
    chart, boost = painted(page, "sweep"), "plot => plot.data.findIndex(trace => trace.name.includes('uncapped'))"
    page.wait_for_function(f"plot => ({boost})(plot) >= 0", arg=chart.element_handle())
    chart.hover()
    expect(page.get_by_test_id("stProgress")).to_have_count(1)
    click_point(page, chart, chart.evaluate(boost), 0, wait=False)
    expect(page).to_have_url(re.compile("/mitigate.*method=boost&.*max_item_loss=1"))
    says(page, "Download the new lists")


def test_one_runs_options_and_one_pair_bind_no_other_method(page, url):
    page.goto(url + "/trade-offs?share=0.001&tab=users")
    says(page, "More: the Pareto front")
    expect(chart := painted(page, "two_sided")).to_contain_text("loss capped")
    chart.hover()
    capped = chart.evaluate("plot => plot.data.findIndex(trace => trace.name.includes('loss capped'))")
    click_point(page, chart, capped, 0, wait=False)
    expect(page).to_have_url(re.compile("/mitigate.*max_user_loss"))
    visit(page, "Trade-offs")
    expect(painted(page, "two_sided")).to_contain_text("FairRec")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("is left out")

    page.goto(url + "/merit")
    click(page, "Mend this pair")
    says(page, "This pair is fair")
    click(page, "GS")
    says(page, "GS cuts the unfair pairs")
    assert "goal=pair" not in page.url


def test_sentences_stay_true_under_an_audience_and_after_a_fix(page, url):
    page.goto(url + "/groups?data=shop")
    page.get_by_text("What counts").click()
    choose(page, "Audience", "segment=new")
    for title in ("Measures", "Disparity", "Item map", "Groups"):
        visit(page, title)
        settled(page)
        expect(page.locator(".fv-finding")).to_contain_text("Among the users whose segment is new")
    expect(page.get_by_test_id("stMain")).not_to_contain_text(re.compile("[Nn]o segment"))

    page.goto(url + "/?data=shop&after=1")
    painted(page, "widest")
    sentence = re.match(r".*? to \w+.*? to [\w ]+\.", page.locator(".fv-finding").inner_text())[0]
    click(page, "See this pair on the map")
    painted(page, "map")
    expect(page.locator(".fv-finding")).to_have_text(sentence)


def test_alpha_does_not_pan_a_zoomed_map(page, url):
    page.goto(url + "/map?data=shop")
    chart = painted(page, "map")
    for _ in range(4):
        page.locator('[data-title="Zoom in"]').click()
    zoomed, finding = chart.evaluate("plot => plot.layout.xaxis.range"), page.locator(".fv-finding")
    first_item = finding.inner_text().split("”")[0]
    move(page, "α", "Home")
    expect(finding).not_to_contain_text(first_item)
    settled(page)
    assert chart.evaluate("plot => plot.layout.xaxis.range") == zoomed


@pytest.mark.parametrize("path", ["", "groups?data=shop", "merit", "mitigate"])
def test_a_page_opens_on_one_finding_and_one_picture(page, url, path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{url}/{path}")
    expect(page.locator(".fv-plot[data-paints]")).to_have_count(1)
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    settled(page)
    box = page.locator(".fv-plot").bounding_box()
    assert box["y"] + box["height"] <= 800
    assert page.locator(".fv-finding").count() == 1
    assert page.locator(".fv-figure").count() <= 4
    if path == "mitigate":
        click(page, "Serve it")
        expect(page.get_by_role("tab", name="Boosts to serve")).to_be_in_viewport()


def test_a_simulations_curves_grow_and_it_stops_and_resumes(page, url):
    page.goto(url + "/simulate?sim_rounds=150&sim_seeds=9")
    chart, n_points = painted(page, "rounds"), "plot => plot.data[1].x.length"
    page.wait_for_function(
        f"([plot, n]) => ({n_points})(plot) > n", arg=[chart.element_handle(), chart.evaluate(n_points)]
    )
    click(page, "Stop")
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    says(page, "of this simulation")
    click(page, "Resume")
    expect(page.get_by_test_id("stProgress")).to_have_count(1)
    click(page, "Stop")
    says(page, "Resume")


def test_a_closed_tabs_work_gives_way_to_the_next_visitors(page, url):
    """Simulations take turns, and the first would run for ten minutes."""
    page.goto(url + "/simulate?sim_rounds=200&sim_seeds=30")
    painted(page, "rounds")
    page.goto(url + "/simulate?sim_rounds=2&sim_seeds=1")
    says(page, "In round 2 of this simulation")


def test_a_download_that_is_asked_for_during_a_run_holds_that_run(page, url, tmp_path):
    page.goto(url + "/mitigate?data=shop&method=er&goal=lambda&k=40&lambda=4")
    painted(page, "live_curve")
    saved = download(page, "Save the analysis", tmp_path / "run.fairviz")
    (run,) = fairviz.open_analysis(saved).runs
    assert (run.method, run.before.k) == ("er", 40)


def test_back_during_a_run_adds_nothing_to_the_history(page, url):
    page.goto(url + "/learn")
    for title in ("Data", "Measures", "Disparity"):
        settled(page)
        visit(page, title)
    settled(page)
    # The browser is kept busy, so that it reads the answer for this page only once it has gone back.
    page.evaluate(
        """() => {
            const send = WebSocket.prototype.send;
            WebSocket.prototype.send = function (message) {
                WebSocket.prototype.send = send;
                this.send(message);
                history.back();
                for (const until = Date.now() + 700; Date.now() < until; );
            };
        }"""
    )
    page.get_by_role("radio", name="0.05", exact=True).click()
    expect(page).to_have_url(re.compile("/measures"))
    settled(page)
    page.go_back()
    settled(page)
    assert "/data" in page.url
