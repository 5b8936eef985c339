import os
import re
import sys

from playwright.sync_api import expect

import fairviz
from benchmarks.driving import painted, serving
from tests.browser.steps import click, download, figure, says, type_in, upload
from tests.builders import install_documented_method


def test_an_installed_method_has_a_widget_a_link_and_a_mark_and_its_file_opens_without_it(
    page, url, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([install_documented_method(tmp_path), *sys.path]))
    with serving() as extended:
        page.goto(extended + "/mitigate?data=tiny&method=spotlight&fans=2")
        says(page, "takes the last slot of its keenest users")
        # A run that is left before it ends makes no point on the plot.
        says(page, "Download the new lists")
        click(page, "More")
        expect(page.get_by_label("Fans", exact=True)).to_have_value("2")
        type_in(page, "Fans", 3)
        expect(page).to_have_url(re.compile("method=spotlight.*fans=3"))
        page.keyboard.press("Escape")
        page.wait_for_function("document.querySelector('.st-key-chart_runs .fv-plot').data?.[1]?.x.length == 2")
        assert painted(page, "runs").evaluate("plot => plot.data[1].name") == "Spotlight"
        loss = figure(page, "Score loss").inner_text()
        saved = download(page, "Save the analysis", tmp_path / "a.fairviz")
        page.goto("about:blank")
    assert fairviz.open_analysis(saved).runs[0].maker.changed_options() == {"fans": 3}
    upload(page, url, saved)
    says(page, "tiny has 6 users")
    page.get_by_role("link", name="Mitigate", exact=True).click()
    says(page, "which is not installed here")
    expect(figure(page, "Score loss")).to_have_text(loss)
