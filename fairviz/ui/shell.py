"""What runs around every page."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from fairviz.core.errors import InputError
from fairviz.ui import blocks, changes, downloads, link, session, sidebar, state
from fairviz.ui.components import ASSETS, set_address
from fairviz.ui.library import LIBRARY

# In the order of a visitor's questions. The file under pages/, its title, and its path in the URL.
PAGES = (
    # What is unequal?
    ("overview", "Overview", "overview"),
    ("item_map", "Item map", "map"),
    ("disparity", "Disparity", "disparity"),
    ("groups", "Groups", "groups"),
    # Why?
    ("merit", "Merit", "merit"),
    ("item", "Item", "item"),
    # How is it mended?
    ("mitigate", "Mitigate", "mitigate"),
    ("tradeoffs", "Trade-offs", "trade-offs"),
    # What then?
    ("simulate", "Simulate", "simulate"),
    ("compare", "Compare", "compare"),
    # For reference.
    ("measures", "Measures", "measures"),
    ("learn", "Learn", "learn"),
    ("data", "Data", "data"),
)
# A link that names one of these opens the folded part of the page that shows it.
FOLDED = {
    "disparity": ("search", "sort"),
    "mitigate": ("item", "user", "search", "sort"),
    "item": ("wanted_lists",),
    "groups": ("user_group_by",),
    "compare": ("against",),
    "measures": ("frontier", "vocd"),
}


def main() -> None:
    st.set_page_config("fairviz", "⚖️", layout="wide")
    pages = {name: st.Page(session.page_path(name), title=title, url_path=path) for name, title, path in PAGES}
    page = st.navigation(list(pages.values()), position="top")
    name = next(name for name, title, _ in PAGES if title == page.title)
    st.html(ASSETS / "page.css")
    try:
        _open_session(name)
        changes.deliver()
        session.dataset()
    except InputError as error:
        return _no_data(str(error), page.title)
    # It is kept until that page runs, since another run may cut the switch short.
    if (next_page := st.session_state.get("next_page", name)) != name:
        _forget_polls()
        st.switch_page(pages[next_page])
    st.session_state.pop("next_page", None)
    _write_address(page.title)
    if page.title == "Learn":
        st.sidebar.caption("The lessons have examples and controls of their own. All but 8 and 10 use synthetic data.")
    else:
        sidebar.show()
    if page.title != "Trade-offs":
        session.leave("sweep")
    if page.title not in ("Simulate", "Learn"):
        session.leave("simulate")
    if page.title != "Item map":
        st.session_state["lasso"] = []
    # One container whether or not there is a complaint, so that the charts below keep their place and zoom.
    with st.sidebar.container():
        blocks.notice(session.complaints(), "warning")
    try:
        page.run()
    except InputError as error:
        blocks.notice(str(error), "error")
        st.page_link(pages["data"], label="See what was read, or choose other data", icon=":material/database:")
    with st.sidebar:
        downloads.hand_over()


def _forget_polls() -> None:
    """A poll of the old page that arrives while the new one runs would be run after it, and leave the screen blank."""
    if context := get_script_run_ctx():
        context.fragment_storage.clear()


def _write_address(page: str) -> None:
    with st.sidebar:
        set_address(state.query_string(), page, f"{session.COOKIE}={session.visitor()}")


def _no_data(message: str, page: str) -> None:
    """No other data stands in, since its figures could be taken for those of the link."""

    def leave() -> None:
        session.use_data(LIBRARY.default)
        session.go_to("data")

    _write_address(page)
    blocks.notice(message, "error")
    st.button("Go to the Data page", on_click=leave, type="primary")


def _open_session(page: str) -> None:
    """The link is read once. It is kept until it has been, since a second run may cut the first one short."""
    query = dict(st.session_state.setdefault("link", st.query_params.to_dict()))
    if st.session_state.get("is_open"):
        return
    key = query.pop("data", None) or LIBRARY.default
    try:
        session.use_data(key)
    except InputError:
        state.adopt(query | {"data": key})
    else:
        if "more" not in query and any(each in query for each in FOLDED.get(page, ())):
            state.put("more", page)
        if "share" in query:
            state.put("alpha", None)
        if "beta" in query:
            state.put("lipschitz", None)
        if refused := state.adopt(query) + ["method"] * (state.get("method") not in (None, *session.offered())):
            session.complain(f"The link's value for {', '.join(refused)} is not valid, and was not used.")
        elif query.get("goal") not in (None, *link.goals(session.request().method, state.values())):
            session.complain(f"The link's goal, {state.get('goal')}, does not apply here, and was not used.")
    st.session_state["is_open"] = True
