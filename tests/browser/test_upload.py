"""The table of uploaded files."""

import shlex

import pandas as pd
from playwright.sync_api import expect

import fairviz
from tests.browser.steps import (
    add_files,
    choose,
    click,
    download,
    figure,
    file_row,
    says,
    set_cell,
    settled,
    upload,
    visit,
)
from tests.builders import random_tables, write_folder


def cell(page, name, label):
    return file_row(page, name).get_by_role("combobox", name=label)


def test_any_file_can_be_assigned_and_any_answer_changed(page, url, run, tmp_path, monkeypatch):
    tables = random_tables(0, 40, 20)
    folder = write_folder(tmp_path / "DATA", {role: tables[role] for role in ("item_embeddings", "user_embeddings")})
    log = tables["train"].set_axis(["Shopper", "Bought"], axis=1).assign(Till="t1")
    log.to_excel(folder / (name := "Purchases Q3.xlsx"), index=False)
    upload(page, url, *folder.iterdir())
    says(page, "upload has 40 users and 20 items")
    expect(cell(page, name, "Role")).to_have_value("not used")
    expect(cell(page, "item_embeddings.csv", "item_id")).to_have_value("item_id")

    set_cell(page, name, "Role", "train")
    says(page, "it has no user_id column")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("--column")
    set_cell(page, name, "user_id", "Till")
    set_cell(page, name, "item_id", "Bought")
    settled(page)
    address = page.url
    set_cell(page, name, "user_id", "Shopper")
    expect(page).not_to_have_url(address)
    page.reload()
    expect(cell(page, name, "user_id")).to_have_value("Shopper")

    titles = {"item_id": [f"i{n:03d}" for n in range(20)], "Bezeichnung": [f"Ware {n}" for n in range(20)]}
    pd.DataFrame(titles).to_csv(folder / "items.csv", index=False)
    add_files(page, folder / "items.csv")
    says(page, "No column is taken as the title")
    set_cell(page, "items.csv", "title", "Bezeichnung")
    visit(page, "Overview")
    says(page, "“Ware ")
    expected = fairviz.audit(fairviz.load(**tables)).violating_pairs
    expect(figure(page, "Violating pairs")).to_have_text(str(expected))

    visit(page, "Data")
    page.goto(download(page, "Download the report", tmp_path / "report.html").as_uri())
    expect(page.locator("body")).to_contain_text("DATA stands for a folder")
    monkeypatch.chdir(tmp_path)
    repeated = run(*shlex.split(page.locator("pre").inner_text())[1:], "--json")
    assert repeated["violating_pairs"] == expected
    assert repeated["most_due"][0]["title"].startswith("Ware ")


def test_files_of_one_name_are_told_apart_and_a_bad_one_can_be_removed(page, url, tmp_path):
    upload(page, url, *write_folder(tmp_path / "first", random_tables(0, 40, 20)).iterdir())
    says(page, "train.csv 80 rows")
    add_files(page, write_folder(tmp_path / "second", {"train": random_tables(1, 30, 20)["train"]}) / "train.csv")
    says(page, "train (2).csv 60 rows")
    set_cell(page, "train (2).csv", "Role", "train")
    expect(cell(page, "train.csv", "Role")).to_have_value("not used")

    (tmp_path / "items.csv").write_text("")
    add_files(page, tmp_path / "items.csv")
    expect(file_row(page, "items.csv")).to_contain_text("items.csv is empty")
    says(page, "upload has 40 users and 20 items")
    file_row(page, "items.csv").get_by_role("button", name="delete").first.click()
    expect(file_row(page, "items.csv")).to_have_count(0)
    expect(cell(page, "train (2).csv", "Role")).to_have_value("train")
    click(page, "Remove all")
    says(page, "Bring your own")


def test_each_doubt_is_marked_in_its_row(page, url, tmp_path):
    files = {
        "item_embeddings.csv": b"item_id,e0,e1\n10,1,0\n11,1,.1\n12,0,1\n13,.1,1\n",
        "recs-00000-of-00002.csv": b"user_id,item_id,distance\n1,12,.5\n1,10,.1\n",
        "recs-00001-of-00002.csv": b"user_id,item_id,distance\n2,13,.5\n2,10,.1\n",
        "train.csv": "user_id,item_id,date,shop\n1,11,01/02/2024,Zoë\n1,13,02/01/2024,Zoë\n".encode("cp1252"),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    upload(page, url, *tmp_path.iterdir())
    expect(file_row(page, "train.csv")).to_contain_text("the text is not utf-8")
    says(page, "movies has 671 users")
    set_cell(page, "train.csv", "Encoding", "windows-1252")
    expect(file_row(page, "recs*.csv")).to_contain_text("not in the order of 'distance'")
    set_cell(page, "recs*.csv", "score", "'distance', lowest first")
    says(page, "2 files read as one table")
    page.get_by_text("Train a model on these interactions").click()
    settled(page)
    choose(page, "Split", "70/30 by time")
    expect(train := page.get_by_role("button", name="Train", exact=True)).to_be_disabled()
    choose(page, "Dates begin with", "the day")
    train.click()
    says(page, "1 to train, 1 to test")
