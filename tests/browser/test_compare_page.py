import re

import pandas as pd
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import painted
from tests.browser.steps import choose, click, download, plots, says, settled, upload, visit
from tests.builders import random_data


def test_it_opens_on_three_models_and_a_fix_can_join(page, url, tmp_path, movies):
    page.goto(url + "/compare?method=gs")
    says(page, "Of 3 models, LightGCN has the best accuracy")
    says(page, "Bias flatters “most popular”")
    assert painted(page, "agreement").evaluate("plot => plot.data[0].x.length") > 15
    board = pd.read_csv(download(page, "Download the leaderboard", tmp_path / "b.csv"), index_col="name")
    assert round(board["shortfall"]["LightGCN"]) == round(fairviz.audit(movies).shortfall)
    page.get_by_text("Add the lists after GS").click()
    plots(page, "models", "models", 4)
    choose(page, "Look closer at", "most popular")
    says(page, "Against “LightGCN”, “most popular” has")
    page.get_by_test_id("stMultiSelect").get_by_role("combobox").press("Backspace")
    expect(page).to_have_url(re.compile("models=BPR(&|$)"))
    plots(page, "models", "models", 3)


def test_saved_snapshots_draw_a_line_over_time(page, url, tmp_path):
    weeks = {f"<b>2025-03-{day}</b>": random_data(day) for day in (10, 24, 17)}
    fairviz.save_analysis(fairviz.compare(weeks, k=3, alpha=0.2), tmp_path / "weeks.fairviz")
    upload(page, url, tmp_path / "weeks.fairviz")
    says(page, "has 40 users")
    visit(page, "Compare")
    says(page, "Against “<b>2025-03-10</b>”, “<b>2025-03-24</b>” has")
    days = painted(page, "time_shortfall").evaluate("plot => plot.data[0].x")
    assert days == ["2025-03-10", "2025-03-17", "2025-03-24"]
    saved = download(page, "Save the comparison", tmp_path / "again.fairviz")
    assert list(fairviz.open_analysis(saved).models) == list(weeks)
    visit(page, "Data")
    settled(page)
    click(page, "tiny")
    says(page, "tiny has 6 users")
    visit(page, "Compare")
    says(page, "To compare your own")
    plots(page, "models", "models", 2)


def test_the_measures_page_leads_with_what_to_trust(page, url, movies):
    page.goto(url + "/measures?frontier=map_Jain_our")
    says(page, "On this data, trust corrected Gini, QF and DPFR.")
    says(page, f"DPFR is {fairviz.measures(movies).to_dict()['DPFR_map_Jain_our']:.3f}")
    painted(page, "frontier")
    page.get_by_text("The relevance-aware measures, and their limits").click()
    expect(page.get_by_text("accuracy in disguise")).to_be_visible()
