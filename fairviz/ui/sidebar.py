"""The controls that every page shares: data, α, β and k."""

import math

import streamlit as st

from fairviz.auditing.settings import PAPER_BETAS, resolve_alpha
from fairviz.base.errors import InputError
from fairviz.compute.device import available_devices, choose_device
from fairviz.data.lists import longest_k, resolve_k
from fairviz.similarity.pairs import pair_finder
from fairviz.ui import blocks, changes, session, state
from fairviz.ui.components import live_slider
from fairviz.ui.library import LIBRARY
from fairviz.ui.stops import PAIRS_AHEAD, share_stops
from fairviz.wording import findings

BETAS = [0, 0.005, *(n / 100 for n in range(1, 20)), *(n / 20 for n in range(4, 21))]
SLOPES = [0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10]
ALPHA_HELP = (
    "Two items are look-alikes when the cosine distance of their vectors is at most α. "
    "A larger α counts more pairs as look-alikes."
)
BETA_HELP = (
    "Look-alikes are treated fairly when the less shown one falls short of the other by at most β. "
    "At 0.1, 9 lists against 10 is fair and 8 against 10 is not."
)


def describe_share(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}% of pairs"


def show() -> None:
    with st.sidebar:
        _choose_data()
        dataset = session.dataset()
        if dataset.similarity_vectors is not None:
            _alpha()
            _tolerance()
        st.number_input(
            "k: items in each list",
            1,
            longest_k(dataset),
            None,
            required=True,
            help="Each user is shown their top k items.",
            **state.bound("k", shown=resolve_k(dataset, session.settings().k)),
        )
        if len(available_devices()) > 1 or state.get("device") != "auto":
            devices = list(dict.fromkeys(["auto", *available_devices(), state.get("device")]))
            st.selectbox("Device", devices, **state.bound("device"))
        device = choose_device() if state.get("device") == "auto" else state.get("device")
        blocks.text(f"{dataset.n_users:,} users · {dataset.n_items:,} items · on {device}", quiet=True)
        blocks.text(dataset.description, quiet=True)


def _choose_data() -> None:
    names = LIBRARY.public() | session.own_data()
    st.session_state["widget_data"] = key = session.data_key()
    changes.listen("widget_data", key, lambda chosen: session.use_data(chosen) if chosen in names else None)
    st.selectbox(
        "Data set",
        list(names),
        format_func=names.__getitem__,
        key="widget_data",
        help="The Data page takes your own.",
    )


def _alpha() -> None:
    dataset, alpha, share, text = session.dataset(), state.get("alpha") or 0.0, state.get("share") or 0.0, None
    try:
        finder = pair_finder(dataset, choose_device(state.get("device")))
    except InputError:
        return  # The page itself reports the missing device.
    stops, pairs = share_stops(finder), None
    try:
        with st.spinner("Finding look-alikes…"):
            finder.alpha_for(min(math.ceil(stops[-1] * finder.total), PAIRS_AHEAD))
            alpha = resolve_alpha(dataset, finder, session.settings())[0]
            pairs = finder.within(alpha)
            share = st.session_state["share_in_use"] = len(pairs) / max(finder.total, 1)
        text = f"{alpha:.3g} · {describe_share(share)}"
    except InputError:
        # The page reports this too. The controls stay, since they are the way out.
        share, text = stops[-1], "past the limit"
    live_slider(
        "α: how alike two items must be",
        stops,
        share,
        lambda stop: state.update(share=stop, alpha=None),
        key="alpha_slider",
        help=ALPHA_HELP,
        describe=describe_share,
        text=text,
    )
    with st.container(key="least_alike"):
        if pairs is not None:
            blocks.text(findings.least_alike(dataset, pairs), quiet=True)
            blocks.notice(findings.hardly_alike(pairs), "warning")
    with st.popover("Type α or β", width="stretch"):
        typed = st.session_state
        typed.update(typed_alpha=float(alpha), typed_share=100.0 * share, typed_beta=float(state.get("beta")))
        for label, key, top, apply in (
            (
                "α as a cosine distance",
                "typed_alpha",
                2.0,
                lambda: state.update(alpha=typed["typed_alpha"], share=None),
            ),
            (
                "α as a percentage of pairs",
                "typed_share",
                100.0,
                lambda: state.update(share=typed["typed_share"] / 100, alpha=None),
            ),
            ("β", "typed_beta", 1.0, lambda: state.update(beta=typed["typed_beta"], lipschitz=None)),
        ):
            st.number_input(label, 0.0, top, None, required=True, step=0.01, format="%.4f", key=key, on_change=apply)


def _tolerance() -> None:
    slope, beta = state.get("lipschitz"), state.get("beta")
    if slope is None:
        label = "β: how unequal their reach may be"
        live_slider(label, BETAS, beta, lambda stop: state.put("beta", stop), key="beta_slider", help=BETA_HELP)
        st.session_state["paper_beta"] = beta if beta in PAPER_BETAS else None
        st.segmented_control(
            "The paper's values of β",
            PAPER_BETAS,
            key="paper_beta",
            on_change=lambda: state.put("beta", st.session_state["paper_beta"] or beta),
            label_visibility="collapsed",
            width="stretch",
        )
    else:
        label, help_text = (
            "L: gap allowed per unit of distance",
            "A pair's coverage may differ by L times its distance.",
        )
        live_slider(label, SLOPES, slope, lambda stop: state.put("lipschitz", stop), key="slope_slider", help=help_text)
    st.session_state["use_slope"] = slope is not None
    st.toggle(
        "Stricter for closer pairs",
        key="use_slope",
        on_change=lambda: state.put("lipschitz", 0.5 if st.session_state["use_slope"] else None),
        help="Lipschitz fairness: in place of one β, each pair may differ by L times its distance.",
    )
