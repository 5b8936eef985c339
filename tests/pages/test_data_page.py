"""Uploads, the table of files, training and the report."""

import re
import shlex
import zipfile
from unittest.mock import patch

import pandas as pd
import pytest

import fairviz
from tests.builders import random_tables, write_folder
from tests.pages.dashboard import Page, inside, text_of, upload


@pytest.mark.slow
def test_any_file_can_be_assigned_and_any_answer_changed(run, tmp_path, monkeypatch):
    tables = random_tables(0, 40, 20)
    folder = write_folder(tmp_path / "DATA", {role: tables[role] for role in ("item_embeddings", "user_embeddings")})
    log = tables["train"].set_axis(["Shopper", "Bought"], axis=1).assign(Till="t1")
    log.to_excel(folder / (name := "Purchases Q3.xlsx"), index=False)
    page = upload(*folder.iterdir())
    assert re.match(r"upload has 40 users and 20 items. It can be audited, but without 'Purchases", page.finding)
    assert page.file_row(name).value("Role") == "not used"
    assert page.file_row("item_embeddings.csv").value("item_id") == "item_id"

    page.file_row(name).choose("Role", "train")
    assert "it has no user_id column" in page.text
    assert "--column" not in page.text
    page.file_row(name).choose("user_id", "Till")
    page.file_row(name).choose("item_id", "Bought")
    link = page.link
    page.file_row(name).choose("user_id", "Shopper")
    assert page.link != link
    page.reload()
    assert page.file_row(name).value("user_id") == "Shopper"

    titles = {"item_id": [f"i{n:03d}" for n in range(20)], "Bezeichnung": [f"Ware {n}" for n in range(20)]}
    pd.DataFrame(titles).to_csv(folder / "items.csv", index=False)
    page.add_files(folder / "items.csv")
    assert "No column is taken as the title" in page.text
    page.file_row("items.csv").choose("title", "Bezeichnung")
    page.visit("Overview")
    assert "“Ware " in page.finding
    expected = fairviz.audit(fairviz.load(**tables)).violating_pairs
    assert page.figures["Violating pairs"] == str(expected)

    page.visit("Data")
    report = page.download("Download the report").decode()
    assert "DATA stands for a folder" in text_of(report)
    monkeypatch.chdir(tmp_path)
    repeated = run(*shlex.split(command_in(report))[1:], "--json")
    assert repeated["violating_pairs"] == expected
    assert repeated["most_due"][0]["title"].startswith("Ware ")


def command_in(report):
    [command] = inside(report, "pre")
    return text_of(command)


@pytest.mark.slow
def test_each_doubt_is_marked_in_its_row(tmp_path):
    files = {
        "item_embeddings.csv": b"item_id,e0,e1\n10,1,0\n11,1,.1\n12,0,1\n13,.1,1\n",
        "recs-00000-of-00002.csv": b"user_id,item_id,distance\n1,12,.5\n1,10,.1\n",
        "recs-00001-of-00002.csv": b"user_id,item_id,distance\n2,13,.5\n2,10,.1\n",
        "train.csv": "user_id,item_id,date,shop\n1,11,01/02/2024,Zoë\n1,13,02/01/2024,Zoë\n".encode("cp1252"),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    page = upload(*tmp_path.iterdir())
    assert "the text is not utf-8" in page.file_row("train.csv").text
    assert "movies has 671 users" in page.finding
    page.file_row("train.csv").choose("Encoding", "windows-1252")
    assert "not in the order of 'distance'" in page.file_row("recs*.csv").text
    page.file_row("recs*.csv").choose("score", "'distance', lowest first")
    assert "2 files read as one table" in page.text
    page.choose("Split", "70/30 by time")
    assert page.is_disabled("Train")
    page.choose("Dates begin with", "the day")
    page.click("Train")
    assert "1 to train, 1 to test" in page.text


@pytest.mark.slow
def test_a_training_outlasts_a_reload_and_its_vectors_can_be_downloaded_and_added_to(tmp_path):
    page = upload(write_folder(tmp_path / "in", {"train": random_tables(0)["train"]}) / "train.csv")
    assert "An audit needs item_embeddings" in page.finding
    page.click("Train", wait=False)
    assert "training_curve" in page.charts
    page.reload()
    vectors = page.download("Download the trained vectors", tmp_path / "vectors.zip")
    assert {"item_embeddings.csv", "user_embeddings.csv"} <= set(zipfile.ZipFile(vectors).namelist())
    page.click("Audit this model")
    assert page.figures["Violating pairs"] == str(fairviz.audit(vectors).violating_pairs)
    page.visit("Data")
    (tmp_path / "items.csv").write_text("item_id,title\n" + "".join(f"i{n:03d},Title {n}\n" for n in range(24)))
    page.add_files(tmp_path / "items.csv")
    assert "items.csv 24 rows" in page.text
    assert "It is ready to audit" in page.finding


@pytest.mark.slow
def test_pgpr_is_trained_here_and_a_list_shows_its_paths(tmp_path):
    train = random_tables(0)["train"]
    ids = sorted(set(train["item_id"]))
    items = pd.DataFrame({"item_id": ids, "title": [f"<b>Soap</b> {n}" for n in range(len(ids))]})
    brands = [f"brand:Maker {n % 3}" for n in range(len(ids))]
    graph = pd.DataFrame({"head": ids, "relation": "produced_by", "tail": brands})
    page = upload(*write_folder(tmp_path / "in", {"train": train, "items": items, "knowledge_graph": graph}).iterdir())
    page.choose("Model", "PGPR")
    page.click("Train")
    assert "of the list slots have no path" in page.text
    assert "training_curve" in page.charts
    page.click("Audit this model")
    assert "Violating pairs" in page.figures
    page.visit("Mitigate")
    page.click("Users")
    assert "You bought “<b>Soap</b>" in page.text


def test_a_reopened_analysis_reports_its_runs(tiny, tmp_path):
    runs = [fairviz.mitigate(tiny, "gs"), fairviz.mitigate(tiny, "mc", beta=0.3)]
    fairviz.save_analysis(fairviz.mitigate(tiny, "flow", lam=4), tmp_path / "café.fairviz", runs=runs)
    page = upload(tmp_path / "café.fairviz")
    assert re.match(r"tiny has 6 users", page.finding)
    report = page.download("Download the report").decode()
    [table], [summary] = inside(report, "table", 'id="runs"'), inside(report, "section", 'id="summary"')
    flow, gs, mc = (text_of(cells[0]) for row in inside(table, "tr") if (cells := inside(row, "td")))
    assert (flow, gs) == ("Flow, λ = 4", "GS")
    assert re.search("MC.* at .*β = 0.3", mc)
    assert "fairviz mitigate 'café.fairviz'" in command_in(report)
    assert re.search("found.*hurt.*gains.*costs.*uncertain", text_of(summary))
    assert not re.search("[αβλ]", text_of(summary))


def test_uploads_and_training_can_be_switched_off(run):
    # The command prepares this process as it would a server's, and no port is opened.
    with patch("streamlit.App"):
        try:
            run("serve", "--no-uploads", "--no-browser")
            closed = Page("/data")
        finally:
            run("serve", "--no-browser")
    for page, is_offered in ((Page("/data"), True), (closed, False)):
        assert "Or open a sample" in page.text
        assert ("Files, a zip or a saved analysis" in page.text) == is_offered
        assert ("Train a model on these interactions" in page.text) == is_offered
    assert "Uploads and training are switched off on this server." in closed.notices()
