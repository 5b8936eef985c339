"""The controls that every page shares: data, α, β and k."""

import math
from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from fairviz.core.column_groups import item_columns
from fairviz.core.compute.device import available_devices, choose_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import longest_k, resolve_k
from fairviz.core.log import Log
from fairviz.core.schema import TIMESTAMP
from fairviz.core.views import audiences_of
from fairviz.fairness.merit.evidence import merit_names
from fairviz.fairness.merit.merit import NONE
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS
from fairviz.fairness.settings import LISTS, LOG, PAPER_BETAS, SETTINGS, resolve_alpha
from fairviz.fairness.similarity.likeness import GROUP, LIKENESSES, TASTE, likenesses_of
from fairviz.fairness.similarity.pairs import EXACT_ITEMS
from fairviz.present.words import findings, merit
from fairviz.ui import blocks, controls, models, pickers, session, state
from fairviz.ui.components import live_slider
from fairviz.ui.controls import Tie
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
    "Content: vectors of the items' words or pictures, which the Data page can make. "
    "Title: the words that their titles share. Group: nothing but the column below. " + findings.TASTE_MEANS
)
RANK_HELP = "Flat counts every place in a list alike. Log and geometric count a lower place for less, as users do."


def describe_share(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}% of pairs"


def show() -> None:
    with st.sidebar:
        _choose_data()
        dataset = session.dataset()
        if session.likeness() not in (None, GROUP):
            _alpha()
        if session.likeness():
            _tolerance()
            _merit()
            _what_counts()
        else:
            _within()
        column = state.get("across")
        if column:
            blocks.text(f"Only pairs that differ in {column} count.", quiet=True)
            controls.button("Count all pairs", state.put, "across", "")
        if dataset.log:
            _log(dataset, dataset.log)
        if not session.is_of_log():
            k = resolve_k(dataset, session.request().settings.k)
            help_text = "Each user is shown their top k items."
            controls.number("k: items in each list", 1, longest_k(dataset), state.bound("k", k), help=help_text)
        elif dataset.log and dataset.log.n_places:
            controls.optional_number("k: the places that count", SETTINGS["k"], state.bound("k"), placeholder="all")
        if len(available_devices()) > 1 or state.get("device") != "auto":
            devices = list(dict.fromkeys(["auto", *available_devices(), state.get("device")]))
            controls.select("Device", devices, state.bound("device"))
        device = choose_device() if state.get("device") == "auto" else state.get("device")
        blocks.text(f"{findings.size(dataset, ' · ')} · on {device}", quiet=True)
        blocks.text(dataset.description, quiet=True)


def _choose_data() -> None:
    names = LIBRARY.public() | models.own_data()
    tie = Tie("data", session.data_key(), session.use_data)
    controls.select("Data set", names, tie, help="The Data page takes your own.")


def _log(dataset: Dataset, log: Log) -> None:
    if dataset.has_lists:
        controls.segments("Reach from", {LOG: "The log", LISTS: "The model's lists"}, state.bound("reach"))
    if TIMESTAMP in log.has:
        left, right = st.columns(2)
        with left:
            controls.text("From", state.bound("from"), placeholder="YYYY-MM-DD")
        with right:
            help_text = "A day counts in full, in UTC."
            controls.text("Until", state.bound("until"), placeholder="YYYY-MM-DD", help=help_text)


def _merit() -> None:
    chosen = state.get("merit")
    offered = {name: merit.label(name) for name in (NONE, *merit_names(session.dataset()), chosen)}
    if len(offered) > 1:
        tie = Tie("merit", chosen, lambda name: state.put("merit", name))
        help_text = "Equal reach is the paper's rule. Under a merit, a lesser item is due less, in every count and fix."
        controls.select("Fair means", offered, tie, help=help_text)


def _keeping_the_pairs(**choice: str | None) -> None:
    """For other vectors, among which the same distance would mean something else. As many pairs are to count."""
    column = session.within()
    share = st.session_state.get("share_in_use")
    session.carry_share()
    state.update(cluster=None, within=column, **choice)
    if column and share and session.likeness() != GROUP:
        session.set_share(share)


def _use_likeness(name: str) -> None:
    _keeping_the_pairs(likeness=name)
    unsaid = replace(session.request().settings, likeness=None)
    if unsaid.likeness_in(session.dataset()) == name:
        state.put("likeness", None)


def _within() -> None:
    dataset = session.dataset()
    columns = {name: name or "any items" for name in ("", *item_columns(dataset), session.within())}

    def use(column: str) -> None:
        if session.likeness() == GROUP:
            state.put("likeness", state.get("likeness") if column else None)
        elif session.likeness() and state.get("share") is None:
            session.set_alpha(resolve_alpha(session.view(), session.request().settings)[0])
        state.update(within=column, cluster=None)

    if len(columns) > 1:
        help_text = "Only items that share this can be look-alikes. A cell with several labels counts by its rarest."
        controls.select("Alike only within", columns, Tie("within", session.within(), use), help=help_text)


def _what_counts() -> None:
    dataset = session.dataset()
    likeness = session.likeness()
    possible = [*likenesses_of(dataset), likeness, GROUP if session.within() else None]
    likenesses = {name: name.capitalize() for name in LIKENESSES if name in possible}
    audiences = {name: name or "everyone" for name in ("", *audiences_of(dataset), state.get("audience"))}

    def use_audience(name: str) -> None:
        if session.likeness() == TASTE:
            _keeping_the_pairs(audience=name)
        state.update(audience=name, cluster=None)

    names = ("likeness", "within", "rank_weight", "audience")
    is_in_link = any(name in st.session_state.get("link", ()) for name in names)
    with st.expander("What counts", expanded=is_in_link):
        controls.segments("Alike by", likenesses, Tie("likeness", likeness, _use_likeness), help=LIKENESS_HELP)
        _within()
        weights = {name: name.capitalize() for name in RANK_WEIGHTS}
        controls.segments("Rank weight", weights, state.bound("rank_weight"), help=RANK_HELP)
        if len(audiences) > 1:
            tie = Tie("audience", state.get("audience"), use_audience)
            controls.select("Audience", audiences, tie, help="Reach, and likeness by taste, count only these users.")
        if dataset.n_items > EXACT_ITEMS:
            controls.switch("Search all pairs", state.bound("exact"), help="Slower, and it misses none.")


def _alpha() -> None:
    alpha = state.get("alpha") or 0.0
    share = state.get("share") or 0.0
    text = None
    try:
        dataset = session.view()
        finder = session.request().settings.finder(dataset)
    except InputError:
        return  # The page itself reports a missing device, likeness or audience.
    stops = share_stops(finder)
    pairs = None

    def describe(share: float) -> str:
        if session.within():
            each = float(f"{share * finder.total / dataset.n_items:.2g}")
            return f"{each:g} {'pair' if each == 1 else 'pairs'} an item"
        return describe_share(share)

    try:
        with st.spinner("Finding look-alikes…"):
            if dataset.n_items <= EXACT_ITEMS:
                finder.alpha_for(min(math.ceil(stops[-1] * finder.total), PAIRS_AHEAD))
            alpha = resolve_alpha(dataset, session.request().settings)[0]
            pairs = finder.within(alpha)
            share = st.session_state["share_in_use"] = len(pairs) / max(finder.total, 1)
        text = f"{alpha:.3g} · {describe(share)}"
        # Pairs are whole, so among few items the share in use may lie nearer to another stop than the chosen one.
        share = state.get("share") or share
    except InputError:
        # The page reports this too. The controls stay, since they are the way out.
        share = stops[-1]
        text = "past the limit"
    live_slider(
        "α: how alike two items must be",
        stops,
        share,
        session.set_share,
        key="alpha_slider",
        help=ALPHA_HELP,
        describe=describe,
        text=text,
    )
    with st.container(key="least_alike"):
        if pairs is not None:
            blocks.text(findings.least_alike(dataset, pairs), quiet=True)
            blocks.notice(findings.hardly_alike(pairs, session.likeness()), "warning")
    with st.popover("Choose α, or type α or β", width="stretch"):
        controls.button("Show me pairs at rising distances", _show_ladder)
        _number("α as a cosine distance", "typed_alpha", alpha, 2, session.set_alpha)
        _number(
            "α as a percentage of pairs",
            "typed_share",
            100 * share,
            100,
            lambda typed: session.set_share(typed / 100),
        )
        _number("β", "typed_beta", state.get("beta"), 1, lambda typed: state.put("beta", typed))


def _show_ladder() -> None:
    pickers.unfold("map")
    session.go_to("item_map")


def _number(label: str, key: str, value: float, top: float, apply: Callable[[float], None]) -> None:
    controls.number(label, 0.0, float(top), Tie(key, float(value), apply), step=0.01, format="%.4f")


def _use_slope(is_on: bool) -> None:
    """A slope takes the place of β, which comes back afterwards."""
    if is_on:
        st.session_state["beta_before_slope"] = state.get("beta")
        state.put("lipschitz", 0.5)
    else:
        state.put("beta", st.session_state.pop("beta_before_slope", state.get("beta")))


def _tolerance() -> None:
    slope = state.get("lipschitz")
    beta = state.get("beta")
    if slope is None:
        label = "β: how unequal their reach may be"
        live_slider(label, BETAS, beta, lambda stop: state.put("beta", stop), key="beta_slider", help=BETA_HELP)
        controls.segments(
            "The paper's values of β",
            PAPER_BETAS,
            Tie("paper_beta", beta, lambda value: state.put("beta", value)),
            required=False,
            label_visibility="collapsed",
            width="stretch",
        )
    else:
        label = "L: gap allowed per unit of distance"
        help_text = "A pair's coverage may differ by L times its distance."
        live_slider(label, SLOPES, slope, lambda stop: state.put("lipschitz", stop), key="slope_slider", help=help_text)
    controls.switch(
        "Stricter for closer pairs",
        Tie("use_slope", slope is not None, _use_slope),
        help="Lipschitz fairness: in place of one β, each pair may differ by L times its distance.",
    )
