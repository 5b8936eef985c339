"""Work is not lost: runs, trainings and slider moves."""

import re
import sys
import zipfile

from playwright.sync_api import expect

import fairviz
from benchmarks.driving import free_port, move, painted, running
from tests.browser.steps import add_files, choose, click, download, figure, plots, says, series, settled, upload, visit
from tests.builders import random_tables, write_folder

# A busy machine may pause a run after it has taken the widgets' values, and before it acts on them.
PAUSING_SERVER = """
import sys, time
from streamlit.runtime.state import SessionState
from fairviz.cli.main import main

take = SessionState.set_widgets_from_proto
SessionState.set_widgets_from_proto = lambda *arguments: (take(*arguments), time.sleep(0.6))
main(sys.argv[1:])
"""
ASK_TWICE = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) {
        send.call(this, message);
        setTimeout(() => send.call(this, message), 300);
    };
}"""


def test_a_drag_keeps_only_the_run_where_it_rests(page, url):
    page.goto(url + "/mitigate?data=tiny")
    plots(page, "runs", "Flow", 1)
    click(page, "GS")
    plots(page, "runs", "GS", 1)
    box = page.locator('input[type=range][aria-label^="β"]').bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in (0.5, 0.6, 0.7):
        address = page.url
        page.mouse.move(box["x"] + share * box["width"], middle)
        expect(page).not_to_have_url(address)
        says(page, "Download the new lists")
        settled(page)
    page.mouse.up()
    settled(page)
    says(page, "Download the new lists")
    click(page, "Flow")
    plots(page, "runs", "Flow", 1)
    others = {f"{method}at other α, β or k": 1 for method in ("Flow ", "GS ", "")}
    assert series(page, "runs") == {"as it is": 1, "this run": 1, "Flow": 1, "GS": 1} | others


def test_runs_come_back_for_their_visitor_and_for_no_one_with_the_link(page, browser, url):
    page.goto(url + "/mitigate?data=tiny&method=gs")
    plots(page, "runs", "GS", 1)
    click(page, "MC")
    plots(page, "runs", "MC", 1)
    choose(page, "Data set", "shop")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("synthetic shop")
    choose(page, "Data set", "tiny")
    plots(page, "runs", "GS", 1)
    page.reload()
    plots(page, "runs", "GS", 1)
    with browser.new_context() as other:
        (guest := other.new_page()).goto(page.url)
        plots(guest, "runs", "MC", 1)
        assert "GS" not in series(guest, "runs")


def test_a_training_outlasts_a_reload_and_its_vectors_can_be_downloaded_and_added_to(page, url, tmp_path):
    upload(page, url, write_folder(tmp_path / "in", {"train": random_tables(0)["train"]}) / "train.csv")
    says(page, "An audit needs item_embeddings")
    page.get_by_role("button", name="Train", exact=True).click()
    painted(page, "training_curve")
    page.reload()
    vectors = download(page, "Download the trained vectors", tmp_path / "vectors.zip")
    assert {"item_embeddings.csv", "user_embeddings.csv"} <= set(zipfile.ZipFile(vectors).namelist())
    click(page, "Audit this model")
    expect(figure(page, "Violating pairs")).to_have_text(str(fairviz.audit(vectors).violating_pairs))
    visit(page, "Data")
    (tmp_path / "items.csv").write_text("item_id,title\n" + "".join(f"i{n:03d},Title {n}\n" for n in range(24)))
    add_files(page, tmp_path / "items.csv")
    says(page, "items.csv 24 rows")
    says(page, "It is ready to audit")


def test_a_change_counts_even_if_the_next_request_cuts_its_run_short(page, url):
    port = free_port()
    with running([sys.executable, "-c", PAUSING_SERVER, "serve", "--port", str(port), "--no-browser"], port) as paused:
        page.goto(paused + "/learn?lesson=4")
        expect(figure(page, "Bias")).to_have_text("100.0%")
        settled(page)
        page.evaluate(ASK_TWICE)
        move(page, "Slots", "End")
        expect(figure(page, "Items hidden")).to_have_text("2")
        click(page, "Blind spots")
        says(page, "What can each measure not see?")
        page.goto("about:blank")


def test_a_reopened_analysis_reports_its_runs(page, url, tiny, tmp_path):
    runs = [fairviz.mitigate(tiny, "gs"), fairviz.mitigate(tiny, "mc", beta=0.3)]
    fairviz.save_analysis(fairviz.mitigate(tiny, lam=4), tmp_path / "café.fairviz", runs=runs)
    upload(page, url, tmp_path / "café.fairviz")
    says(page, "tiny has 6 users")
    page.goto(download(page, "Download the report", tmp_path / "report.html").as_uri())
    expect(page.locator("#runs td:first-child")).to_have_text(["Flow, λ = 4", "GS", re.compile("MC.* at .*β = 0.3")])
    expect(page.locator("pre")).to_contain_text("fairviz mitigate 'café.fairviz'")
    expect(summary := page.locator("#summary")).to_contain_text(
        re.compile("found.*hurt.*gains.*costs.*uncertain", re.S)
    )
    expect(summary).not_to_contain_text(re.compile("[αβλ]"))
