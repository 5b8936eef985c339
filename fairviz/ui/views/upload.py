"""The upload boxes of the Data page, and the tables in which each file's reading can be changed."""

from collections.abc import Callable

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.core.schema import TITLE
from fairviz.core.text import count, examples
from fairviz.io.inventory import Cell, Inventory, Row
from fairviz.io.readers.choices import NONE
from fairviz.io.upload import COLUMN, DECIMAL, ENCODING, ROLE, WHERE, Upload
from fairviz.ui import blocks, controls, internals, models, session, uploads
from fairviz.ui.controls import Tie
from fairviz.ui.library import UPLOAD_HOURS

LABELS = {ROLE: "Role", ENCODING: "Encoding", DECIMAL: "Decimal mark", WHERE: "Lists to use"}
UNCHANGED = "The data that was open is unchanged."
FORMATS = "CSV, TSV, Parquet, xlsx, JSON, npy, npz, safetensors, word2vec text and more."
Edit = Callable[[Upload], None]


def show() -> None:
    work = session.work()
    if work.is_own:
        blocks.heading("Add files.", f"They join “{models.name_of_open_data()}”.")
    else:
        blocks.heading("Bring your own.", "Item vectors, with user vectors or lists. Train, test and titles help.")
    _box("files", "Files, a zip or a saved analysis", uploads.take)
    if work.undecided:
        _ask(work.undecided)
    if session.dataset().has_lists:
        blocks.heading("Add another model.", "To compare with this one, which stays the baseline.")
        _box("model", "Its zip, its files or one file of its lists", uploads.take_model)
    blocks.notice(*uploads.message())
    blocks.text(
        f"Whoever has an upload's link can see it; no one else can find it. It expires after {UPLOAD_HOURS} hours.",
        quiet=True,
    )


def _box(name: str, label: str, take: Callable[[uploads.Files], None]) -> None:
    # A new key empties the box, whether its files were taken or refused.
    n_uploads = st.session_state.get(f"uploads_{name}", 0)
    with st.container(key=f"box_{name}"):
        files = st.file_uploader(label, accept_multiple_files=True, key=f"upload_{name}_{n_uploads}", help=FORMATS)
    if not files:
        return
    with st.spinner("Reading…"):
        uploads.tell("")
        try:
            take([(file.name, file.getvalue()) for file in files])
        except InputError as error:
            uploads.tell(f"{error} {UNCHANGED}", "error")
        st.session_state[f"uploads_{name}"] = n_uploads + 1
        internals.release(files)
    st.rerun()


def _ask(files: uploads.Files) -> None:
    name = models.name_of_open_data()
    names = examples([file for file, _ in files], 3)
    blocks.notice(
        f"{names} may be data of its own. Added to “{name}”, it would change the figures under that name.", "warning"
    )
    with st.container(horizontal=True):
        if session.dataset().has_lists:
            controls.button("Add as another model", uploads.take_model, files, type="primary")
        controls.button("Add to this data", uploads.join, files)
        controls.button("Open by itself", uploads.open_alone, files)


def tables() -> None:
    work = session.work()
    if work.pending_model:
        _table("The other model's files,", work.pending_model, "model", uploads.edit_model, can_discard=True)
    files = work.pending or work.files
    if files:
        _table("Your files,", files, "file", uploads.edit, can_discard=files is work.pending)


def _table(title: str, files: Inventory, name: str, edit: Edit, *, can_discard: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        blocks.heading(title, "as they were understood. Change whatever is wrong.")
        if can_discard:
            help_text = "Leaves out what could not be opened."
            controls.button("Discard", edit, Upload(), name=f"discard_{name}", help=help_text)
    if files.problem:
        marked = [f"{row.name} needs a change, below." for row in files.rows if row.problem == files.problem]
        blocks.notice(f"{marked[0] if marked else files.problem} {UNCHANGED}", "error")
    for number, row in enumerate(files.rows):
        with st.container(key=f"{name}_{number}"):
            _row(row, files, f"{name}_{number}", edit)


def _row(row: Row, files: Inventory, name: str, edit: Edit) -> None:
    title, cells, remove = st.columns([4, 19, 1])
    with title:
        blocks.heading(row.name, "" if row.n_rows is None else count(row.n_rows, "row"))
    if row.problem:
        blocks.notice(row.problem, "warning")
        if row.preview is not None:
            st.dataframe(row.preview, height=150)
    elif any(cell.topic[1:] == (COLUMN, TITLE) and cell.value == NONE for cell in row.cells):
        blocks.text("No column is taken as the title, so the ids serve as titles.", quiet=True)
    with cells.container(horizontal=True, gap="xsmall"):
        for place, cell in enumerate(row.cells):
            _select(cell, files, f"cell_{name}_{place}", edit)
    with remove:
        # A sheet leaves with its workbook.
        without = files.upload.without(row.file)
        is_needed = not without.files and files is session.work().files
        look = {"icon": ":material/delete:", "help": "Remove this file", "type": "tertiary"}
        controls.button("", edit, without, name=f"remove_{name}", about=files.edition, disabled=is_needed, **look)


def _select(cell: Cell, files: Inventory, name: str, edit: Edit) -> None:
    controls.select(
        LABELS.get(cell.topic.kind, cell.topic.detail),
        cell.options,
        Tie(name, cell.value, lambda answer: edit(files.upload.answered(cell.topic, answer))),
        required=False,
        placeholder="Choose",
        width=180 if cell.topic.kind == ROLE else 125,
    )
