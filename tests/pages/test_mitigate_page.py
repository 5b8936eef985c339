import re

import pytest

import fairviz
from fairviz.methods import registry
from tests.builders import documented_method
from tests.pages.dashboard import Page, upload


def test_fix_it_and_a_bare_link_open_on_boost_and_flow_with_the_pairs_story():
    fixing = Page("/?method=gs")
    fixing.click("Fix it")
    for page in (fixing, Page("/mitigate")):
        assert page.value("Method") == "Boost + Flow"
        assert re.search("“Pulp Fiction.* goes from .* This pair", page.finding)
        assert "Boost + Flow cuts the unfair pairs" in page.text


def test_a_link_that_names_no_method_means_the_default_and_a_budget_needs_no_goal():
    page = Page("/mitigate?data=tiny&beta=0.05")
    assert page.value("Method") == "Boost + Flow"
    assert page.link == "/mitigate?data=tiny&beta=0.05"
    page = Page("/mitigate?data=tiny&method=flow&budget=0")
    assert (page.value("Goal"), page.figures["Score loss"]) == ("Budget", "0.0%")


def test_the_headlines_button_mends_its_pair():
    page = Page("/mitigate?method=flow")
    assert re.search("“Pulp Fiction.* This pair (is no better|has)", page.finding)
    page.click("Mend this pair")
    assert re.search("“Pulp Fiction.* This pair is fair", page.finding)
    assert page.value("Goal") == "One pair"


def test_each_run_is_kept_and_its_lists_are_downloaded(movies):
    page = Page("/mitigate?method=flow")
    assert "Flow cuts the unfair pairs" in page.text
    page.click("GS")
    assert "across clusters" in page.text
    assert page.is_disabled("λ")
    assert "Set λ" not in page.options("Goal")
    assert page.figures["Items hidden"] == "0"
    lists = page.download_table("Download the new lists", dtype=str)
    assert lists["item_id"].tolist() == fairviz.mitigate(movies, "gs").recommendations()["item_id"].tolist()
    for tab, words in (
        ("Users", "worst-off tenth"),
        ("Swap log", "in the order made"),
        ("Pairs that remain", "still violate"),
    ):
        page.click(tab)
        assert words in page.text
    page.click_point("runs", "Flow")
    assert "Flow cuts the unfair pairs" in page.text
    page.click("Strict")
    assert page.figures["Bias reduction"] == "100.0%"


def test_runs_come_back_for_their_visitor_and_for_no_one_with_the_link():
    page = Page("/mitigate?data=tiny&method=gs")
    assert page.series("runs")["GS"] == 1
    page.click("MC")
    assert page.series("runs")["MC"] == 1
    page.choose("Data set", "shop")
    assert "synthetic shop" in page.sidebar.text
    page.choose("Data set", "tiny")
    assert page.series("runs")["GS"] == 1
    page.reload()
    assert page.series("runs")["GS"] == 1
    guests = Page(page.link).series("runs")
    assert (guests["MC"], "GS" in guests) == (1, False)


def test_a_budget_that_gs_cannot_meet_is_blamed_on_the_budget():
    page = Page("/mitigate?method=gs&goal=budget&budget=0")
    assert "No fairer result fits the budget" in page.text
    assert "no eligible user" not in page.text


def test_boosts_are_offered_beside_what_they_give_new_users(movies):
    page = Page("/mitigate?method=boost", folded=True)
    assert "Download the boosts" not in page.text
    page.click("Serve it")
    expected = fairviz.mitigate(movies, "boost").boosts()
    assert page.download_table("Download the boosts")["boost"].tolist() == expected["boost"].tolist()
    assert "336" in page.text
    assert re.search("[Uu]nfair pairs", page.tables[0].to_string())
    page.click("Flow")
    assert "Flow makes lists, and no boosts" in page.text
    assert "Download the boosts" not in page.text


def test_a_limit_is_set_and_taken_off():
    page = Page("/mitigate?method=boost")
    assert "Boost cuts the unfair pairs" in page.text
    page.type_in("Max item loss", 0.2)
    assert "Every rule and limit was recounted" in page.text
    assert page.query["max_item_loss"] == "0.2"
    page.type_in("Max item loss", None)
    page.type_in("Max user loss", 0.2)
    page.type_in("Max user loss", None)
    assert page.query == {"method": "boost"}


def test_a_users_own_method_has_a_widget_a_link_and_a_mark_and_its_file_opens_without_it(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_methods", dict(registry.methods()))
        exec(documented_method(), {"__name__": __name__})
        page = Page("/mitigate?data=tiny&method=spotlight&fans=2")
        assert "takes the last slot of its keenest users" in page.text
        assert "Download the new lists" in page.text
        assert page.value("Fans") == 2
        page.type_in("Fans", 3)
        assert (page.query["method"], page.query["fans"]) == ("spotlight", "3")
        assert page.series("runs")["Spotlight"] == 2
        loss = page.figures["Score loss"]
        saved = page.download("Save the analysis", tmp_path / "a.fairviz")
    assert fairviz.open_analysis(saved).runs[0].maker.all_options()["fans"] == 3
    page = upload(saved)
    assert "has 6 users" in page.finding
    page.visit("Mitigate")
    assert "which is not installed here" in page.text
    assert page.figures["Score loss"] == loss
