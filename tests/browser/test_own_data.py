"""Files that come in and go out through a real browser."""

import pandas as pd
from playwright.sync_api import expect

import fairviz
from benchmarks.driving import painted
from fairviz.io.writing import to_zip
from fairviz.ui.models import identity
from tests.browser.steps import (
    add_files,
    choose,
    click,
    download,
    file_row,
    says,
    set_cell,
    settled,
    type_in,
    unfold,
    upload,
    visit,
)
from tests.builders import random_tables, with_coverage, write_folder

TITLES = ["![x](http://127.0.0.1:9/x)", "<a href=x>", "=1+1", "$5 *or* $6", "</script><img src=http://127.0.0.1:9/y>"]


def cell(page, name, label):
    return file_row(page, name).get_by_role("combobox", name=label)


def test_an_upload_stays_text_survives_a_reload_and_leaves_as_a_report(page, url, tmp_path):
    titles = pd.DataFrame({"item_id": [f"i{n:03d}" for n in range(5)], "title": TITLES, TITLES[0]: TITLES})
    folder = write_folder(tmp_path / "in", with_coverage(range(5), [9, 1, 3, 5, 7], items=titles).tables)
    upload(page, url, *folder.iterdir())
    says(page, "has 25 users and 5 items")
    visit(page, "Overview")
    settled(page)
    page.goto(page.url + "&alpha=0.1")
    says(page, f"“{TITLES[0]}” is shown to 9 people, but its look-alike “{TITLES[1]}” to 1 person.")
    says(page, "there is no test data")
    visit(page, "Item map")
    expect(painted(page, "map")).to_contain_text(TITLES[1])
    visit(page, "Disparity")
    expect(painted(page, "heatmap_before")).to_contain_text(TITLES[3])
    assert page.locator(".fv-plot a[href=x]").count() == 0
    unfold(page)
    assert ",'=1+1," in download(page, "Download the pairs", tmp_path / "pairs.csv").read_text()
    visit(page, "Mitigate")
    report, saved = (
        download(page, "Download the report", tmp_path / "r.html"),
        download(page, "Save the analysis", tmp_path / "a.fairviz"),
    )

    upload(page, url, saved)
    says(page, "has 25 users")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("0.1 · 100% of pairs")
    page.goto(report.as_uri())
    expect(page.locator(".chart .main-svg").first).to_be_visible()
    assert set(TITLES) <= set(page.locator("td").all_inner_texts())
    assert page.locator("a[href=x], img").count() == 0


def test_files_of_one_name_are_told_apart_and_a_bad_one_can_be_removed(page, url, tmp_path):
    upload(page, url, *write_folder(tmp_path / "first", random_tables(0, 40, 20)).iterdir())
    says(page, "train.csv 80 rows")
    add_files(page, write_folder(tmp_path / "second", {"train": random_tables(1, 30, 20)["train"]}) / "train.csv")
    says(page, "may be data of its own")
    click(page, "Add to this data")
    says(page, "train (2).csv 60 rows")
    set_cell(page, "train (2).csv", "Role", "train")
    expect(cell(page, "train.csv", "Role")).to_have_value("not used")

    (tmp_path / "items.csv").write_text("")
    add_files(page, tmp_path / "items.csv")
    expect(file_row(page, "items.csv")).to_contain_text("items.csv is empty")
    says(page, "has 40 users and 20 items")
    file_row(page, "items.csv").get_by_role("button", name="delete").first.click()
    expect(file_row(page, "items.csv")).to_have_count(0)
    expect(cell(page, "train (2).csv", "Role")).to_have_value("train")


def zipped(path, seed):
    path.write_bytes(to_zip(random_tables(seed, 40, 20) | {"test": random_tables(0, 40, 20)["test"]}))
    return path


def test_a_second_zip_is_a_second_model_that_keeps_its_name_and_is_saved(page, url, tmp_path):
    upload(page, url, zipped(tmp_path / "live.zip", 0))
    says(page, "live has 40 users")
    add_files(page, zipped(tmp_path / "next.zip", 1), box="model")
    says(page, "“next” was added")
    type_in(page, "Your name for this model", "champion")
    says(page, "champion has 40 users")
    saved = download(page, "Save the analysis", tmp_path / "both.fairviz")
    assert list(fairviz.open_analysis(saved).models) == ["champion", "next"]
    visit(page, "Compare")
    says(page, "Against “champion”, “next” has")
    choose(page, "Baseline", "next")
    says(page, "Against “next”, “champion” has")
    choose(page, "Baseline", "champion")
    link = page.url

    visit(page, "Data")
    choose(page, "Data set", "next")
    says(page, "next has 40 users")
    set_cell(page, "train.csv", "Role", "not used")
    settled(page)
    page.goto(link + "&models=" + identity(fairviz.load(tmp_path / "next.zip")))
    # The edited model never stands in for the one that the link was about.
    says(page, "The link names a model that you do not have here")


def test_a_training_outlasts_a_reload_and_new_titles_and_a_damaged_file_blocks_nothing(page, url, tmp_path):
    (tmp_path / "bad.fairviz").write_bytes(b"PK")
    upload(page, url, tmp_path / "bad.fairviz")
    says(page, "The data that was open is unchanged")
    titles = pd.DataFrame({"item_id": [f"i{n:03d}" for n in range(20)], "title": [f"Thing {n}" for n in range(20)]})
    folder = write_folder(tmp_path / "log", {"train": random_tables(0, 60, 20)["test"], "items": titles})
    add_files(page, folder / "train.csv")
    says(page, "has 60 users")
    choose(page, "Model", "BPR")
    type_in(page, "Seed", 7)
    page.get_by_role("button", name="Train", exact=True).click()
    says(page, "Trained BPR")
    page.reload()
    expect(page.get_by_label("Seed", exact=True)).to_have_value("7")
    expect(page.get_by_role("combobox", name="Model")).to_have_value("BPR")
    add_files(page, folder / "items.csv")
    expect(file_row(page, "items.csv")).to_have_count(1)
    says(page, "Trained BPR")
