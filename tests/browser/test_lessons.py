"""Each lesson, driven as its "Try this" says."""

from playwright.sync_api import expect

from benchmarks.driving import move, painted
from tests.browser.steps import choose, click, figure, says, settled, type_in


def swap(page, guest, old, new):
    box = page.get_by_test_id("stMultiSelect").filter(has_text=guest)
    box.get_by_role("button", name=old).click()
    settled(page)
    choose(page, guest, new)
    page.keyboard.press("Escape")


def test_alpha_and_beta(page, url):
    page.goto(url + "/learn?lesson=1")
    expect(figure(page, "Bias")).to_have_text("50.0%")
    move(page, "α", "End")
    expect(figure(page, "Bias")).to_have_text("66.7%")
    type_in(page, "Lists with Latte", 9)
    expect(figure(page, "Bias")).to_have_text("0.0%")


def test_gs_steps_forwards_and_back_and_can_do_harm(page, url):
    page.goto(url + "/learn?lesson=2")
    for button, step in (("Next swap", 1), ("Back", 0), ("Next swap", 1), ("Next swap", 2), ("Next swap", 3)):
        click(page, button)
        says(page, f"Swap {step} of 3")
    says(page, "GS cuts the unfair pairs from 3 to 0")
    for drink in ("Latte", "Mocha"):
        type_in(page, f"Lists with {drink}", 2)
    for step in (1, 2, 3):
        click(page, "Next swap")
        says(page, f"Swap {step} of 3")
    says(page, "GS raises the unfair pairs from 1 to 2")


def test_lambda(page, url):
    page.goto(url + "/learn?lesson=3")
    move(page, "λ", "Home")
    expect(figure(page, "Score loss")).to_have_text("0.0%")
    move(page, "λ", "End")
    painted(page, "lesson_curve")
    says(page, "ER cuts the unfair pairs")


def test_levelling_down(page, url):
    page.goto(url + "/learn?lesson=4")
    expect(figure(page, "Bias")).to_have_text("100.0%")
    move(page, "Slots", "End")
    expect(figure(page, "Bias")).to_have_text("0.0%")
    expect(figure(page, "Items hidden")).to_have_text("2")


def test_jain(page, url):
    page.goto(url + "/learn?lesson=5")
    expect(figure(page, "Jain, original")).to_have_text("0.89")
    expect(figure(page, "Jain, corrected")).to_have_text("1.00")
    page.get_by_test_id("stMultiSelect").filter(has_text="Guest 1").get_by_role("button", name="Espresso").click()
    says(page, "Give every guest two items")
    expect(page.locator(".fv-figure")).to_have_count(0)
    choose(page, "Guest 1", "Espresso")
    page.keyboard.press("Escape")
    type_in(page, "Guests", 3)
    expect(figure(page, "Jain, original")).to_have_text("1.00")


def test_blind_spots(page, url):
    page.goto(url + "/learn?lesson=6")
    expect(figure(page, "VoCD")).to_have_text("0.00")
    expect(figure(page, "FSat")).to_have_text("0.50")
    move(page, "Where", "Home")
    expect(figure(page, "VoCD")).to_have_text("0.44")
    constant = figure(page, "II-D").inner_text()
    swap(page, "Guest 2", "Tea", "Cake")
    expect(figure(page, "Entropy")).to_have_text("undefined")
    expect(figure(page, "II-D")).to_have_text(constant)
    move(page, "Items", "End")
    says(page, "fewer slots than items: always 1")


def test_edits_outlast_a_visit_to_another_lesson(page, url):
    page.goto(url + "/learn?lesson=1")
    type_in(page, "Lists with Latte", 9)
    click(page, "Blind spots")
    swap(page, "Guest 2", "Tea", "Cake")
    click(page, "Levelling down")
    says(page, "Items hidden")
    settled(page)
    page.get_by_role("radio", name="α and β").click()
    expect(page.get_by_label("Lists with Latte", exact=True)).to_have_value("9")
    click(page, "Blind spots")
    expect(figure(page, "Entropy")).to_have_text("undefined")


def test_challenge(page, url):
    page.goto(url + "/learn?lesson=7")
    says(page, "Unfair pairs left: 2")
    for guest, old, new in (
        ("Guest 6", "Espresso", "Jasmine tea"),
        ("Guest 5", "Latte", "Jasmine tea"),
        ("Guest 4", "Latte", "Jasmine tea"),
        ("Guest 2", "Espresso", "Americano"),
    ):
        swap(page, guest, old, new)
    says(page, "Solved, at a score loss of")
    page.get_by_text("Compare with GS and Flow").click()
    says(page, "Flow, strict")
