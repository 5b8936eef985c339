"""The training form of the Data page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.io.assemble import assemble_frames
from fairviz.io.writing import to_zip
from fairviz.present.charts.tradeoffs import training_curve
from fairviz.training.dates import DAY_FIRST, MONTH_FIRST, doubtful_date
from fairviz.training.training import MODELS, OF_ANY_MODEL, RECIPE, Training, train_model
from fairviz.ui import blocks, controls, downloads, models, session, state
from fairviz.ui.components import plot
from fairviz.ui.controls import Tie
from fairviz.workspace.workspace import Workspace

SPLITS = {"random": "70/30 at random", "time": "70/30 by time"}
DATE_STARTS = {DAY_FIRST: "the day", MONTH_FIRST: "the month"}


def show(dataset: Dataset, *, has_graph: bool, is_needed: bool) -> None:
    work = session.work()
    with st.expander("Train a model on these interactions", expanded=is_needed or work.training is not None):
        _form(dataset, has_graph)
        job = work.training
        if job is None:
            return

        def curve() -> None:
            plot(training_curve(list(job.points)), "training_curve", "Loss and validation NDCG by epoch")

        if not job.finished.is_set() or job.error:
            controls.button("Cancel", _cancel)
            return session.follow(job, curve)
        done: Training = job.result
        trained = _with_details(done, dataset)
        accuracy = f" NDCG@10 on test is {done.accuracy.ndcg:.4f}." if done.accuracy else ""
        blocks.notice(
            [
                f"Trained {MODELS[done.model].label} for {done.epochs} epochs "
                f"in {done.seconds:.0f} s on {done.device}.{accuracy}",
                *done.notes,
            ]
        )
        with st.container(horizontal=True):
            controls.button("Audit this model", _use, trained, MODELS[done.model].label, type="primary")
            download_vectors(trained, "Download the trained vectors")
        curve()


def download_vectors(dataset: Dataset, label: str = "Download the vectors") -> None:
    help_text = "A zip of the vectors, and the tables that go with them. fairviz opens it as it is."
    downloads.button(label, lambda: to_zip(dataset.tables), "vectors.zip", help=help_text)


def _field(name: str) -> Tie:
    work = session.work()

    def apply(value: Any) -> None:
        work.recipe = replace(work.recipe, **{name: value})

    return Tie(f"recipe_{name}", getattr(work.recipe, name), apply)


def _form(dataset: Dataset, has_graph: bool) -> None:
    columns = dataset.tables[schema.TRAIN].columns
    offered = {name: model.label for name, model in MODELS.items() if has_graph or not model.needs_graph}
    splits = SPLITS if schema.TIMESTAMP in columns else {"random": SPLITS["random"]}
    is_split = schema.TEST in dataset.tables
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.select("Model", offered, _field("model"))
        labels = dict.fromkeys(splits, "as supplied") if is_split else splits
        split = controls.select("Split", labels, _field("split"), disabled=is_split)
        example = _doubtful_date(dataset) if split == "time" else None
        lacks_order = False
        if example:
            tie = _field("date_order")
            lacks_order = not controls.select("Dates begin with", DATE_STARTS, tie, required=False, placeholder=example)
        has_ratings = schema.RATING in columns
        controls.optional_number(
            "Lowest rating kept", RECIPE["min_rating"], _field("min_rating"), disabled=not has_ratings
        )
        help_text = "Keep only users and items with at least this many interactions."
        controls.number("k-core", 1, None, _field("core"), help=help_text)
        controls.number("Seed", 0, 2**31 - 1, _field("seed"))
        controls.button("Train", _train, dataset, disabled=lacks_order)


def _train(dataset: Dataset) -> None:
    work = session.work()
    recipe = replace(work.recipe, device=state.get("device"))
    if recipe.split != "time":
        recipe = replace(recipe, date_order=None)
    work.training = session.start("train", recipe, lambda job: train_model(dataset, recipe, job.report))


@kept()
def _doubtful_date(dataset: Dataset) -> str | None:
    return doubtful_date(dataset.tables[schema.TRAIN][schema.TIMESTAMP])


def _cancel() -> None:
    session.leave("train")
    session.work().training = None


@kept()
def _with_details(training: Training, dataset: Dataset) -> Dataset:
    """Titles, groups or rules may have been added since the training began."""
    model = training.dataset
    added = {role: table for role, table in dataset.tables.items() if role in OF_ANY_MODEL}
    return replace(assemble_frames(model.name, {**model.tables, **added}), description=model.description)


def _use(trained: Dataset, label: str) -> None:
    _cancel()
    key = session.add_data(Workspace(replace(trained, name=f"{models.name_of_open_data()} · {label}")))
    session.work(key).is_own = True
    session.use_data(key)
    session.go_to("overview")
