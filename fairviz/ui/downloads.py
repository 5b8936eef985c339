"""Downloads that hold what is on screen.

Streamlit's own button serves what an earlier run offered, and fails if a run replaces it during the click. Here a click
hands the browser a link that works once. If something was typed just before it, the link waits for the page that shows
the result.
"""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response

from fairviz.ui import changes, controls
from fairviz.ui.components import start_download

OFFERS_KEPT = 64
Maker = Callable[[], str | bytes]
_offers: OrderedDict[str, tuple[str, Maker]] = OrderedDict()
_lock = threading.Lock()


def button(label: str, make: Maker, name: str, icon: str = "download", **more: Any) -> None:
    """`make` runs only after a click, and cannot see the session. `name` is never a user's text."""
    drawn_at = changes.n_changes()

    def clicked() -> None:
        if changes.n_changes() == drawn_at:
            _offer(name, make)
        else:
            st.session_state["awaited_download"] = label, changes.n_changes()

    if st.session_state.get("awaited_download") == (label, drawn_at):
        _offer(name, make)
        forget_awaited()
    controls.button(label, clicked, icon=f":material/{icon}:", **more)


def waiting_button(label: str, icon: str = "download", **more: Any) -> None:
    """It stands in for a button whose file is being made. Streamlit would drop a click on one that had just gone."""

    def clicked() -> None:
        st.session_state["awaited_download"] = label, changes.n_changes()

    controls.button(label, clicked, icon=f":material/{icon}:", help="It starts when the run has finished.", **more)


def forget_awaited() -> None:
    st.session_state.pop("awaited_download", None)


def _offer(name: str, make: Maker) -> None:
    token = secrets.token_urlsafe(16)
    with _lock:
        _offers[token] = name, make
        if len(_offers) > OFFERS_KEPT:
            _offers.popitem(last=False)
    st.session_state["download"] = token


def hand_over() -> None:
    """On every run, since the browser may never paint the one that saw the click."""
    start_download(st.session_state.get("download"))


def serve(request: Request) -> Response:
    with _lock:
        offer = _offers.pop(request.path_params["token"], None)
    if offer is None:
        return Response("This download has expired. Click its button again.", 404)
    headers = {"Content-Disposition": f'attachment; filename="{offer[0]}"', "Cache-Control": "no-store"}
    return Response(offer[1](), media_type="application/octet-stream", headers=headers)
