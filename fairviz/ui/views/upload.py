"""The upload box of the Data page, and the table in which each file's reading can be changed."""

from collections.abc import Sequence

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fairviz.core.errors import InputError
from fairviz.core.schema import CANDIDATES, ITEM_EMBEDDINGS, RECOMMENDATIONS, TITLE, TRAIN, USER_EMBEDDINGS
from fairviz.core.table import count
from fairviz.io.readers.choices import NONE, Choices
from fairviz.io.survey import Cell, Row, survey
from fairviz.io.upload import COLUMN, DECIMAL, ENCODING, ROLE, WHERE, Upload, require_upload_size
from fairviz.ui import blocks, models, session, state
from fairviz.ui.library import UPLOAD_HOURS
from fairviz.ui.work import SHELF
from fairviz.workspace.saved import SUFFIX, unpack_analysis
from fairviz.workspace.workspace import Workspace

LABELS = {ROLE: "Role", ENCODING: "Encoding", DECIMAL: "Decimal mark", WHERE: "Lists to use"}
MODEL_ROLES = {ITEM_EMBEDDINGS, USER_EMBEDDINGS, RECOMMENDATIONS, CANDIDATES}
UNCHANGED = "The data that was open is unchanged."


def show() -> None:
    current = session.work().files
    if current:
        blocks.heading("Add files.", "They join those in the table.")
    else:
        blocks.heading("Bring your own.", "Item vectors, with user vectors or lists. Train, test and titles help.")
    # A new key empties the box, whether its files were taken or refused.
    round_, message = st.session_state.get("upload", (0, None))
    files = st.file_uploader(
        "Files, a zip or a saved analysis",
        accept_multiple_files=True,
        key=f"files_{round_}",
        help="CSV, TSV, Parquet, xlsx, JSON, npy, npz, safetensors, word2vec text and more.",
    )
    if files:
        try:
            text, kind = _take(files, current.upload if current else Upload()), "info"
        except InputError as error:
            text, kind = f"{error} {UNCHANGED}", "error"
        st.session_state["upload"] = round_ + 1, text and (session.data_key(), text, kind)
        _release(files)
        st.rerun()
    if message and message[0] == session.data_key():
        blocks.notice(*message[1:])
    blocks.text(
        f"Whoever has an upload's link can see it; no one else can find it. It expires after {UPLOAD_HOURS} hours.",
        quiet=True,
    )


def _release(files: Sequence[UploadedFile]) -> None:
    """Streamlit would keep their bytes until the session ends, outside the server's bounds on memory."""
    if (context := get_script_run_ctx()) is not None:
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


def _take(files: Sequence[UploadedFile], upload: Upload) -> str:
    """Returns what the visitor should be told."""
    if any(file.name.endswith(SUFFIX) for file in files):
        if len(files) > 1:
            raise InputError("A saved analysis is complete. Drop it by itself.")
        require_upload_size(files[0].size)
        session.use_data(session.add_data(unpack_analysis(files[0].name, files[0].getvalue(), Choices())))
        return ""
    added, first = [(file.name, file.getvalue()) for file in files], session.dataset()
    if upload.files and len((alone := Upload().with_files(added)).files) > 1:
        with st.spinner("Reading…"):
            surveyed, second = survey(alone)
        if (
            second is not None
            and second.has_lists
            and first.has_lists
            and MODEL_ROLES & first.tables.keys() & second.tables.keys()
        ):
            first_name = models.name_of_open_data()
            session.work(key := session.add_data(Workspace(second))).files = surveyed
            session.use_data(key)
            state.put("models", models.identity(first))
            return f"These files are a model of their own, so they were opened beside {first_name}. Compare has both."
    _open(upload.with_files(added))
    return ""


def _open(upload: Upload) -> None:
    """Files that can be read become new data, so that a link to the old goes on showing what it showed."""
    old_key, old = session.data_key(), session.work()
    with st.spinner("Reading…"):
        surveyed, dataset = survey(upload) if upload.files else (None, None)
    if dataset is None:
        old.files = surveyed
        return
    log, new = session.dataset().tables.get(TRAIN), session.work(key := session.add_data(Workspace(dataset)))
    new.files, new.name = surveyed, old.name if old.files else ""
    if log is not None and log.equals(dataset.tables.get(TRAIN)):
        new.training, new.recipe, old.training = old.training, old.recipe, None
    session.use_data(key)
    if old.files and not (old.runs or old.training):
        SHELF.forget(old_key, session.visitor())
    elif old.files and old.files.problem:
        old.files = None


def _edit(upload: Upload) -> None:
    _open(upload)
    st.rerun()


def table() -> None:
    if (current := session.work().files) is None:
        return
    upload = current.upload
    with st.container(horizontal=True, vertical_alignment="center"):
        blocks.heading("Your files,", "as they were understood. Change whatever is wrong.")
        if st.button("Remove all", help="Start again with other files."):
            _edit(Upload())
    if current.problem:
        marked = [f"{row.name} needs a change, below." for row in current.rows if row.problem == current.problem]
        blocks.notice(f"{marked[0] if marked else current.problem} {UNCHANGED}", "error")
    for number, row in enumerate(current.rows):
        with st.container(key=f"file_{number}"):
            if edited := _row(row, upload, f"{current.edition}_{number}"):
                _edit(edited)


def _row(row: Row, upload: Upload, key: str) -> Upload | None:
    """The upload as this row was edited, if it was."""
    name, cells, remove = st.columns([4, 19, 1])
    with name:
        blocks.heading(row.name, "" if row.n_rows is None else count(row.n_rows, "row"))
    if row.problem:
        blocks.notice(row.problem, "warning")
        if row.preview is not None:
            st.dataframe(row.preview, height=150)
    elif any(cell.topic[1:] == (COLUMN, TITLE) and cell.value == NONE for cell in row.cells):
        blocks.text("No column is taken as the title, so the ids serve as titles.", quiet=True)
    with cells.container(horizontal=True, gap="xsmall"):
        answers = [(cell, _select(cell, f"cell_{key}_{place}")) for place, cell in enumerate(row.cells)]
    # A sheet leaves with its workbook.
    if remove.button("", icon=":material/delete:", key=f"remove_{key}", help="Remove this file", type="tertiary"):
        return upload.without(row.file)
    return next(
        (upload.answered(c.topic, answer) for c, answer in answers if answer is not None and answer != c.value), None
    )


def _select(cell: Cell, key: str) -> str | None:
    options = list(cell.options)
    return st.selectbox(
        LABELS.get(cell.topic.kind, cell.topic.detail),
        options,
        None if cell.value is None else options.index(cell.value),
        format_func=cell.options.__getitem__,
        key=key,
        placeholder="Choose",
        width=180 if cell.topic.kind == ROLE else 125,
    )
