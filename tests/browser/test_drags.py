"""Sliders that answer during a drag, and what a reload or another page keeps."""

import re

from playwright.sync_api import expect

import fairviz
from benchmarks.driving import move, painted
from tests.browser.steps import (
    PATIENCE_MS,
    choose,
    click,
    figure,
    other_method,
    plots,
    reported,
    says,
    series,
    settled,
    type_in,
    unfold,
    visit,
)


def test_a_drag_repaints_before_release_and_the_link_reopens_the_view(page, url, movies):
    page.goto(url + "/?more=overview")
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
    expect(page).to_have_url(re.compile(r"disparity\?.*share=0.006&beta=0.05"))
    page.reload()
    unfold(page)
    says(page, f"{expected} violating pairs")


def test_the_chosen_cluster_outlasts_a_quick_drag(page, url):
    page.goto(url + "/disparity?cluster=260&more=disparity")
    painted(page, "gap")
    for key in ["ArrowLeft"] * 8 + ["ArrowRight"] * 9:
        move(page, "α", key)
        # Each move is sent, and none waits for its answer.
        reported(page)
    move(page, "β")
    expect(page).to_have_url(re.compile("beta=0.11"))
    expect(page).to_have_url(re.compile("cluster=260(&|$)"))
    settled(page)
    choose(page, "Cluster", "1. Pulp Fiction (1994) (56 items)")
    says(page, "all look like “Pulp Fiction")


def test_a_drag_keeps_only_the_run_where_it_rests_and_only_for_its_visitor(page, browser, url):
    page.goto(url + "/mitigate?data=tiny&method=flow")
    plots(page, "runs", "Flow", 1)
    click(page, "GS")
    plots(page, "runs", "GS", 1)
    box = page.locator('input[type=range][aria-label^="β"]').bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in (0.5, 0.6, 0.7):
        address = page.url
        page.mouse.move(box["x"] + share * box["width"], middle)
        expect(page).not_to_have_url(address)
        says(page, "Download the new lists")
        settled(page)
    page.mouse.up()
    settled(page)
    says(page, "Download the new lists")
    other_method(page, "Flow")
    plots(page, "runs", "Flow", 1)
    others = {f"{method}at other α, β or k": 1 for method in ("Flow ", "GS ", "")}
    assert series(page, "runs") == {"as it is": 1, "this run": 1, "Flow": 1, "GS": 1} | others
    page.reload()
    plots(page, "runs", "GS", 1)
    with browser.new_context() as other:
        other.set_default_timeout(PATIENCE_MS)
        (guest := other.new_page()).goto(page.url)
        plots(guest, "runs", "Flow", 1)
        assert "GS" not in series(guest, "runs")


def test_edits_outlast_a_visit_to_another_lesson(page, url):
    page.goto(url + "/learn?lesson=1")
    type_in(page, "Lists with Latte", 9)
    click(page, "Blind spots")
    page.get_by_test_id("stMultiSelect").filter(has_text="Guest 2").get_by_role("button", name="Tea").click()
    settled(page)
    choose(page, "Guest 2", "Cake")
    page.keyboard.press("Escape")
    click(page, "Levelling down")
    says(page, "Items hidden")
    settled(page)
    page.get_by_role("radio", name="α and β").click()
    expect(page.get_by_label("Lists with Latte", exact=True)).to_have_value("9")
    click(page, "Blind spots")
    expect(figure(page, "Entropy")).to_have_text("undefined")
