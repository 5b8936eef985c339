"""The pages follow one pair, and show the size of the harm beside its count."""

import re

from playwright.sync_api import expect

from benchmarks.driving import move, painted
from tests.browser.steps import click, click_grid, says, series


def chosen(page, name):
    expect(page.get_by_role("radio", name=name, exact=True)).to_be_checked()


def headline(page, pattern):
    expect(page.locator(".fv-finding")).to_contain_text(re.compile(pattern))


def test_fix_it_and_a_bare_link_open_on_boost_and_flow_with_the_pairs_story(page, url):
    page.goto(url + "/?method=gs")
    click(page, "Fix it")
    for _ in ("Fix it", "a bare link"):
        chosen(page, "Boost + Flow")
        headline(page, "“Pulp Fiction.* goes from .* This pair")
        says(page, "Boost + Flow cuts the unfair pairs")
        page.goto(url + "/mitigate")


def test_a_link_that_names_no_method_means_flow(page, url):
    page.goto(url + "/mitigate?beta=0.05")
    chosen(page, "Flow")
    says(page, "Flow cuts the unfair pairs")
    expect(page).to_have_url(re.compile(r"mitigate\?beta=0.05$"))


def test_the_headlines_button_mends_its_pair(page, url):
    page.goto(url + "/mitigate?method=flow")
    headline(page, "“Pulp Fiction.* This pair (is no better|has)")
    click(page, "Mend this pair")
    headline(page, "“Pulp Fiction.* This pair is fair")
    chosen(page, "One pair")


def test_a_tables_button_mends_the_pair_of_its_row(page, url):
    page.set_viewport_size({"width": 1800, "height": 900})
    page.goto(url + "/disparity?search=toy+story+3")
    says(page, "Found in")
    click_grid(page, -60, 50)
    headline(page, "“Toy Story 3.* This pair is fair")
    expect(page).to_have_url(re.compile("mitigate.*goal=pair.*pair="))


def test_the_trade_off_axis_switches_and_shortfall_has_a_proven_region(page, url):
    page.goto(url + "/trade-offs?data=tiny")
    expect(chart := painted(page, "sweep")).to_contain_text("proven out of reach")
    expect(chart).to_contain_text("shortfall reduction")
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    click(page, "Count of unfair pairs")
    expect(chart).to_contain_text("bias reduction")
    expect(page).to_have_url(re.compile("axis=count"))
    assert "proven out of reach" not in series(page, "sweep")


def test_lesson_8_lowers_the_count_leaves_the_pair_and_then_mends_it(page, url):
    page.goto(url + "/learn?lesson=8")
    says(page, "the unfair pairs stay at")
    move(page, "λ", "End")
    says(page, "Flow cuts the unfair pairs")
    says(page, "This pair is no better")
    page.get_by_test_id("stRadio").get_by_text("Mend this pair").click()
    says(page, "This pair is fair")
