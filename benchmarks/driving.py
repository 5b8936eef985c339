"""A real server and a real Chromium, for the browser tests and the dashboard benchmark."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from playwright.sync_api import Browser, Locator, Page, Playwright, sync_playwright


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command: Sequence[str], port: int, cwd: str | None = None) -> Iterator[str]:
    """The URL of the server that `command` starts on `port`."""
    # Streamlit prints a page's traceback on stdout, where it would mix with a benchmark's figures.
    with subprocess.Popen(command, stdout=sys.__stderr__, cwd=cwd) as server:
        try:
            deadline = time.monotonic() + 120
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start: {command}")
                time.sleep(0.05)
            yield f"http://localhost:{port}"
        finally:
            server.terminate()
            try:
                server.wait(20)
            finally:
                server.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(*arguments: str) -> Iterator[str]:
    port = free_port()
    with running(
        [sys.executable, "-m", "fairviz", "serve", *arguments, "--port", str(port), "--no-browser"], port
    ) as url:
        yield url


def chromium(playwright: Playwright) -> Browser:
    """FAIRVIZ_CHROMIUM, else one on the PATH, else Playwright's own."""
    found = [os.environ.get("FAIRVIZ_CHROMIUM"), *map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))]
    return playwright.chromium.launch(executable_path=next(filter(None, found), None), args=["--disable-quic"])


def painted(page: Page, key: str) -> Locator:
    """The chart with this key, once it has been drawn."""
    chart = page.locator(f".st-key-chart_{key} .fv-plot[data-paints]")
    chart.wait_for()
    return chart


def move(page: Page, symbol: str, key: str = "ArrowRight", times: int = 1) -> None:
    slider = page.locator(f'input[type=range][aria-label^="{symbol}"]')
    for _ in range(times):
        slider.press(key)


if __name__ == "__main__":
    # Exits 0 only if a browser starts, which tells `make test` whether to fetch one.
    with sync_playwright() as driver:
        chromium(driver).close()
