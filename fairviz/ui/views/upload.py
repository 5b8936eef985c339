"""The upload box of the Data page, and the questions that ambiguous files raise."""

from collections.abc import Sequence

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fairviz.base import limits
from fairviz.base.errors import InputError
from fairviz.data.intake.choices import Ambiguous, Choices
from fairviz.data.intake.sources import from_bytes
from fairviz.data.loading import open_sources
from fairviz.experiments.saved import SUFFIX, Analysis, unpack_analysis
from fairviz.ui import blocks, session
from fairviz.ui.library import LIBRARY, UPLOAD_HOURS


def show() -> None:
    blocks.heading("Bring your own.", "Item vectors, with user vectors or lists. Train, test and titles help.")
    st.file_uploader(
        "Files, a zip or a saved analysis",
        accept_multiple_files=True,
        key="files",
        on_change=_open_files,
        args=(Choices(),),
        help="CSV, TSV, Parquet, xlsx, JSON, npy, npz, safetensors, word2vec text and more. "
        "Name each file after its role, such as item_embeddings, user_embeddings, recommendations, train, test, items.",
    )
    problem = st.session_state.get("upload_problem") if st.session_state["files"] else None
    if isinstance(problem, Ambiguous):
        _ask(problem)
    elif problem is not None:
        blocks.notice(f"{problem} The data that was open is unchanged.", "error")
    blocks.text(
        f"Whoever has an upload's link can see it; no one else can find it. It expires after {UPLOAD_HOURS} hours.",
        quiet=True,
    )


def _read(files: Sequence[UploadedFile], choices: Choices) -> Analysis:
    remedy = "Run `fairviz serve FOLDER` where the files are."
    limits.require_within(sum(file.size for file in files), limits.UPLOAD_BYTES, "bytes", "The upload", remedy)
    if saved := [file for file in files if file.name.endswith(SUFFIX)]:
        if len(files) > 1:
            raise InputError("A saved analysis is complete. Remove the other files.")
        return unpack_analysis(saved[0].name, saved[0].getvalue())
    sources = [source for file in files for source in from_bytes(file.name, file.getvalue())]
    return Analysis(
        open_sources(files[0].name.removesuffix(".zip") if len(files) == 1 else "upload", sources, {}, choices)
    )


def _open_files(choices: Choices) -> None:
    st.session_state.update(upload_choices=choices, upload_problem=None)
    if files := st.session_state["files"]:
        try:
            session.use_data(LIBRARY.add(_read(files, choices)))
        except InputError as error:
            # Without its traceback, which would keep the files' contents alive.
            st.session_state["upload_problem"] = error.with_traceback(None)


def _ask(question: Ambiguous) -> None:
    choices, key = st.session_state["upload_choices"], f"answer_{hash(question.problem)}"

    def answer() -> None:
        _open_files(choices.answered(question, st.session_state[key]))

    blocks.notice(question.problem, "warning")
    if question.preview is not None:
        st.dataframe(question.preview, height=150)
    prompts = {
        "roles": "The role of the file shown",
        "columns": "Which column is it?",
        "where": "Which one should be used?",
    }
    st.selectbox(
        "Which is it?" if question.meanings else prompts.get(question.field, f"Choose the {question.field}"),
        question.options,
        None,
        format_func=lambda option: question.meanings.get(option, option),
        key=key,
        on_change=answer,
    )
