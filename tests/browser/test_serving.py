"""A fix that can go live, from the pages."""

import re

import pandas as pd
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import painted
from tests.browser.steps import choose, click, download, figure, says, settled, type_in, visit


def test_boosts_are_downloaded_and_tried_on_new_users(page, url, tmp_path, movies):
    page.goto(url + "/mitigate?method=boost")
    boosts = download(page, "Download the boosts", tmp_path / "boosts.csv")
    expected = fairviz.mitigate(movies, "boost").boosts()
    assert pd.read_csv(boosts)["boost"].tolist() == expected["boost"].tolist()
    page.get_by_role("tab", name="Serve it").click()
    says(page, "Served from the boosts alone")
    click(page, "Try it on new users")
    says(page, "Served to 336 users whom the fit never saw")
    expect(page).to_have_url(re.compile("holdout=0.5"))
    page.get_by_role("radio", name="Flow", exact=True).click()
    says(page, "Flow cuts the unfair pairs")
    page.get_by_role("tab", name="Serve it").click()
    says(page, "Flow makes lists, and no boosts")


def test_a_limit_is_set_and_taken_off(page, url):
    page.goto(url + "/mitigate?method=boost")
    says(page, "Boost cuts the unfair pairs")
    click(page, "More")
    type_in(page, "Max item loss", 0.2)
    says(page, "Every rule was recounted")
    expect(page).to_have_url(re.compile("max_item_loss=0.2"))
    type_in(page, "Max item loss", "")
    expect(page).not_to_have_url(re.compile("max_item_loss"))


def test_every_page_takes_a_rank_weight(page, url):
    page.goto(url + "/?data=tiny&method=boost&after=1")
    page.get_by_text("What counts").click()
    click(page, "Geometric")
    says(page, "rank-weighted")
    expect(page).to_have_url(re.compile("rank_weight=geometric"))
    for title, chart in (("Item map", "map"), ("Disparity", "cone"), ("Mitigate", "runs"), ("Trade-offs", "sweep")):
        visit(page, title)
        painted(page, chart)
        settled(page)
        expect(page.get_by_test_id("stException")).to_have_count(0)
        assert not re.search(r"\d\.\d{6}", page.get_by_test_id("stMain").inner_text())


def test_content_vectors_are_made_and_switched_off_again(page, url):
    page.goto(url + "/?data=movies")
    says(page, "Pulp Fiction")
    visit(page, "Data")
    page.get_by_text("Judge likeness by the items' own words").click()
    click(page, "Make content vectors")
    says(page, "The worst pairs")
    expect(page.locator(".fv-finding")).not_to_contain_text("Pulp Fiction")
    by_content = figure(page, "Bias").inner_text()
    page.get_by_text("What counts").click()
    page.get_by_role("radio", name="Model", exact=True).click()
    expect(figure(page, "Bias")).not_to_have_text(by_content)
    expect(page).to_have_url(re.compile("likeness=model"))


def test_pairs_that_are_unfair_for_one_audience_only(page, url):
    page.goto(url + "/?data=movies")
    page.get_by_text("What counts").click()
    page.get_by_role("radio", name="Taste", exact=True).click()
    expect(page).to_have_url(re.compile("likeness=taste"))
    choose(page, "Audience", "activity=light")
    says(page, "Among the users whose activity is light")
    says(page, "are so for this audience only")
    choose(page, "Audience", "everyone")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("this audience")
