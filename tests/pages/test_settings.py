"""The sidebar and the link, which every page shares."""

import re

import pytest

from tests.builders import write_folder
from tests.pages.dashboard import Page, upload
from tests.test_likeness import shop


def test_alpha_names_its_least_alike_pair_and_an_emptied_box_changes_nothing():
    page = Page("/?data=tiny")
    assert "Least alike that still count: “Green tea” and “Jasmine tea”" in page.sidebar.text
    assert "hardly alike" not in page.sidebar.text
    page.type_in("k: items in each list", None)
    page.slide("α", "last")
    assert "hardly alike" in page.sidebar.text
    assert page.link == "/?data=tiny&share=1.0"
    page.choose("Data set", "movies")
    assert "so α is at its default" in page.sidebar.text
    assert "0.5% of pairs" in page.sidebar.text


@pytest.mark.parametrize("path", ["", "map", "disparity", "mitigate", "trade-offs"])
def test_empty_states_explain_themselves(path):
    page = Page(f"/{path}?data=tiny&alpha=0.001")
    assert page.path == f"/{path}"
    assert re.search("No two items are alike enough|no look-alike at this α", page.main.text)


def test_a_bad_link_falls_back_and_says_so():
    page = Page("/?data=tiny&beta=7")
    assert "value for beta is not valid" in page.sidebar.text
    page.visit("Disparity")
    assert "gap" in page.charts
    assert "value for beta is not valid" in page.sidebar.text
    page.slide("β", by=1)
    assert "not valid" not in page.sidebar.text


def test_an_expired_link_shows_only_its_message():
    page = Page("/mitigate?data=sample_data/tiny")
    assert "never on this server" in page.main.text
    page.reload()
    assert "never on this server" in page.main.text
    assert (page.finding, page.figures, page.charts) == ("", {}, {})
    page.click("Go to the Data page")
    assert "Bring your own" in page.text


def test_a_change_counts_even_if_the_next_request_cuts_its_run_short():
    page = Page("/learn?lesson=4")
    assert page.figures["Bias"] == "100.0%"
    page.slide("Slots", "last", interrupted=True)
    assert page.figures["Items hidden"] == "2"
    page.click("Blind spots", interrupted=True)
    assert page.finding == "What can each measure not see?"


@pytest.mark.slow
def test_every_page_takes_a_rank_weight():
    page = Page("/?data=tiny&method=boost&after=1")
    page.click("Geometric")
    assert "rank-weighted" in page.main.text
    assert page.query["rank_weight"] == "geometric"
    for title, chart in (("Item map", "map"), ("Disparity", "cone"), ("Mitigate", "runs"), ("Trade-offs", "sweep")):
        page.visit(title)
        assert chart in page.charts
        assert not re.search(r"\d\.\d{6}", page.main.text)


@pytest.mark.slow
def test_content_vectors_are_made_and_switched_off_again():
    page = Page("/?data=movies")
    assert "Pulp Fiction" in page.finding
    page.visit("Data")
    page.click("Make content vectors")
    assert "The worst pairs" in page.text
    assert "Pulp Fiction" not in page.finding
    by_content = page.figures["Bias"]
    page.choose("Alike by", "Model")
    assert page.figures["Bias"] != by_content
    assert page.query["likeness"] == "model"


def test_pairs_that_are_unfair_for_one_audience_only():
    page = Page("/?data=movies")
    page.choose("Alike by", "Taste")
    assert page.query["likeness"] == "taste"
    page.choose("Audience", "activity=light")
    assert "Among the users whose activity is light" in page.main.text
    assert "are so for this audience only" in page.main.text
    page.choose("Audience", "everyone")
    assert "this audience" not in page.main.text


def test_moving_alpha_keeps_the_likeness_that_the_catalogue_chose(tmp_path):
    page = upload(*write_folder(tmp_path / "shop", shop().tables).iterdir())
    page.visit("Overview")
    assert (page.value("Alike by"), page.value("Alike only within")) == ("Title", "category")
    assert "Why alike: both have the category" in page.finding
    page.slide("α", by=2)
    assert (page.query["likeness"], page.query["within"]) == ("title", "category")
    page.choose("Alike by", "Model")
    assert (page.value("Alike by"), page.value("Alike only within")) == ("Model", "category")
    page.choose("Alike only within", "any items")
    assert "Mend that with “Alike only within: category”" in page.main.text
    page.click("Compare within one category")
    assert "All of the shortfall lies within one category" in page.main.text
