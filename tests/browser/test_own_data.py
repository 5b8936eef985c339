import sys

import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import free_port, painted, running, serving
from fairviz.core.files import APP_ROOT
from tests.browser.steps import download, says, settled, upload, visit
from tests.builders import with_coverage, write_folder

TITLES = ["![x](http://127.0.0.1:9/x)", "<a href=x>", "=1+1", "$5 *or* $6", "</script><img src=http://127.0.0.1:9/y>"]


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


def test_charts_and_downloads_work_under_a_path_prefix(page, url, tmp_path):
    port = free_port()
    flags = ["--server.port", str(port), "--server.headless", "true", "--server.baseUrlPath", "tools/fair"]
    with running([sys.executable, "-m", "streamlit", "run", "app.py", *flags], port, str(APP_ROOT)) as root:
        with page.expect_response("**/fairviz/plotly.js") as script:
            page.goto(f"{root}/tools/fair/map?data=tiny")
        assert script.value.url == f"{root}/tools/fair/fairviz/plotly.js"
        expect(painted(page, "map")).to_contain_text("Espresso")
        visit(page, "Disparity")
        assert "Espresso" in download(page, "Download the pairs", tmp_path / "pairs.csv").read_text()
        page.goto("about:blank")
