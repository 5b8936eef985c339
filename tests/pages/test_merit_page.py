import fairviz
from tests.builders import with_coverage
from tests.pages.dashboard import Page, upload


def test_the_overviews_pair_is_weighed_and_another_is_clicked(movies):
    page = Page("/")
    headline = page.finding
    assert "The ratings do not explain that" in headline
    page.click("Is it deserved?")
    assert (page.path, page.finding) == ("/merit", headline)
    assert set(page.figures) == {"Explained", "Unexplained", "Not yet known"}
    page.click_point("merit", "not yet known")
    assert "The ratings cannot yet decide that" in page.finding
    assert page.download_table("Download every verdict")["verdict"].tolist() == [
        *fairviz.audit(movies).violations()["verdict"]
    ]


def test_fair_means_holds_on_every_page_and_demand_is_never_desert(movies):
    page = Page("/merit")
    page.choose("Fair means", "in proportion to past demand")
    assert page.query["merit"] == "demand"
    assert "deserved" not in page.main.text + page.chart_text("merit")
    page.visit("Overview")
    assert page.figures["Violating pairs"] == f"{fairviz.audit(movies, merit='demand').violating_pairs:,}"


def test_without_evidence_it_cannot_tell(tmp_path):
    fairviz.save_analysis(fairviz.audit(with_coverage([0, 1], [9, 1]), alpha=0.1), tmp_path / "a.fairviz")
    page = upload(tmp_path / "a.fairviz")
    page.visit("Merit")
    assert "cannot tell" in page.finding
    assert page.charts == {}
