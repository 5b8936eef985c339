"""What runs around every page."""

import streamlit as st

from fairviz.base.errors import InputError
from fairviz.ui import blocks, session, sidebar, state
from fairviz.ui.components import ASSETS, set_address
from fairviz.ui.library import LIBRARY

# The file under pages/, its title, and its path in the URL.
PAGES = (
    ("overview", "Overview", "overview"),
    ("item_map", "Item map", "map"),
    ("disparity", "Disparity", "disparity"),
    ("mitigate", "Mitigate", "mitigate"),
    ("tradeoffs", "Trade-offs", "trade-offs"),
    ("measures", "Measures", "measures"),
    ("learn", "Learn", "learn"),
    ("data", "Data", "data"),
)


def main() -> None:
    st.set_page_config("fairviz", "⚖️", layout="wide")
    pages = {name: st.Page(session.page_path(name), title=title, url_path=path) for name, title, path in PAGES}
    page = st.navigation(list(pages.values()), position="top")
    st.html(ASSETS / "page.css")
    _open_session()
    if next_page := st.session_state.pop("next_page", None):
        st.switch_page(pages[next_page])
    with st.sidebar:
        set_address(state.query_string(), page.title)
    if page.title == "Learn":
        st.sidebar.caption("The lessons have examples and controls of their own. All but the last use synthetic data.")
    else:
        sidebar.show()
    if page.title != "Trade-offs":
        session.leave("sweep")
    # One container whether or not there is a complaint, so that the charts below keep their place and zoom.
    with st.sidebar.container():
        blocks.notice(st.session_state.pop("complaint", []), "warning")
    try:
        page.run()
    except InputError as error:
        blocks.notice(str(error), "error")
        st.page_link(pages["data"], label="See what was read, or choose other data", icon=":material/database:")


def _open_session() -> None:
    is_new = "settings" not in st.session_state
    query = st.query_params.to_dict() if is_new else {}
    if is_new and not query:
        state.put("method", state.FIRST_METHOD)
    key = query.pop("data", None) or session.data_key()
    try:
        LIBRARY.open(key)
    except InputError as error:
        st.session_state["complaint"], key, is_new = str(error), LIBRARY.default, True
    if is_new:
        session.use_data(key)
        if "share" in query:
            state.put("alpha", None)
        if "beta" in query:
            state.put("lipschitz", None)
        if refused := state.adopt(query) + ["method"] * (state.get("method") not in session.offered()):
            st.session_state["complaint"] = f"The link's value for {', '.join(refused)} is not valid, and was not used."
