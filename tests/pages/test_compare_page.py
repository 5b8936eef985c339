import pytest

import fairviz
from tests.builders import random_data
from tests.pages.dashboard import Page, upload


@pytest.mark.slow
def test_it_opens_on_three_models_and_a_fix_can_join(movies):
    page = Page("/compare?method=gs")
    assert "Of 3 models, LightGCN has the best accuracy" in page.finding
    assert "Bias flatters “most popular”" in page.text
    assert len(page.charts["agreement"]["data"][0]["x"]) > 15
    board = page.download_table("Download the leaderboard", index_col="name")
    assert round(board["shortfall"]["LightGCN"]) == round(fairviz.audit(movies).shortfall)
    page.click("Add the lists after GS")
    assert page.series("models")["models"] == 4
    page.choose("Look closer at", "most popular")
    assert "Against “LightGCN”, “most popular” has" in page.text
    page.choose("Models", *page.value("Models")[:-1])
    assert page.query["models"] == "BPR"
    assert page.series("models")["models"] == 3


def test_saved_snapshots_draw_a_line_over_time(tmp_path):
    weeks = {f"<b>2025-03-{day}</b>": random_data(day) for day in (10, 24, 17)}
    fairviz.save_analysis(fairviz.compare(weeks, k=3, alpha=0.2), tmp_path / "weeks.fairviz")
    page = upload(tmp_path / "weeks.fairviz")
    assert "has 40 users" in page.finding
    page.visit("Compare")
    assert "Against “<b>2025-03-10</b>”, “<b>2025-03-24</b>” has" in page.text
    assert page.charts["time_shortfall"]["data"][0]["x"] == ["2025-03-10", "2025-03-17", "2025-03-24"]
    saved = page.download("Save the comparison", tmp_path / "again.fairviz")
    assert list(fairviz.open_analysis(saved).models) == list(weeks)
    page.visit("Data")
    page.click("tiny")
    assert "tiny has 6 users" in page.finding
    page.visit("Compare")
    assert "To compare your own" in page.text
    assert page.series("models")["models"] == 2
