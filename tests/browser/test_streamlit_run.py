import os
import sys

from playwright.sync_api import expect

from benchmarks.driving import free_port, painted, running
from fairviz.core.files import APP_ROOT
from tests.browser.steps import download, visit
from tests.builders import install_documented_method


def test_a_cold_server_under_a_path_prefix_has_deep_links_downloads_and_installed_methods(page, tmp_path, monkeypatch):
    """All in one, since a server takes long to start."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([install_documented_method(tmp_path), *sys.path]))
    port = free_port()
    flags = ["--server.port", str(port), "--server.headless", "true", "--server.baseUrlPath", "tools/fair"]
    with running([sys.executable, "-m", "streamlit", "run", "app.py", *flags], port, str(APP_ROOT)) as root:
        with page.expect_response("**/fairviz/plotly.js") as script:
            page.goto(f"{root}/tools/fair/map?data=tiny&method=spotlight&more=disparity")
        assert script.value.url == f"{root}/tools/fair/fairviz/plotly.js"
        expect(painted(page, "map")).to_contain_text("Espresso")
        expect(page.get_by_test_id("stSidebar")).to_contain_text("6 users")
        visit(page, "Disparity")
        painted(page, "heatmap_before")
        assert "Espresso" in download(page, "Download the pairs", tmp_path / "pairs.csv").read_text()
        visit(page, "Mitigate")
        expect(painted(page, "runs")).to_contain_text("Spotlight")
        page.goto("about:blank")
