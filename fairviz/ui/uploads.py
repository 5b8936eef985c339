"""What becomes of a visitor's files: new data, more of the open data, or another model beside it."""

from collections.abc import Sequence

import streamlit as st

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.schema import CANDIDATES, IMPRESSIONS, ITEM_EMBEDDINGS, RECOMMENDATIONS, TRAIN, USER_EMBEDDINGS
from fairviz.core.text import count
from fairviz.io.inventory import Inventory, inventory_of
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.names import likely_role
from fairviz.io.upload import ROLE, Topic, Upload, require_upload_size
from fairviz.ui import models, session
from fairviz.ui.work import SHELF
from fairviz.workspace.saved import SUFFIX, unpack_analysis
from fairviz.workspace.workspace import Workspace

Files = Sequence[tuple[str, bytes]]
LIST_ROLES = {RECOMMENDATIONS, CANDIDATES}
DEFINING_ROLES = {ITEM_EMBEDDINGS, USER_EMBEDDINGS, TRAIN, IMPRESSIONS}


def tell(text: str, kind: str = "info") -> None:
    """It is shown beside the upload box, while this data is open and until the next upload."""
    st.session_state["upload_message"] = session.data_key(), text, kind


def message() -> tuple[str, str]:
    data, text, kind = st.session_state.get("upload_message", (None, "", "info"))
    return (text, kind) if data == session.data_key() else ("", kind)


def take(files: Files) -> None:
    work = session.work()
    work.undecided = []
    if any(name.endswith(SUFFIX) for name, _ in files):
        return _open_saved(files)
    alone, dataset = inventory_of(Upload().with_files(files))
    is_whole = dataset is not None and dataset.has_lists
    if work.pending and not is_whole:
        edit(work.pending.upload.mended(files))
    elif work.is_pending_alone or not work.is_own:
        _open(alone, dataset)
    elif _may_be_another_model(alone):
        work.undecided = list(files)
    else:
        join(files)


def _open_saved(files: Files) -> None:
    if len(files) > 1:
        raise InputError("A saved analysis is complete. Drop it by itself.")
    name, content = files[0]
    require_upload_size(len(content))
    key = session.add_data(unpack_analysis(name, content, Choices()))
    session.work(key).is_own = True
    session.use_data(key)


def _roles(files: Inventory) -> list[str | None]:
    """A file that could not be read goes by its name."""
    return [cell.value or likely_role(row.name) for row in files.rows for cell in row.cells if cell.topic.kind == ROLE]


def _may_be_another_model(files: Inventory) -> bool:
    """Joined to the open data, they would change its figures under the same name."""
    dataset = session.dataset()
    rivals: set[str | None] = {*(DEFINING_ROLES & dataset.sources.keys())}
    if dataset.has_lists:
        rivals |= {None, *LIST_ROLES}
    return any(role in rivals for role in _roles(files))


def join(files: Files) -> None:
    """Data that came from no files of this visitor, as a saved or a trained one, is first written out as files."""
    work = session.work()
    work.undecided = []
    work.is_pending_alone = False
    upload = work.files.upload if work.files else Upload.of(session.dataset())
    edit(upload.with_files(files))


def open_alone(files: Files) -> None:
    session.work().undecided = []
    session.work().is_pending_alone = True
    _open(*inventory_of(Upload().with_files(files)))


def edit(upload: Upload) -> None:
    """Files that can be read become new data, so that a link to the old goes on showing what it showed."""
    work = session.work()
    if not upload.files:
        work.pending = None
        work.is_pending_alone = False
    elif work.is_own and not work.is_pending_alone:
        _revise(*inventory_of(upload))
    else:
        _open(*inventory_of(upload))


def _open(files: Inventory, dataset: Dataset | None) -> None:
    work = session.work()
    if dataset is None:
        work.pending = files
        return
    work.pending = None
    work.is_pending_alone = False
    key = session.add_data(Workspace(dataset))
    session.work(key).is_own = True
    session.work(key).files = files
    session.use_data(key)


def _revise(files: Inventory, dataset: Dataset | None) -> None:
    old_key = session.data_key()
    old = session.work()
    if dataset is None:
        old.pending = files
        return
    old.pending = None
    name = models.name_of_open_data()
    key = models.add_copy(dataset, name, with_runs=True)
    new = session.work(key)
    new.files = files
    new.name = old.name
    interactions = session.dataset().tables.get(TRAIN)
    if interactions is not None and interactions.equals(dataset.tables.get(TRAIN)):
        new.training = old.training
        new.recipe = old.recipe
        old.training = None
    if _keeps_its_settings(dataset):
        session.continue_with(key)
    else:
        session.use_data(key)
    n_left = len(old.runs) - len(new.runs)
    if n_left or old.training:
        old.name = f"{name}, as it was"
    else:
        SHELF.forget(old_key, session.visitor())
    if n_left:
        tell(f"The figures have changed, so {count(n_left, 'run')} stayed with “{old.name}”, under Data set.")


def _keeps_its_settings(dataset: Dataset) -> bool:
    """Whether the same α means the same pairs, and every column that a setting may name is still there."""
    old = session.dataset()
    has_columns = {*old.items} <= {*dataset.items} and {*old.users} <= {*dataset.users}
    return has_columns and old.fingerprint == dataset.fingerprint and (old.log is None) == (dataset.log is None)


def take_model(files: Files) -> None:
    work = session.work()
    work.undecided = []
    if any(name.endswith(SUFFIX) for name, _ in files):
        raise InputError("A saved analysis is no single model. Drop it in the first box, or add its files.")
    upload = Upload().with_files(files)
    found, dataset = inventory_of(upload)
    is_whole = dataset is not None and dataset.has_lists
    are_further_files = not is_whole and len(upload.files) > 1
    if work.pending_model and are_further_files:
        upload = work.pending_model.upload.mended(files)
    elif len(found.rows) == 1 and not is_whole:
        # One file can be a model only as its lists, whatever it is called.
        upload = upload.answered(Topic(found.rows[0].name, ROLE), RECOMMENDATIONS)
    edit_model(upload)


def edit_model(upload: Upload) -> None:
    work = session.work()
    work.pending_model = None
    if not upload.files:
        return
    files, dataset = inventory_of(upload)
    problem = files.problem if dataset is None else _why_not_comparable(dataset)
    if dataset is None or problem:
        work.pending_model = Inventory(upload, files.rows, problem)
        return
    name = models.name_of_open_data()
    session.work(models.add_beside(dataset)).files = files
    tell(f"“{dataset.name}” was added. Compare sets it against “{name}”, which is unchanged and stays the baseline.")


def _why_not_comparable(model: Dataset) -> str:
    first = session.dataset()
    if not model.has_lists:
        return "A model needs lists, or vectors of both users and items."
    if not model.user_ids.isin(first.user_ids).any():
        return "This model has none of the open data's users, so the two cannot be compared."
    if not model.item_ids.isin(first.item_ids).any():
        return "This model has none of the open data's items, so the two cannot be compared."
    return ""
