import re

import pytest

import fairviz
from tests.pages.dashboard import Page


def test_why_leads_from_the_headline_to_its_causes_and_a_search_to_another_item():
    page = Page("/")
    assert "The main cause is vector length" in page.text
    assert {"length", "history"} <= page.charts.keys()
    page.click("Why?")
    assert page.path == "/item"
    assert "its look-alike “Pulp Fiction (1994)” to 169 people. The ratings do not explain" in page.finding
    page.type_in("Find an item by title", "platoon")
    assert page.finding.startswith("“Platoon (1986)” is shown to no one")
    assert page.charts["causes"]["data"][0]["x"][0] == 0


def test_one_click_makes_the_price_a_rule(movies):
    page = Page("/item?item=1090&pair=296,1090&wanted_lists=40")
    assert "Reaching 40 lists would cost" in page.text
    assert page.download_table("Download the rule")[["item_id", "min_reach"]].to_numpy().tolist() == [[1090, 40]]
    page.click("Make it a rule")
    assert page.path == "/mitigate"
    assert "“Platoon (1986)” goes from 0 to 40 lists" in page.finding
    page.type_in("The report's title", "For the seller")
    report = page.download("Download the report").decode()
    assert "<h1>For the seller</h1>" in report
    assert '<p class="finding">“Platoon' in report


def test_the_sidebar_leads_to_the_ladder(movies):
    page = Page("/", folded=True)
    page.click("Show me pairs at rising distances")
    assert page.path == "/map"
    assert (
        page.tables[-1 - bool(len(fairviz.alike(movies).duplicates))]["title"].tolist()
        == fairviz.alike(movies).ladder["title"].tolist()
    )


@pytest.mark.slow
def test_every_page_opens_on_a_log():
    page = Page("/?data=shop-log")
    assert " times, but its look-alike" in page.finding
    assert "The clicks do not explain that" in page.finding
    for title, words in (
        ("Item map", "impressions"),
        ("Disparity", " times"),
        ("Groups", "A log gives no accuracy"),
        ("Merit", "An experiment that would settle"),
        ("Item", "A log does not say why"),
        ("Measures", "Gini"),
        ("Data", "200,000 impressions"),
        ("Mitigate", "not in the log"),
        ("Compare", "In the week from 2026-02-23"),
    ):
        page.visit(title)
        assert words in page.text + str(page.tables)
    assert "clearly worse" in page.finding
    page.type_in("Until", "2026-02-22")
    assert "Chance could explain that" in page.finding
    page.click("The model's lists")
    assert "Against “shop-log”" in page.finding


@pytest.mark.slow
def test_a_simulation_opens_on_one_twin_and_follows_any_pair():
    page = Page("/simulate?sim_rounds=4&sim_seeds=2")
    assert re.match(
        "In round 4 of this simulation, under no policy, “.*” is in .* its twin.* Under sharing", page.finding
    )
    assert "It is no forecast" in page.text
    page.type_in("End them after round", 2)
    assert "Its effect on the twins' share does not last" in page.text
    page.type_in("Find an item by title", "platoon")
    assert "“Platoon (1986)” in" in page.finding
    page.choose("Show", "Clicks a user")
    assert page.series("rounds")["No policy"] == 4
