"""The form of the Data page that makes content vectors."""

import streamlit as st

from fairviz.core.dataset import Dataset
from fairviz.core.progress import silent
from fairviz.fairness.similarity.content import content_vectors, text_columns, with_content
from fairviz.ui import blocks, controls, models, session, state


def show(dataset: Dataset) -> None:
    columns = text_columns(dataset)
    if not columns:
        return
    with st.expander("Judge likeness by the items' own words"):
        blocks.text(
            "A model's vectors can hide its bias, as it may place a neglected item far from its popular twin. This "
            "makes a copy of the data with TF-IDF vectors. The sidebar's “What counts” switches between the two.",
            quiet=True,
        )
        tie = controls.remembered(f"content_columns_{session.data_key()}", columns[:1])
        chosen = controls.several("Columns to read", columns, tie)
        controls.button("Make content vectors", _make, dataset, columns[:1], disabled=not chosen)


def _make(dataset: Dataset, by_default: list[str]) -> None:
    chosen = controls.remembered(f"content_columns_{session.data_key()}", by_default).value
    made = with_content(dataset, content_vectors(dataset, chosen, None, "cpu", silent))
    session.continue_with(models.add_copy(made, f"{models.name_of_open_data()} · by content"))
    state.update(alpha=None, share=None, likeness=None, within="", cluster=None)
    session.go_to("overview" if made.has_lists or made.log else "data")
