"""The training form of the Data page."""

from dataclasses import replace

import streamlit as st

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.io.assemble import assemble_frames
from fairviz.io.survey import survey
from fairviz.io.upload import Upload
from fairviz.io.writing import to_zip
from fairviz.present.charts.tradeoffs import training_curve
from fairviz.training.dates import DATE_ORDERS, DAY_FIRST, MONTH_FIRST, doubtful_date
from fairviz.training.training import MODELS, OF_ANY_MODEL, Recipe, Training, train_model
from fairviz.ui import blocks, downloads, session, state
from fairviz.ui.components import plot
from fairviz.workspace.workspace import Workspace

SPLITS = {"random": "70/30 at random", "time": "70/30 by time"}
DATE_STARTS = {DAY_FIRST: "the day", MONTH_FIRST: "the month"}


def show(dataset: Dataset, *, has_graph: bool, is_needed: bool) -> None:
    work = session.work()
    with st.expander("Train a model on these interactions", expanded=is_needed or work.training is not None):
        if recipe := _form(dataset, has_graph, work.recipe):
            work.recipe = recipe
            work.training = session.start("train", recipe, lambda job: train_model(dataset, recipe, job.report))
        if (job := work.training) is None:
            return

        def curve() -> None:
            plot(training_curve(list(job.points)), "training_curve", "Loss and validation NDCG by epoch")

        if not job.finished.is_set() or job.error:
            st.button("Cancel", on_click=_cancel)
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
            st.button("Audit this model", on_click=_use, args=(trained,), type="primary")
            download_vectors(trained, "Download the trained vectors")
        curve()


def download_vectors(dataset: Dataset, label: str = "Download the vectors") -> None:
    help_text = "A zip of the vectors, and the tables that go with them. fairviz opens it as it is."
    downloads.button(label, lambda: to_zip(dataset.tables), "vectors.zip", help=help_text)


def _form(dataset: Dataset, has_graph: bool, last: Recipe) -> Recipe | None:
    """It opens on the recipe of the result below it."""
    columns = dataset.tables[schema.TRAIN].columns
    models = [name for name, model in MODELS.items() if has_graph or not model.needs_graph]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox(
            "Model",
            models,
            models.index(last.model) if last.model in models else 1,
            format_func=lambda name: MODELS[name].label,
        )
        split = st.selectbox(
            "Split",
            list(SPLITS)[: 1 + (schema.TIMESTAMP in columns)],
            list(SPLITS).index(last.split) * (schema.TIMESTAMP in columns),
            format_func=lambda name: "as supplied" if schema.TEST in dataset.tables else SPLITS[name],
            disabled=schema.TEST in dataset.tables,
        )
        order, example = None, _doubtful_date(dataset) if split == "time" else None
        if example:
            order = st.selectbox(
                "Dates begin with",
                DATE_ORDERS,
                DATE_ORDERS.index(last.date_order) if last.date_order else None,
                format_func=DATE_STARTS.__getitem__,
                placeholder=example,
            )
        rating = st.number_input("Lowest rating kept", value=last.min_rating, disabled=schema.RATING not in columns)
        core = st.number_input(
            "k-core", 1, value=last.core, help="Keep only users and items with at least this many interactions."
        )
        seed = st.number_input("Seed", 0, 2**31 - 1, last.seed)
        if not st.button("Train", disabled=bool(example) and order is None):
            return None
    return Recipe(
        model=model, split=split, date_order=order, min_rating=rating, core=core, seed=seed, device=state.get("device")
    )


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


def _use(trained: Dataset) -> None:
    _cancel()
    key = session.add_data(Workspace(trained))
    # As files, so that titles or other lists can be added to the model.
    session.work(key).files = survey(Upload.of(trained))[0]
    session.use_data(key)
    session.go_to("overview")
