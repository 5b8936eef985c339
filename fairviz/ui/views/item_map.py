"""Item map: where the look-alikes are, and one item's neighbourhood."""

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.text import count, short
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import neighbours, ranked_clusters
from fairviz.fairness.similarity.layout import MIN_POINTS, cached_umap_layout, pca_layout
from fairviz.fairness.similarity.pairs import EXACT_ITEMS
from fairviz.present.charts import item_map as charts
from fairviz.present.words import causes, findings, likeness
from fairviz.ui import blocks, controls, pairs, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.workspace.request import Request

BUILT_IN_COLOURS = {"cluster": "α-cluster (the 10 worst)", "coverage": "Coverage", "violations": "Violations"}


def show() -> None:
    before = session.audit()
    dataset = before.dataset
    headline = st.container()
    left, right = st.columns([3, 2])
    with left:
        colours, switches = st.columns(2)
        columns = {f"column:{name}": name for name in dataset.items.columns if name != "title"}
        names = BUILT_IN_COLOURS | columns
        with colours:
            colour = controls.select("Colour by", names, state.bound("colour"))
        with switches.container(gap=None):
            with_lines = controls.switch("Draw violating pairs", state.bound("lines"))
            result = pickers.after_switch()
    before, audit = (result.before, result.after) if result else (before, before)
    chosen, pair = _chosen(before)
    item = int(chosen[0])
    near = neighbours(audit, item)
    with headline:
        sentence = findings.neighbourhood(audit, item, near) if pair is None else findings.pair_sentence(audit, pair)
        blocks.finding(f"After {result.label}: {sentence}" if result else sentence)
        if pair is not None:
            blocks.beneath(likeness.why_pair_is_alike(before, pair))
        blocks.notice(pairs.unknown(before) if state.get("item") else pairs.stand_in(before), "warning")

    with left:
        picture = st.container()
        layout, kind = _layout(dataset)
    with picture:
        colouring = _colouring(colour, before, audit)
        # Rings cover the colours, so they wait until an item is chosen.
        ringed = near.index.to_numpy()[: None if state.get("item") else 0]
        view = f"{session.data_key()} {audit.likeness} {audit.audience} {kind}"
        plot(
            charts.item_map(
                audit,
                layout,
                colouring,
                with_lines=with_lines,
                chosen=chosen,
                is_picked=pair is not None or bool(state.get("item")),
                near=ringed,
                view=view,
            ),
            "map",
            "Map of the items; nearby points are alike",
            on_click=lambda picked: pickers.choose_item(dataset, picked),
            on_lasso=lambda picked: st.session_state.update(lasso=picked),
        )
        blocks.text(_caption(audit, kind, with_lines), quiet=True)
    with right:
        pickers.item_search(dataset, audit.coverage)
        rival = dataset.item_ids[chosen[0]] if len(chosen) > 1 else None
        controls.button("Why this reach?", pairs.explain, dataset.item_ids[chosen[-1]], rival, about=chosen.tolist())
        blocks.heading(f"Look-alikes of “{short(dataset.titles[item], 40)}”,", "nearest first. Tick one to go to it.")
        shown = near[["title", "coverage", "violates"]].set_axis(["title", f"{audit.reach.unit}s", "unfair"], axis=1)
        tables.show(shown, name="near", on_pick=lambda other: pickers.choose_item(dataset, other), height=370)
    lasso = st.session_state.get("lasso")
    if lasso:
        _lassoed(audit, np.array(lasso))
    more = pickers.folded("map", "More: where “alike” ends, and likely duplicate listings")
    if more:
        with more:
            _alike(before)


def _alike(audit: Audit) -> None:
    found = session.workspace().alike(Request(settings=audit.settings))
    blocks.heading("Where does “alike” end?", "Read down, and stop at the last pair that you would call alike.")
    ladder = found.ladder.drop(columns=["item_id", "other_item_id"]).assign(
        counts_now=found.ladder["distance"] <= audit.alpha
    )
    choose = {"Alike up to here": lambda row: session.set_alpha(float(ladder["distance"][row]))}
    tables.show(ladder, name="ladder", buttons=choose, height=36 * (len(ladder) + 1))
    blocks.heading("Likely duplicates.", causes.duplicates(found))
    rows = found.duplicates
    if len(rows):
        pairs.named(rows.head(tables.ROWS_SHOWN), "duplicates", total=len(rows), height=250)
        tables.download("Download the duplicates", lambda: rows, "duplicates")


def _chosen(audit: Audit) -> tuple[Array, int | None]:
    """The chosen item; else the followed pair, with its number; else the item to begin with."""
    item = pickers.row_of(audit.dataset.item_ids, "item")
    if item is not None:
        return np.array([item]), None
    pair = pairs.followed(audit)
    if pair is not None:
        return np.concatenate(audit.sides(np.array([pair]))), pair
    first = audit.leading_pair
    return np.array([audit.coverage.argmax()]) if first is None else audit.sides(np.array([first]))[0], None


def _caption(audit: Audit, kind: str, with_lines: bool) -> str:
    parts = [f"{kind} layout: nearby points are alike. Click a point, scroll to zoom, or lasso for a table."]
    parts.append("Clusters and look-alikes come from the full vectors, not from this picture.")
    if audit.n_items > charts.MAX_POINTS:
        parts.append(
            f"Grey is the density of all {audit.n_items:,} items, and up to {charts.DENSE_POINTS:,} are points."
        )
    if with_lines and audit.violating_pairs > charts.MAX_LINES:
        parts.append(f"Lines join the worst {charts.MAX_LINES:,} of {audit.violating_pairs:,} violating pairs.")
    return " ".join(parts)


def _layout(dataset: Dataset) -> tuple[Array, str]:
    """PCA at once, and UMAP when it is ready."""
    vectors = dataset.similarity_vectors
    assert vectors is not None
    if dataset.n_items >= MIN_POINTS:
        if dataset.layout is not None:
            return dataset.layout, "UMAP"
        if dataset.n_items > EXACT_ITEMS:
            return _pca(dataset), "PCA"
        job = session.start(
            "layout", dataset.fingerprint, lambda job: cached_umap_layout(vectors, dataset.fingerprint, job.report)
        )
        if job.finished.wait(0.05) and not job.error:
            return job.result, "UMAP"
        session.follow(job)
    return _pca(dataset), "PCA"


def _colouring(colour: str, before: Audit, audit: Audit) -> charts.Colouring:
    """Scales come from the original lists, so that before and after can be compared."""
    if colour == "cluster":
        return charts.by_cluster(before.clusters(), ranked_clusters(before))
    if colour == "coverage":
        return charts.by_count(
            audit.coverage, f"{audit.reach.unit}s", is_unfairness=False, top=int(before.coverage.max())
        )
    if colour == "violations":
        counts, original = (each.pairs.per_item(each.violating) for each in (audit, before))
        return charts.by_count(counts, "violating pairs", is_unfairness=True, top=int(original.max()))
    return _by_column(audit.dataset, colour.removeprefix("column:"))


@kept()
def _pca(dataset: Dataset) -> Array:
    assert dataset.similarity_vectors is not None
    return pca_layout(dataset.similarity_vectors)


@kept(4)
def _by_column(dataset: Dataset, column: str) -> charts.Colouring:
    return charts.by_column(dataset.items[column])


def _lassoed(audit: Audit, items: Array) -> None:
    dataset = audit.dataset
    columns = {"item_id": dataset.item_ids[items], "title": dataset.titles[items], "coverage": audit.coverage[items]}
    table = pd.DataFrame(columns | {"violating_pairs": audit.pairs.per_item(audit.violating)[items]}).set_axis(items)
    table = table.sort_values("coverage", ascending=False, kind="stable")
    blocks.heading(f"{count(len(items), 'item')} in the lasso.")
    pairs.named(table, "lasso", on_pick=lambda item: pickers.choose_item(dataset, item))
    tables.download("Download these items", lambda: table, "items")
