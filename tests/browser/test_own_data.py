import sys

import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import free_port, painted, running, serving
from fairviz.base.files import APP_ROOT
from tests.browser.steps import choose, click, download, says, settled, visit
from tests.builders import random_tables, with_coverage, write_folder

TITLES = ["![x](http://127.0.0.1:9/x)", "<a href=x>", "=1+1", "$5 *or* $6", "</script><img src=http://127.0.0.1:9/y>"]


def upload(page, url, *files):
    page.goto(url + "/data")
    page.locator("input[type=file]").set_input_files(files)


def test_an_upload_stays_text_survives_a_reload_and_leaves_as_a_report(page, url, tmp_path):
    titles = pd.DataFrame({"item_id": [f"i{n:03d}" for n in range(5)], "title": TITLES, TITLES[0]: TITLES})
    folder = write_folder(tmp_path / "in", with_coverage(range(5), [9, 1, 3, 5, 7], items=titles).tables)
    upload(page, url, *folder.iterdir())
    says(page, "upload has 25 users and 5 items")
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
    assert ",'=1+1," in download(page, "Download the pairs", tmp_path / "pairs.csv").read_text()
    visit(page, "Mitigate")
    report, saved = (
        download(page, "Download the report", tmp_path / "r.html"),
        download(page, "Save the analysis", tmp_path / "a.fairviz"),
    )

    upload(page, url, saved)
    says(page, "upload has 25 users")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("0.1 · 100% of pairs")
    page.goto(report.as_uri())
    expect(page.locator(".chart .main-svg").first).to_be_visible()
    assert set(TITLES) <= set(page.locator("td").all_inner_texts())
    assert page.locator("a[href=x], img").count() == 0


def test_ambiguity_asks_and_failure_keeps_the_data(page, url, tmp_path):
    tables = random_tables(0, 40, 20)
    folder = write_folder(tmp_path, tables | {"train": tables["train"].rename(columns={"user_id": "who"})})
    upload(page, url, *folder.iterdir())
    says(page, "train.csv: it has no user_id column")
    says(page, "movies has 671 users")
    choose(page, "Which column is it?", "who")
    says(page, "upload has 40 users and 20 items")
    (tmp_path / "items.csv").write_text("")
    page.locator("input[type=file]").set_input_files(tmp_path / "items.csv")
    says(page, "items.csv is empty")
    says(page, "upload has 40 users and 20 items")


def test_a_log_alone_can_be_trained_and_audited(page, url, tmp_path):
    upload(page, url, write_folder(tmp_path, {"train": random_tables(0)["train"]}) / "train.csv")
    says(page, "An audit needs item_embeddings")
    page.get_by_role("button", name="Train", exact=True).click()
    painted(page, "training_curve")
    click(page, "Audit this model")
    says(page, "Items shown")


def test_uploads_and_training_can_be_switched_off(page, url):
    with serving("--no-uploads") as closed:
        for address, offered in ((url, 1), (closed, 0)):
            page.goto(address + "/data")
            says(page, "Or open a sample")
            settled(page)
            expect(page.locator("input[type=file]")).to_have_count(offered)
            expect(page.get_by_text("Train a model on these interactions")).to_have_count(offered)
        says(page, "Uploads and training are switched off")
        page.goto("about:blank")


def test_each_doubt_is_asked_in_turn(page, url, tmp_path):
    files = {
        "item_embeddings.csv": b"item_id,e0,e1\n10,1,0\n11,1,.1\n12,0,1\n13,.1,1\n",
        "recs-00000-of-00002.csv": b"user_id,item_id,distance\n1,12,.5\n1,10,.1\n",
        "recs-00001-of-00002.csv": b"user_id,item_id,distance\n2,13,.5\n2,10,.1\n",
        "train.csv": "user_id,item_id,date,shop\n1,11,01/02/2024,Zoë\n1,13,02/01/2024,Zoë\n".encode("cp1252"),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    upload(page, url, *tmp_path.iterdir())
    choose(page, "Choose the encoding", "windows-1252")
    says(page, "not in the order of 'distance'")
    choose(page, "Which is it?", "'distance', lowest first")
    says(page, "2 files read as one table")
    page.get_by_text("Train a model on these interactions").click()
    settled(page)
    choose(page, "Split", "70/30 by time")
    expect(train := page.get_by_role("button", name="Train", exact=True)).to_be_disabled()
    choose(page, "Dates begin with", "the day")
    train.click()
    says(page, "1 to train, 1 to test")


def test_charts_are_drawn_under_a_path_prefix(page, url):
    port = free_port()
    flags = ["--server.port", str(port), "--server.headless", "true", "--server.baseUrlPath", "tools/fair"]
    with running([sys.executable, "-m", "streamlit", "run", "app.py", *flags], port, str(APP_ROOT)) as root:
        with page.expect_response("**/fairviz/plotly.js") as script:
            page.goto(f"{root}/tools/fair/map?data=tiny")
        assert script.value.url == f"{root}/tools/fair/fairviz/plotly.js"
        expect(painted(page, "map")).to_contain_text("Espresso")
        page.goto("about:blank")
