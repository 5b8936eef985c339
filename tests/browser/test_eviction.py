"""An upload that the server drops is freed, whichever tabs have shown it."""

import sys
import time

from benchmarks.driving import free_port, running
from fairviz.io.writing import to_zip
from tests.browser.steps import says, settled, upload, visit
from tests.builders import random_tables

SERVER = """
import pathlib, sys, weakref
from fairviz.cli.main import main
from fairviz.ui import library

folder, port = sys.argv[1:]

def add(self, workspace, owner, add=library.Library.add):
    weakref.finalize(workspace.dataset, pathlib.Path(folder, workspace.dataset.name).touch)
    return add(self, workspace, owner)

library.UPLOADS_KEPT = 1
library.Library.add = add
main(["serve", "tiny", "--port", port, "--no-browser"])
"""


def test_a_dropped_upload_does_not_live_on_in_a_session(page, tmp_path):
    port = free_port()
    with running([sys.executable, "-c", SERVER, str(tmp_path), str(port)], port) as url:
        for name in ("first", "second"):
            path = tmp_path / f"{name}.zip"
            path.write_bytes(to_zip(random_tables(0, 80, 30)))
            upload(page, url, path)
            says(page, f"{name} has 80 users")
            visit(page, "Overview")
            says(page, "Bias")
            settled(page)
        # Streamlit itself keeps a closed tab's session for two minutes.
        deadline = time.monotonic() + 40
        while not (tmp_path / "first").exists() and time.monotonic() < deadline:
            time.sleep(0.2)
        assert (tmp_path / "first").exists()
        assert not (tmp_path / "second").exists()
