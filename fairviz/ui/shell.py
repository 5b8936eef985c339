"""What runs around every page."""

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.ui import blocks, changes, controls, downloads, internals, link, session, sidebar, state
from fairviz.ui.components import ASSETS, set_address
from fairviz.ui.library import LIBRARY

# Under each of a visitor's questions: the file in pages/, its title, and its path in the URL.
MENU = {
    "What is unequal?": (
        ("overview", "Overview", "overview"),
        ("item_map", "Item map", "map"),
        ("disparity", "Disparity", "disparity"),
        ("groups", "Groups", "groups"),
        ("measures", "Measures", "measures"),
    ),
    "Why?": (("merit", "Merit", "merit"), ("item", "Item", "item")),
    "How to fix it?": (("mitigate", "Mitigate", "mitigate"), ("tradeoffs", "Trade-offs", "trade-offs")),
    "What then?": (("simulate", "Simulate", "simulate"), ("compare", "Compare", "compare")),
    # These stand in the bar by themselves.
    "": (("learn", "Learn", "learn"), ("data", "Data", "data")),
}
PAGES = [page for pages in MENU.values() for page in pages]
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
    pages = {
        name: st.Page(session.page_path(name), title=title, url_path=path, default=name == "overview")
        for name, title, path in PAGES
    }
    menu = {question: [pages[name] for name, _, _ in entries] for question, entries in MENU.items()}
    page = st.navigation(menu, position="top")
    name = next(name for name, title, _ in PAGES if title == page.title)
    st.html(ASSETS / "page.css")
    changes.enter("")
    try:
        _open_session(name)
        changes.deliver(session.complain)
        session.dataset()
    except InputError as error:
        return _no_data(str(error), page.title)
    # It is kept until that page runs, since another run may cut the switch short.
    next_page = st.session_state.get("next_page", name)
    if next_page != name:
        internals.forget_polls()
        st.switch_page(pages[next_page])
    st.session_state.pop("next_page", None)
    _turn_to(name)
    _write_address(page.title)
    if page.title == "Learn":
        st.sidebar.caption("The lessons have examples and controls of their own. All but 8 and 10 use synthetic data.")
    else:
        sidebar.show()
    # One container whether or not there is a complaint, so that the charts below keep their place and zoom.
    with st.sidebar.container():
        blocks.notice(session.complaints(), "warning")
    changes.enter(name)
    try:
        page.run()
    except InputError as error:
        blocks.notice(str(error), "error")
        st.page_link(pages["data"], label="See what was read, or choose other data", icon=":material/database:")
    with st.sidebar:
        downloads.hand_over()


def _turn_to(page: str) -> None:
    """What belongs to one page ends when it is left."""
    if page != st.session_state.get("open_page"):
        downloads.forget_awaited()
        st.session_state["lasso"] = []
        st.session_state["open_page"] = page
    if page != "tradeoffs":
        session.leave("sweep")
    if page not in ("simulate", "learn"):
        session.leave("simulate")
    names_an_item = bool(state.get("item") or state.get("pair"))
    was_chosen_elsewhere = page == "simulate" and names_an_item and state.get("sim_follow") is None
    if was_chosen_elsewhere:
        # It was chosen on another page. The link has to say so, or a reload would follow it.
        state.put("sim_follow", False)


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
    controls.button("Go to the Data page", leave, type="primary")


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
        if page == "simulate" and query.keys() & {"item", "pair"}:
            state.put("sim_follow", True)
        refused = state.adopt(query)
        if state.get("method") not in (None, *session.offered()):
            refused.append("method")
        if refused:
            session.complain(f"The link's value for {', '.join(refused)} is not valid, and was not used.")
        elif query.get("goal") not in (None, *link.goals(session.request().method, state.values())):
            session.complain(f"The link's goal, {state.get('goal')}, does not apply here, and was not used.")
    st.session_state["is_open"] = True
