"""Compare: models or snapshots side by side, and what got worse."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from fairviz.core.text import count
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.comparing.entrants import named, run_as_model
from fairviz.fairness.comparing.worsening import worse_groups, worse_pairs
from fairviz.present.charts import comparisons as charts
from fairviz.present.words import comparisons as words
from fairviz.present.words.findings import among
from fairviz.present.words.groups import in_comparison
from fairviz.ui import blocks, controls, downloads, offered_models, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.controls import Tie
from fairviz.ui.pairs import named as named_table
from fairviz.ui.views import over_time
from fairviz.workspace.saved import SUFFIX, pack_analysis
from fairviz.workspace.workspace import Workspace

PAIRS_LISTED = 100
MODEL_GONE = "The link names a model that you do not have here: it was edited or removed, or is another visitor's."
ADD_MODELS = "To compare your own, use “Add another model” on the Data page, or train one there."


def show() -> None:
    if session.is_of_log():
        return over_time.show()
    headline = st.container()
    offer = offered_models.offer()
    models = offer.in_order()
    is_alone = len(models) == 1
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _choose_models(offer)
        if not is_alone:
            _choose_one("Baseline", "baseline", list(offer.chosen()), offer.open_name, offer)
        if len(offer.judges()) > 1:
            _choose_one("Look-alikes by the vectors of", "likeness_of", offer.judges(), str(offer.judge()), offer)
        # With no other model, the page opens on the fix.
        fix = _fix() if is_alone else pickers.after_switch("Add the lists after")
    if offer.is_incomplete():
        blocks.notice(MODEL_GONE, "warning")
    if fix is not None and (is_alone or fix.method != COMPARISON):
        models = named([*models.items(), (fix.title, run_as_model(fix))])
    if len(models) == 1:
        return blocks.text(ADD_MODELS)
    request = replace(session.request(), settings=offer.settings()).but(likeness_of=offer.judge())
    with headline, st.spinner("Comparing…"):
        comparison = session.workspace().compare(request, models)
        comparison.draw()
    with headline:
        by_model = comparison.groups_by_model
        focus = {name: groups for name, groups in by_model.items() if name == words.in_focus(comparison)}
        blocks.finding(among(comparison.first.audience) + words.headline(comparison), *in_comparison(focus))
        blocks.text(words.ground(comparison), quiet=True)
        if is_alone:
            blocks.text(ADD_MODELS, quiet=True)
    _picture(comparison)
    more = pickers.folded("compare", "More: the leaderboard, what got worse, and whether the measures agree")
    if more:
        with more:
            _more(comparison, offer)
    blocks.notice([*comparison.notes, *words.flattered(comparison)])


def _more(comparison: Comparison, offer: offered_models.Offer) -> None:
    blocks.heading("Leaderboard.", words.MEANINGS)
    tables.show(words.leaderboard(comparison))
    _what_got_worse(comparison, offer)
    blocks.heading("Do the measures agree?", words.agreement(comparison))
    if len(comparison.agreement) > 1:
        plot(charts.agreement_heatmap(comparison.agreement), "agreement", "Rank correlations between the measures")
    with st.container(horizontal=True):
        tables.download("Download the leaderboard", lambda: pd.DataFrame(comparison.standings), "leaderboard")
        tables.download("Download the differences", lambda: pd.DataFrame(comparison.differences), "differences")
        downloads.button(
            "Save the comparison", lambda: pack_analysis(Workspace.of(comparison)), f"models{SUFFIX}", "save"
        )


def _choose_models(offer: offered_models.Offer) -> None:
    def choose(names: list[str]) -> None:
        state.put("models", "|".join(offer.in_link[name] for name in names if name in offer.in_link))

    others = list(offer.models)[1:]
    if others:
        tie = Tie("models", list(offer.chosen())[1:], choose)
        controls.several("Models", others, tie, placeholder="Choose", width=340)


def _choose_one(label: str, setting: str, names: list[str], default: str, offer: offered_models.Offer) -> str:
    """A fix is not on offer, and stands in the link under its name."""
    chosen = next(name for name in (offer.name_for(setting), state.get(setting), default) if name in names)
    tie = Tie(setting, chosen, lambda name: state.put(setting, offer.in_link.get(name, name)))
    return controls.select(label, names, tie, width=220)


def _fix() -> Change | None:
    result, job = session.mitigation()
    if job is not None:
        session.follow(job)
    return result


def _picture(comparison: Comparison) -> None:
    gain = "ndcg" if comparison.first.accuracy else "items_shown"
    if sum(bool(row["date"]) for row in comparison.standings) > 1:
        blocks.heading("Over time.", "Bars are 95% intervals for the change from the first model.")
        for column, measure in zip(st.columns(2), ("shortfall", gain), strict=True):
            with column:
                plot(charts.over_time(comparison, measure), f"time_{measure}", f"{words.LABELS[measure]} by date")
        return
    what = "Accuracy" if comparison.first.accuracy else "Without test, items shown"
    blocks.heading(f"{what} against shortfall.", "Top left is best. Bars are 95% intervals for the gap to the first.")
    plot(charts.against_shortfall(comparison, gain), "models", "Each model's accuracy and shortfall")


def _what_got_worse(comparison: Comparison, offer: offered_models.Offer) -> None:
    name = words.in_focus(comparison)
    names = list(comparison.audits)[1:]
    if len(names) > 1:
        name = _choose_one("Look closer at", "against", names, name, offer)
    change = comparison.change_to(name)
    request = session.request().grouped(state.get("item_group_by"), state.get("user_group_by"))
    groups = session.workspace().groups(request, of=change)
    pairs = worse_pairs(change)
    left, right = st.columns(2)
    with left:
        blocks.heading(words.against_first(comparison, name), words.INTERVALS)
        blocks.text_table(words.differences_table(comparison.differences, name))
    with right:
        rows = worse_groups(groups)
        if rows.empty:
            blocks.heading("No group is clearly worse off.", words.grouped_by(groups))
        else:
            blocks.heading("Groups that got worse.", words.grouped_by(groups))
            tables.show(words.groups_table(rows))
    if not len(pairs):
        return blocks.heading("No pair of look-alikes got worse.")
    blocks.heading(f"{count(len(pairs), 'pair')} got worse.", words.worst_pair(change, pairs[0]))
    named_table(words.pairs_table(change, pairs[:PAIRS_LISTED]), "worse_pairs", total=len(pairs), height=250)
    tables.download("Download the pairs", lambda: words.pairs_table(change, pairs), "worse-pairs")
