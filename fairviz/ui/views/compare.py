"""Compare: models or snapshots side by side, and what got worse."""

import pandas as pd
import streamlit as st

from fairviz.core.table import count
from fairviz.fairness.change import COMPARISON, Change
from fairviz.fairness.comparing.entrants import Models, named, run_as_model
from fairviz.fairness.comparing.result import Comparison
from fairviz.fairness.comparing.worsening import worse_groups, worse_pairs
from fairviz.fairness.grouping.result import find_groups
from fairviz.present.charts import comparisons as charts
from fairviz.present.words import comparisons as words
from fairviz.ui import blocks, changes, downloads, pickers, session, state
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY
from fairviz.workspace.saved import SUFFIX, pack_analysis
from fairviz.workspace.workspace import Workspace

PAIRS_LISTED = 100
ADD_MODELS = (
    "To compare your own, upload or train each on the Data page and pick it under Models, or open the file of "
    "fairviz compare A B --save."
)


def show() -> None:
    headline, analysis = st.container(), session.workspace()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        models = _chosen_models(analysis.own_models())
        # With no other model, the page opens on the fix.
        is_alone = len(models) == 1
        fix = _fix() if is_alone else pickers.after_switch("Add the lists after")
        judge = _judge(models, analysis.likeness_of)
    if fix is not None and (is_alone or fix.method != COMPARISON):
        models = named([*models.items(), (fix.title, run_as_model(fix))])
    if len(models) == 1:
        return blocks.text(ADD_MODELS)
    with headline, st.spinner("Comparing…"):
        comparison = analysis.compare(session.request().but(likeness_of=judge), models)
        comparison.draw()
    with headline:
        blocks.finding(words.headline(comparison))
        blocks.text(words.ground(comparison) + f" {ADD_MODELS}" * is_alone, quiet=True)
    _standings(comparison)
    _what_got_worse(comparison)
    blocks.heading("Do the measures agree?", words.agreement(comparison))
    if len(comparison.agreement) > 1:
        plot(charts.agreement_heatmap(comparison.agreement), "agreement", "Rank correlations between the measures")
    with st.container(horizontal=True):
        blocks.download("Download the leaderboard", lambda: pd.DataFrame(comparison.standings), "leaderboard")
        blocks.download("Download the differences", lambda: pd.DataFrame(comparison.differences), "differences")
        downloads.button(
            "Save the comparison", lambda: pack_analysis(Workspace.of(comparison)), f"models{SUFFIX}", "save"
        )


def _chosen_models(own: Models) -> Models:
    """The open data comes first. The link holds the others' names, and never an upload's token."""
    uploads = {key: name for key, name in session.own_data().items() if key != session.data_key()}
    offered = named([*own.items(), *((name, LIBRARY.open(key).dataset) for key, name in uploads.items())])
    first, *others = offered
    in_link = {name: name.replace("|", "/") for name in others}
    wanted = state.get("models")
    chosen = list(own)[1:] if wanted is None else [name for name in others if in_link[name] in wanted.split("|")]

    def choose(names: list[str]) -> None:
        state.put("models", "|".join(in_link[name] for name in names if name in in_link))

    if others:
        st.multiselect(
            "Models", others, placeholder="Choose", width=420, **changes.tie("widget_models", chosen, choose)
        )
    return {name: offered[name] for name in (first, *chosen)}


def _fix() -> Change | None:
    result, job = session.mitigation()
    if job is not None:
        session.follow(job)
    return result


def _judge(models: Models, saved: str | None) -> str | None:
    names = [name for name, model in models.items() if model.similarity_vectors is not None]
    if len(names) < 2:
        return None
    chosen = next(name for name in (state.get("likeness_of"), saved, names[0]) if name in names)
    return st.selectbox("Look-alikes by the vectors of", names, width=220, **state.bound("likeness_of", names, chosen))


def _standings(comparison: Comparison) -> None:
    gain = "ndcg" if comparison.first.accuracy else "items_shown"
    left, right = st.columns([5, 4])
    with left:
        blocks.heading("Leaderboard.", words.MEANINGS)
        blocks.table(words.leaderboard(comparison))
        blocks.notice([*comparison.notes, *words.flattered(comparison)])
    with right:
        what = "Accuracy" if comparison.first.accuracy else "Without test, items shown"
        blocks.heading(
            f"{what} against shortfall.", "Top left is best. Bars are 95% intervals for the gap to the first."
        )
        plot(charts.against_shortfall(comparison, gain), "models", "Each model's accuracy and shortfall")
    if sum(bool(row["date"]) for row in comparison.standings) > 1:
        blocks.heading("Over time.", "Bars are 95% intervals for the change from the first model.")
        for column, measure in zip(st.columns(2), ("shortfall", gain), strict=True):
            with column:
                plot(charts.over_time(comparison, measure), f"time_{measure}", f"{words.LABELS[measure]} by date")


def _what_got_worse(comparison: Comparison) -> None:
    name, names = words.in_focus(comparison), list(comparison.audits)[1:]
    if len(names) > 1:
        shown = state.get("against") if state.get("against") in names else name
        name = st.selectbox("Look closer at", names, width=320, **state.bound("against", names, shown))
    change = comparison.change_to(name)
    groups, pairs = find_groups(change, state.get("item_group_by"), state.get("user_group_by")), worse_pairs(change)
    left, right = st.columns(2)
    with left:
        blocks.heading(words.against_first(comparison, name), words.INTERVALS)
        blocks.table(words.differences_table(comparison.differences, name))
    with right:
        if (rows := worse_groups(groups)).empty:
            blocks.heading("No group is clearly worse off.", words.grouped_by(groups))
        else:
            blocks.heading("Groups that got worse.", words.grouped_by(groups))
            blocks.table(words.groups_table(rows))
    if not len(pairs):
        return blocks.heading("No pair of look-alikes got worse.")
    blocks.heading(f"{count(len(pairs), 'pair')} got worse.", words.worst_pair(change, pairs[0]))
    blocks.table(words.pairs_table(change, pairs[:PAIRS_LISTED]), total=len(pairs), key="worse_pairs", height=250)
    blocks.download("Download the pairs", lambda: words.pairs_table(change, pairs, with_ids=True), "worse-pairs")
