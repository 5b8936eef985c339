import pytest

from tests.pages.dashboard import Page


@pytest.mark.slow
def test_the_axis_switches_and_shortfall_has_a_proven_region():
    page = Page("/trade-offs?data=tiny")
    assert "proven out of reach" in page.series("sweep")
    assert "shortfall reduction" in page.chart_text("sweep")
    page.click("Count of unfair pairs")
    assert "bias reduction" in page.chart_text("sweep")
    assert page.query["axis"] == "count"
    assert "proven out of reach" not in page.series("sweep")


@pytest.mark.slow
def test_items_are_set_against_the_worst_off_users():
    page = Page("/trade-offs?data=tiny")
    assert "Focus is how much more Boost weighs" in page.text
    page.click("Items against users")
    for words in ("Pareto front", "worst-off tenth of users", "users' loss capped", "FairRec"):
        assert words in page.chart_text("two_sided")
    assert "for the worst-off tenth of users" in page.finding


@pytest.mark.slow
def test_a_point_loads_its_run():
    page = Page("/trade-offs?data=tiny&axis=count")
    assert "Every run." in page.text
    assert page.series("sweep")["MC"] == 1
    page.click_point("sweep", "MC")
    assert (page.path, page.query["method"]) == ("/mitigate", "mc")


@pytest.mark.slow
def test_a_method_that_cannot_run_is_named_and_the_other_tabs_still_open():
    page = Page("/trade-offs?data=tiny&method=flow&lipschitz=1")
    assert "GS is left out" in page.text
    page.click("α × β grid")
    assert "Download the grid" in page.text
    page.click("The paper's experiment")
    assert "experiment" in page.charts
    assert "MC the most shortfall" in page.finding
    page.choose("Data", "Amazon Cell Phones")
    assert "Boost the most shortfall" in page.finding
    page.choose("Recommender", "KGAT")
    assert "Boost + Flow the most shortfall" in page.finding
    assert page.series("experiment")["Boost + Flow"] == 2
    assert "MC costs the most accuracy" in page.finding
    assert "what each method does" in page.text
    assert "MC: Minimum coverage lifts every item" in page.text
