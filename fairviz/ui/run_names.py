"""Names for the runs on a chart. A click says which run it was on, whatever has been drawn since."""

import secrets
from collections.abc import Callable, Sequence

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.fairness.changes.change import Change
from fairviz.ui import session

# Several charts' worth, since the browser may be a few drawings behind.
NAMES_KEPT = 250


def _named() -> dict[Change, str]:
    data, names = st.session_state.get("run_names", (None, {}))
    if data != session.data_key():
        names = {}
        st.session_state["run_names"] = session.data_key(), names
    return names


def of(runs: Sequence[Change]) -> list[str]:
    names = _named()
    for run in runs:
        names[run] = names.pop(run, "") or secrets.token_hex(4)
    for run in list(names)[: -max(NAMES_KEPT, len(runs))]:
        del names[run]
    return [names[run] for run in runs]


def opening(act: Callable[[Change], None]) -> Callable[[str], None]:
    def open_run(name: str) -> None:
        found = [run for run, each in _named().items() if each == name]
        if not found:
            raise InputError("The run that you clicked belongs to data that is no longer open.")
        act(found[0])

    return open_run
