"""Each lesson, driven as its "Try this" says."""

import re

import pytest

from tests.pages.dashboard import Page


def swap(page, guest, old, new):
    assert old in page.value(guest)
    page.choose(guest, *(item for item in page.value(guest) if item != old))
    page.choose(guest, *page.value(guest), new)


def test_alpha_and_beta():
    page = Page("/learn?lesson=1")
    assert page.figures["Bias"] == "50.0%"
    page.slide("α", "last")
    assert page.figures["Bias"] == "66.7%"
    page.type_in("Lists with Latte", 9)
    assert page.figures["Bias"] == "0.0%"


def test_gs_steps_forwards_and_back_and_can_do_harm():
    page = Page("/learn?lesson=2")
    for button, step in (("Next swap", 1), ("Back", 0), ("Next swap", 1), ("Next swap", 2), ("Next swap", 3)):
        page.click(button)
        assert f"Swap {step} of 3" in page.text
    assert "GS cuts the unfair pairs from 3 to 0" in page.text
    for drink in ("Latte", "Mocha"):
        page.type_in(f"Lists with {drink}", 2)
    for step in (1, 2, 3):
        page.click("Next swap")
        assert f"Swap {step} of 3" in page.text
    assert "GS raises the unfair pairs from 1 to 2" in page.text


def test_lambda():
    page = Page("/learn?lesson=3")
    page.slide("λ", "first")
    assert page.figures["Score loss"] == "0.0%"
    page.slide("λ", "last")
    assert "lesson_curve" in page.charts
    assert float(page.figures["Bias reduction"].rstrip("%")) > 0
    assert "costs more" not in page.text


def test_levelling_down():
    page = Page("/learn?lesson=4")
    assert page.figures["Bias"] == "100.0%"
    page.slide("Slots", "last")
    assert (page.figures["Bias"], page.figures["Items hidden"]) == ("0.0%", "2")


def test_jain():
    page = Page("/learn?lesson=5")
    assert (page.figures["Jain, original"], page.figures["Jain, corrected"]) == ("0.89", "1.00")
    others = [item for item in page.value("Guest 1") if item != "Espresso"]
    page.choose("Guest 1", *others)
    assert "Give every guest two items" in page.text
    assert page.figures == {}
    page.choose("Guest 1", *others, "Espresso")
    page.type_in("Guests", 3)
    assert page.figures["Jain, original"] == "1.00"


def test_blind_spots():
    page = Page("/learn?lesson=6")
    assert (page.figures["VoCD"], page.figures["FSat"]) == ("0.00", "0.50")
    page.slide("Where", "first")
    assert page.figures["VoCD"] == "0.44"
    constant = page.figures["II-D"]
    swap(page, "Guest 2", "Tea", "Cake")
    assert (page.figures["Entropy"], page.figures["II-D"]) == ("undefined", constant)
    page.slide("Items", "last")
    assert "fewer slots than items: always 1" in page.text


def test_challenge():
    page = Page("/learn?lesson=7")
    assert "Unfair pairs left: 2" in page.text
    for guest, old, new in (
        ("Guest 6", "Espresso", "Jasmine tea"),
        ("Guest 5", "Latte", "Jasmine tea"),
        ("Guest 4", "Latte", "Jasmine tea"),
        ("Guest 2", "Espresso", "Americano"),
    ):
        swap(page, guest, old, new)
    assert "Solved, at a score loss of" in page.text
    page.click("Compare with GS and Flow")
    assert "Flow, strict" in page.text


def test_lesson_8_lowers_the_count_leaves_the_pair_and_then_mends_it():
    page = Page("/learn?lesson=8")
    assert "the unfair pairs stay at" in page.text
    page.slide("λ", "last")
    assert "Flow cuts the unfair pairs" in page.text
    assert "This pair is no better" in page.text
    page.click("Mend this pair")
    assert "This pair is fair" in page.text


def test_demand_excuses_the_newcomers_gap_and_the_ratings_do_not():
    page, allowed = Page("/learn?lesson=9"), r"Allowed\. “Espresso”[^“]*“([\w ]+)”"
    assert re.findall(allowed, page.text) == []
    page.click("in proportion to past demand")
    assert re.findall(allowed, page.text) == ["Flat white"]
    page.click("in proportion to ratings")
    assert re.findall(allowed, page.text) == ["Instant"]


@pytest.mark.slow
def test_the_rich_get_richer():
    page = Page("/learn?lesson=10")
    assert page.charts["lesson_rounds"]["data"][1]["name"] == "No policy"
    page.click("Share for ten rounds, then stop")
    assert "does not last" in page.text
