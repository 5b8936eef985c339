"""The form of the Data page that makes content vectors."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import silent
from fairviz.fairness.settings import Settings, resolve_alpha
from fairviz.fairness.similarity.content import content_vectors, text_columns, with_content
from fairviz.fairness.similarity.pairs import pair_finder
from fairviz.io.survey import survey
from fairviz.io.upload import Upload
from fairviz.present.words.findings import HARDLY_ALIKE
from fairviz.ui import blocks, session
from fairviz.workspace.workspace import Workspace


def show(dataset: Dataset) -> None:
    if not (columns := text_columns(dataset)):
        return
    with st.expander("Judge likeness by the items' own words"):
        blocks.text(
            "A model's vectors can hide its bias, as it may place a neglected item far from its popular twin. This "
            "makes a copy of the data with TF-IDF vectors. The sidebar's “What counts” switches between the two.",
            quiet=True,
        )
        chosen = st.multiselect("Columns to read", columns, columns[:1], key=f"content_columns_{session.data_key()}")
        if not st.button("Make content vectors", disabled=not chosen):
            return
        with st.spinner("Reading the items' words…"):
            made = with_content(dataset, content_vectors(dataset, chosen, None, "cpu", silent))
            # Among texts, the default share of pairs can reach ones that have a single word in common.
            alpha = min(resolve_alpha(made, pair_finder(made, "cpu"), Settings())[0], HARDLY_ALIKE)
            key = session.add_data(
                Workspace(made, replace(session.request().settings, alpha=alpha, similar_share=None, likeness=None))
            )
            # As files, so that more can be added.
            with suppress(InputError):  # A log may be too large for that.
                session.work(key).files = survey(Upload.of(made))[0]
        session.use_data(key)
        session.go_to("overview" if made.has_lists or made.log else "data")
        st.rerun()
