import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import painted, serving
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
