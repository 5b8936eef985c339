"""Disparity: the worst clusters, and every violating pair."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.text import count, short
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import ranked_clusters
from fairviz.fairness.changes.change import Change
from fairviz.present.charts import disparity as charts
from fairviz.present.words import findings
from fairviz.ui import blocks, controls, pairs, pickers, session, state
from fairviz.ui.components import plot

CLUSTERS_OFFERED = 100


def show() -> None:
    before = session.audit()
    if not before.similar_pairs:
        return blocks.finding(findings.headline(before))
    dataset = before.dataset
    ranked = ranked_clusters(before)
    member = pickers.row_of(dataset.item_ids, "cluster")
    chosen = before.clusters()[member] if member is not None else None
    cluster = int(chosen if chosen is not None and chosen in ranked.index else ranked.index[0])
    blocks.finding(
        findings.among(before.audience) + findings.cluster_sentence(ranked.loc[cluster], before.reach.unit)
        if before.violating_pairs
        else findings.headline(before)
    )
    if state.get("cluster") and cluster != chosen:
        blocks.notice(_why_another(before, member), "warning")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _choose_cluster(before, ranked, cluster)
        with st.container():
            result = pickers.after_switch("Compare with the lists after")
    _heatmaps(result.before if result else before, result, cluster)
    more = pickers.folded("disparity", "More: the worst clusters, and every violating pair")
    if more:
        with more:
            blocks.heading("The worst clusters.", "Click one to open it.")
            figure = charts.cluster_bars(ranked)
            plot(
                figure,
                "clusters",
                "Clusters ranked by violating pairs",
                on_click=lambda number: state.put("cluster", dataset.item_ids[number]),
            )
            _all_pairs(result.after if result else before, result)


def _why_another(audit: Audit, member: int | None) -> str:
    if member is None:
        return f"This data has no item “{short(state.get('cluster'))}”, which the link names. Another cluster is shown."
    return f"“{short(audit.dataset.titles[member])}” is in no cluster at these settings, so the worst one is shown."


def _all_pairs(audit: Audit, result: Change | None) -> None:
    when = f"After {result.title}. " if result else ""
    drawn = len(charts.sampled_pairs(audit))
    sample = f"An even sample of {drawn:,} of {audit.similar_pairs:,} pairs." if drawn < audit.similar_pairs else ""
    cone, distance = st.columns(2)
    with cone:
        blocks.heading("Equal pairs lie on the diagonal.", when + sample)
        plot(charts.coverage_cone(audit), "cone", "Coverage of each item against its look-alike's")
    with distance:
        blocks.heading("Pairs above the line violate.", when + sample)
        plot(charts.gap_against_distance(audit), "gap", "Coverage gap against distance")
    if audit.violating_pairs:
        _pairs(audit, when)


def _choose_cluster(audit: Audit, ranked: pd.DataFrame, cluster: int) -> None:
    offered = list(dict.fromkeys([*ranked.index[:CLUSTERS_OFFERED], cluster]))
    names = {
        audit.dataset.item_ids[number]: f"{place}. {short(row['name'], 50)} ({row['items']} items)"
        for place, (number, row) in enumerate(zip(offered, ranked.loc[offered].to_dict("records"), strict=True), 1)
    }
    controls.select(
        f"Cluster (the worst {len(names):,} of {len(ranked):,})",
        names,
        state.bound("cluster", audit.dataset.item_ids[cluster]),
        help="An α-cluster is a group in which every two items are look-alikes. It is named after its most shown item.",
    )


def _heatmaps(before: Audit, result: Change | None, cluster: int) -> None:
    members = np.flatnonzero(before.clusters() == cluster)
    items = charts.heatmap_items(members, before.coverage)
    thinned = f" Showing {len(items)} of {len(members)} items." if len(items) < len(members) else ""
    columns = st.columns(2 if result else 1)
    with columns[0]:
        blocks.heading(
            "Before." if result else "Every pair in this cluster.", "Darker is a wider gap in reach." + thinned
        )
        plot(charts.cluster_heatmap(before, items), "heatmap_before", "Coverage gap of each pair in the cluster")
    if result:
        with columns[1]:
            blocks.heading(f"After {result.title}.", "The same items, in the same order.")
            plot(
                charts.cluster_heatmap(result.after, items), "heatmap_after", "Coverage gap of each pair, after the fix"
            )


def _pairs(audit: Audit, when: str) -> None:
    blocks.heading(
        f"{count(audit.violating_pairs, 'violating pair')}.",
        f"{when}{findings.violation_split(audit)}. Tick one to see it on the map.",
    )
    pairs.browse(audit, "violating-pairs", partial(pairs.show_on_map, audit, after=bool(when)))
