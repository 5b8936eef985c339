import pandas as pd
import pytest

import fairviz
from fairviz.io.writing import to_zip
from tests.builders import random_data, random_tables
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


def zipped(path, seed, **more):
    path.write_bytes(to_zip(random_tables(seed, 40, 20) | more))
    return path


def lists_file(path):
    fairviz.mitigate(fairviz.load(**random_tables(1, 40, 20)), "gs").recommendations().to_csv(path, index=False)
    return path


def test_a_file_of_lists_is_never_merged_into_a_model_unasked(tmp_path):
    page = upload(zipped(tmp_path / "live.zip", 0))
    link = page.link
    page.add_files(lists_file(tmp_path / "recommendations.csv"))
    assert "may be data of its own" in page.text
    page.click("Add as another model")
    page.add_model(lists_file(tmp_path / "challenger v2.csv"))
    assert page.link == link
    page.visit("Compare")
    assert page.value("Models") == ["recommendations.csv", "challenger v2.csv"]
    assert page.value("Baseline") == "live"


def test_a_mended_upload_takes_the_place_of_the_refused_one(tmp_path):
    page = upload(zipped(tmp_path / "bad.zip", 0, train=pd.DataFrame({"user_id": ["u000"]})))
    assert "movies has" in page.finding
    page.add_files(zipped(tmp_path / "good.zip", 0))
    assert "good has 40 users" in page.finding
    assert "Compare" not in page.main.text


@pytest.mark.parametrize("alpha", [None, 0.2])
def test_a_saved_comparison_by_the_second_models_vectors_reopens_with_its_figures(tmp_path, alpha):
    page = upload(zipped(tmp_path / "live.zip", 0))
    page.add_model(zipped(tmp_path / "next.zip", 1))
    if alpha:
        page.type_in("α as a cosine distance", alpha)
    n_pairs = fairviz.audit(tmp_path / "live.zip", alpha=alpha).similar_pairs
    page.visit("Compare")
    page.choose("Look-alikes by the vectors of", "next")
    assert f"{n_pairs} look-alike pairs" in page.main.text
    board = page.download_table("Download the leaderboard")
    page.visit("Data")
    page = upload(page.download("Save the analysis", tmp_path / "both.fairviz"))
    page.visit("Compare")
    assert page.download_table("Download the leaderboard")["shortfall"].tolist() == board["shortfall"].tolist()


def test_the_samples_models_are_saved_with_it(tmp_path):
    saved = Page("/data").download("Save the analysis", tmp_path / "movies.fairviz")
    assert list(fairviz.open_analysis(saved).models) == ["LightGCN", "BPR", "most popular"]


def test_a_name_and_runs_outlast_a_save_and_a_further_file(tmp_path):
    page = upload(zipped(tmp_path / "live.zip", 0))
    page.type_in("Your name for this model", "champion")
    page.visit("Mitigate")
    page.click("GS")
    assert "<small>champion</small>" in page.download("Download the report").decode()
    page = upload(page.download("Save the analysis", tmp_path / "a.fairviz"))
    (tmp_path / "items.csv").write_text("item_id,title\n" + "".join(f"i{n:03d},Title {n}\n" for n in range(20)))
    page.add_files(tmp_path / "items.csv")
    assert "champion has 40 users" in page.finding
    page.visit("Mitigate")
    assert page.series("runs")["Boost + Flow"] == page.series("runs")["GS"] == 1
    assert "Title " in page.finding
