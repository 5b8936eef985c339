"""Groups: which sellers lose, and which customers pay."""

import numpy as np
import streamlit as st

from fairviz.core.column_groups import UnclearGroups, item_columns, item_labels
from fairviz.core.text import short
from fairviz.core.user_groups import user_columns
from fairviz.fairness.grouping.groups import Groups
from fairviz.present.charts import groups as charts
from fairviz.present.words import groups as words
from fairviz.ui import blocks, controls, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.controls import Tie
from fairviz.ui.views import favouring

OWN_OFFERED = 500
OWN_HELP = "Choose a group, to see whether it is favoured over its look-alike rivals."


def _offered() -> dict[str, list[str]]:
    return {
        "item_group_by": item_columns(session.dataset()),
        "user_group_by": [] if session.is_of_log() else user_columns(session.dataset()),
    }


def chosen_columns() -> list[str | None]:
    """For the items and the users. Until one is chosen, the items follow the own group, Boost's floors, or `across`."""
    floors_by = dict(session.request().options).get("group_by") or state.get("across")
    floors_by = state.get("own").partition("=")[0] or floors_by
    return [
        next((name for name in (state.get(setting), default, *columns) if name in columns), None)
        for (setting, columns), default in zip(_offered().items(), (floors_by, None), strict=True)
    ]


def _own_groups(column: str | None) -> dict[str, str]:
    """By their names in the link, the largest first."""
    if column is None or "=" in column:
        return {}
    try:
        names, members = item_labels(session.dataset(), column)
    except UnclearGroups:
        return {}
    largest = np.argsort(-members.sum(axis=0), kind="stable")
    chosen = np.flatnonzero(names == state.get("own").partition("=")[2])
    return {f"{column}={name}": short(name, 40) for name in names[[*largest[:OWN_OFFERED], *chosen]]}


def chosen_own() -> str:
    """It holds only while the items are grouped by its column."""
    own = state.get("own")
    return own if own and own in _own_groups(chosen_columns()[0]) else ""


def show() -> None:
    audit = session.audit()
    headline = st.container()
    offered = _offered()
    group_by, user_group_by = chosen = chosen_columns()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for (setting, columns), noun, column in zip(offered.items(), ("items", "users"), chosen, strict=True):
            if columns:
                controls.select(f"Group {noun} by", columns, state.bound(setting, column), width=190)
        if _own_groups(group_by):
            own = {"": "None"} | _own_groups(group_by)
            controls.select("The platform's own", own, state.bound("own", chosen_own()), width=190, help=OWN_HELP)
        if group_by is not None:
            _only_across(group_by)
        # The question of favour is about today's lists.
        result = None if chosen_own() else pickers.after_switch("Compare with")
    request = session.request().but(own=chosen_own()).grouped(group_by, user_group_by)
    with headline, st.spinner("Counting…"):
        groups = session.workspace().groups(request, of=result or audit)
    if groups.advantage:
        return favouring.show(groups.advantage, headline)
    with headline:
        blocks.finding(words.headline(groups), *words.details(groups))
        unknown = [state.get(setting) for setting in offered if state.get(setting) not in (None, *offered[setting])]
        if state.get("own").startswith(f"{group_by}="):
            blocks.notice("The link names an own group that this data lacks.", "warning")
        blocks.notice([f"The link names the column '{name}', which this data lacks." for name in unknown], "warning")
    if group_by is not None:
        n_groups = len(groups.item_groups)
        n_drawn = len(charts.drawn_groups(groups))
        drawn = "Worst off first."
        if n_drawn < n_groups:
            winners = ", and those furthest ahead" if n_drawn > charts.GROUPS_DRAWN else ""
            drawn = f"The {charts.GROUPS_DRAWN} worst off of {n_groups:,} groups{winners}."
        blocks.heading(f"Reach against {'merit' if audit.merit else 'the catalogue'}.", drawn)
        plot(charts.reach_bars(groups), "group_reach", "Each group's share of reach over its share of the catalogue")
    elif user_group_by is not None:
        _users(groups)
    if group_by is not None:
        more = pickers.folded("groups", "More: groups of users, who loses to whom, and every group")
        if more:
            with more:
                if user_group_by is not None:
                    _users(groups)
                _items(groups)
    blocks.notice(
        [
            *(note for note in groups.notes if note not in audit.notes),
            *([f"After means {result.title}."] if result else []),
        ]
    )


def _only_across(column: str) -> None:
    def use(is_on: bool) -> None:
        state.update(across=column if is_on else "", item_group_by=column)

    help_text = "A seller's two listings are no injustice to that seller. This holds on every page."
    controls.switch("Only pairs across groups", Tie("only_across", state.get("across") == column, use), help=help_text)


def _items(groups: Groups) -> None:
    between = groups.shortfall_between()
    if between:
        which = "After, on the scale of before." if groups.result else "The named groups with most shortfall."
        blocks.heading("Who loses to whom.", which)
        plot(
            charts.shortfall_heatmap(between[-1], between),
            "group_shortfall",
            "The shortfall of each group beside each other",
        )
    else:
        blocks.heading("No group loses to another.")
    cut = f" The download has all {len(groups.item_groups):,}." if len(groups.item_groups) > tables.ROWS_SHOWN else ""
    blocks.heading("Every group of items, worst off first.", words.SHORTFALL + cut)
    blocks.text_table(words.item_table(groups, tables.ROWS_SHOWN))
    tables.download("Download the item groups", lambda: groups.item_groups, "item-groups")


def _users(groups: Groups) -> None:
    blocks.heading(f"Users by {groups.user_group_by}.", words.INTERVALS)
    for figure, column in zip(charts.user_figures(groups), st.columns(2), strict=False):
        with column:
            plot(charts.user_intervals(groups, figure), f"group_{figure}", charts.USER_FIGURES[figure])
    blocks.text_table(words.user_table(groups, tables.ROWS_SHOWN))
    tables.download("Download the user groups", lambda: groups.user_groups, "user-groups")
