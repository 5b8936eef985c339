"""Starting and stopping the server."""

import asyncio
import gc
import subprocess
import sys
import threading
import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import streamlit as st
from plotly.offline import get_plotlyjs
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fairviz.core.compute.device import available_devices
from fairviz.core.files import APP_ROOT
from fairviz.core.footprint import give_back_memory
from fairviz.ui import downloads, internals
from fairviz.ui.jobs import JOBS
from fairviz.ui.library import LIBRARY
from fairviz.ui.session import Tab, has_lost_its_data
from fairviz.ui.shell import main
from fairviz.ui.work import SHELF
from fairviz.workspace.side_process import SIDE_PROCESS
from fairviz.workspace.workspace import Workspace

# The first page gets both cores before anything is compiled for the later ones.
WARM_UP_AFTER_SECONDS = 8
RELOAD_SECONDS = 3


def _plotly_js(request: Request) -> Response:
    return Response(get_plotlyjs(), media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})


def _load_libraries() -> None:
    for name in ("scipy.optimize", "implicit.cpu.als"):
        import_module(name)
    available_devices()
    # Libraries' objects live for good, so the collector need not walk them again.
    gc.freeze()


async def _keep_house() -> None:
    await asyncio.sleep(WARM_UP_AFTER_SECONDS)
    command = [sys.executable, "-P", "-m", "fairviz.ui.warmup"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as warm_up:
        threading.Thread(target=SIDE_PROCESS.attach, args=(warm_up,), daemon=True).start()
        try:
            while True:
                await asyncio.sleep(30)
                warm_up.poll()
                await asyncio.to_thread(LIBRARY.tidy)
                SHELF.trim()
        finally:
            warm_up.kill()


async def _free_dropped_uploads() -> None:
    while True:
        await asyncio.sleep(RELOAD_SECONDS)
        if internals.empty_sessions(has_lost_its_data):
            await asyncio.to_thread(give_back_memory)


async def _stop_work_for_closed_tabs() -> None:
    """It would hold up everyone in its queue. A tab must be gone twice running, so that a reload loses nothing."""
    was_gone = set[tuple[str, Tab]]()
    while True:
        await asyncio.sleep(RELOAD_SECONDS)
        tabs = [(lane, tab) for lane, tab in JOBS.followed() if isinstance(tab, Tab)]
        gone = {(lane, tab) for lane, tab in tabs if not internals.is_open(tab.session_id)}
        for lane, tab in gone & was_gone:
            JOBS.leave(lane, tab)
        was_gone = gone


def _limit_hosts() -> None:
    """A server on one address answers only to its own names, so that no web page can pose as it by DNS rebinding."""
    address = st.get_option("server.address")
    # Visitors reach a server that listens everywhere under names that it cannot know.
    if address not in (None, "", "0.0.0.0", "::") and not st.get_option("server.allowedHosts"):
        own = ["localhost", "127.0.0.1", address, st.get_option("browser.serverAddress")]
        # Community Cloud's proxy comes from the same machine, and no stranger controls its DNS.
        internals.set_server_option("server.allowedHosts", [*own, "*.streamlit.app"])


def _say_address() -> None:
    """Streamlit's own welcome is switched off, with the advertisement that comes with it."""
    address = st.get_option("server.address")
    host = "localhost" if address in (None, "", "0.0.0.0", "::") else address
    print(f"fairviz is at http://{host}:{st.get_option('server.port')}", flush=True)


@asynccontextmanager
async def _lifespan(app: st.App) -> AsyncIterator[None]:
    _limit_hosts()
    _say_address()
    threading.Thread(target=_load_libraries, daemon=True).start()
    chores = _keep_house, _free_dropped_uploads, _stop_work_for_closed_tabs
    housekeeping = [asyncio.create_task(chore()) for chore in chores]
    yield
    for task in housekeeping:
        task.cancel()
    JOBS.shut_down()


def app_arguments() -> dict[str, Any]:
    internals.ask_no_outside_host()
    routes = {"plotly.js": _plotly_js, "download/{token}": downloads.serve}
    return {
        "routes": [Route("/{prefix:path}fairviz/" + path, each) for path, each in routes.items()],
        "lifespan": _lifespan,
    }


def _dotted(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tables.items():
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def launch(workspace: Workspace, *, host: str, port: int | None, browser: bool, uploads: bool) -> None:
    LIBRARY.serve(workspace)
    LIBRARY.accepts_uploads = uploads
    options = dict(_dotted(tomllib.loads((APP_ROOT / ".streamlit" / "config.toml").read_text("utf-8"))))
    options |= {"server.address": host, "server.headless": not browser} | ({"server.port": port} if port else {})
    st.App(main, **app_arguments()).run(config=options)
