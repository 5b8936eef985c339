"""The controls that every page shares: data, α, β and k."""

import math
from collections.abc import Callable

import streamlit as st

from fairviz.core.compute.device import available_devices, choose_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.limits import LIST_LENGTH
from fairviz.core.lists import longest_k, resolve_k
from fairviz.core.log import Log
from fairviz.core.schema import TIMESTAMP
from fairviz.core.views import LIKENESSES, audiences_of, default_likeness, likenesses_of
from fairviz.fairness.evidence import merits_of
from fairviz.fairness.merit import NONE
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS
from fairviz.fairness.settings import LISTS, LOG, PAPER_BETAS, resolve_alpha
from fairviz.fairness.similarity.pairs import EXACT_ITEMS
from fairviz.present.words import findings, merit
from fairviz.ui import blocks, changes, models, pickers, session, state
from fairviz.ui.components import live_slider
from fairviz.ui.library import LIBRARY
from fairviz.ui.stops import PAIRS_AHEAD, share_stops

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
LIKENESS_HELP = (
    "Model: the recommender's own vectors, which can hide its bias. "
    "Content: vectors of the items' words or pictures, which the Data page can make. " + findings.TASTE_MEANS
)
RANK_HELP = "Flat counts every place in a list alike. Log and geometric count a lower place for less, as users do."


def describe_share(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}% of pairs"


def show() -> None:
    with st.sidebar:
        _choose_data()
        dataset = session.dataset()
        if dataset.similarity_vectors is not None:
            _alpha()
            _tolerance()
            _merit()
            _what_counts()
        if column := state.get("across"):
            blocks.text(f"Only pairs that differ in {column} count.", quiet=True)
            st.button("Count all pairs", on_click=state.put, args=("across", ""))
        if dataset.log:
            _log(dataset, dataset.log)
        if not session.is_of_log():
            k = resolve_k(dataset, session.request().settings.k)
            help_text = "Each user is shown their top k items."
            st.number_input(
                "k: items in each list", 1, longest_k(dataset), None, help=help_text, **state.bound("k", shown=k)
            )
        elif dataset.log and dataset.log.n_places:
            tied = state.bound("k", optional=True)
            st.number_input("k: the places that count", 1, LIST_LENGTH, None, placeholder="all", **tied)
        if len(available_devices()) > 1 or state.get("device") != "auto":
            devices = list(dict.fromkeys(["auto", *available_devices(), state.get("device")]))
            st.selectbox("Device", devices, **state.bound("device"))
        device = choose_device() if state.get("device") == "auto" else state.get("device")
        blocks.text(f"{findings.size(dataset, ' · ')} · on {device}", quiet=True)
        blocks.text(dataset.description, quiet=True)


def _choose_data() -> None:
    names = LIBRARY.public() | models.own_data()
    st.selectbox(
        "Data set",
        list(names),
        format_func=names.__getitem__,
        help="The Data page takes your own.",
        **changes.tie("widget_data", session.data_key(), session.use_data, names),
    )


def _log(dataset: Dataset, log: Log) -> None:
    if dataset.has_lists:
        sources = {LOG: "The log", LISTS: "The model's lists"}
        tied = state.bound("reach", list(sources))
        st.segmented_control("Reach from", list(sources), format_func=sources.__getitem__, required=True, **tied)
    if TIMESTAMP in log.has:
        for column, name in zip(st.columns(2), ("from", "until"), strict=True):
            help_text = "A day counts in full, in UTC." if name == "until" else None
            column.text_input(name.capitalize(), placeholder="YYYY-MM-DD", help=help_text, **state.bound(name))


def _merit() -> None:
    chosen = state.get("merit")
    if len(offered := list(dict.fromkeys([NONE, *merits_of(session.dataset()), chosen]))) > 1:
        st.selectbox(
            "Fair means",
            offered,
            format_func=merit.label,
            help="Equal reach is the paper's rule. Under a merit, a lesser item is due less, in every count and fix.",
            **changes.tie("widget_merit", chosen, lambda name: state.update(merit=name, merit_trials=""), offered),
        )


def _what_counts() -> None:
    dataset = session.dataset()
    likeness = state.get("likeness") or default_likeness(dataset)
    offered = [name for name in LIKENESSES if name in (*likenesses_of(dataset), likeness)]

    def use(**choice: str | None) -> None:
        session.carry_share()
        state.update(cluster=None, **choice)

    def use_likeness(name: str) -> None:
        use(likeness=None if name == default_likeness(dataset) else name)

    with st.expander(
        "What counts",
        expanded=any(name in st.session_state.get("link", ()) for name in ("likeness", "rank_weight", "audience")),
    ):
        st.segmented_control(
            "Alike by",
            offered,
            format_func=str.capitalize,
            required=True,
            help=LIKENESS_HELP,
            **changes.tie("widget_likeness", likeness, use_likeness, offered),
        )
        st.segmented_control(
            "Rank weight",
            RANK_WEIGHTS,
            format_func=str.capitalize,
            required=True,
            help=RANK_HELP,
            **state.bound("rank_weight", RANK_WEIGHTS),
        )
        audience = state.get("audience")
        if len(audiences := list(dict.fromkeys(["", *audiences_of(dataset), audience]))) > 1:
            st.selectbox(
                "Audience",
                audiences,
                format_func=lambda name: name or "everyone",
                help="Reach, and likeness by taste, count only these users.",
                **changes.tie("widget_audience", audience, lambda name: use(audience=name), audiences),
            )


def _alpha() -> None:
    alpha, share, text = state.get("alpha") or 0.0, state.get("share") or 0.0, None
    try:
        dataset = session.view()
        finder = session.request().settings.finder(dataset)
    except InputError:
        return  # The page itself reports a missing device, likeness or audience.
    stops, pairs = share_stops(finder), None
    try:
        with st.spinner("Finding look-alikes…"):
            if dataset.n_items <= EXACT_ITEMS:
                finder.alpha_for(min(math.ceil(stops[-1] * finder.total), PAIRS_AHEAD))
            alpha = resolve_alpha(dataset, finder, session.request().settings)[0]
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
    with st.popover("Choose α, or type α or β", width="stretch"):
        st.button("Show me pairs at rising distances", on_click=_show_ladder)
        _number("α as a cosine distance", "typed_alpha", alpha, 2, lambda typed: state.update(alpha=typed, share=None))
        _number(
            "α as a percentage of pairs",
            "typed_share",
            100 * share,
            100,
            lambda typed: state.update(share=typed / 100, alpha=None),
        )
        _number("β", "typed_beta", state.get("beta"), 1, lambda typed: state.update(beta=typed, lipschitz=None))


def _show_ladder() -> None:
    pickers.unfold("map")
    session.go_to("item_map")


def _number(label: str, key: str, value: float, top: float, apply: Callable[[float], None]) -> None:
    st.number_input(label, 0.0, float(top), None, 0.01, "%.4f", **changes.tie(key, float(value), apply))


def _tolerance() -> None:
    slope, beta = state.get("lipschitz"), state.get("beta")
    if slope is None:
        label = "β: how unequal their reach may be"
        live_slider(label, BETAS, beta, lambda stop: state.put("beta", stop), key="beta_slider", help=BETA_HELP)
        st.segmented_control(
            "The paper's values of β",
            PAPER_BETAS,
            label_visibility="collapsed",
            width="stretch",
            **changes.tie("paper_beta", beta if beta in PAPER_BETAS else None, lambda value: state.put("beta", value)),
        )
    else:
        label, help_text = (
            "L: gap allowed per unit of distance",
            "A pair's coverage may differ by L times its distance.",
        )
        live_slider(label, SLOPES, slope, lambda stop: state.put("lipschitz", stop), key="slope_slider", help=help_text)
    st.toggle(
        "Stricter for closer pairs",
        help="Lipschitz fairness: in place of one β, each pair may differ by L times its distance.",
        **changes.tie("use_slope", slope is not None, lambda is_on: state.put("lipschitz", 0.5 if is_on else None)),
    )
