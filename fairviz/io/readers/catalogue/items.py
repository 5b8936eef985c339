"""The items and users tables: titles and whatever else is known of each."""

import numpy as np
import pandas as pd

from fairviz.core.schema import ITEM_ID, QUERY, TITLE, USER_ID, WEIGHT, WEIGHT_KEY
from fairviz.core.table import Table
from fairviz.core.text import examples, plain
from fairviz.io.readers import names
from fairviz.io.readers.catalogue.details import one_row_each, read_details
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import NONE
from fairviz.io.readers.vectors.embeddings import Vectors


def named_id_column(cells: Cells) -> str | None:
    return cells.find(ITEM_ID, names.ANY_ID)


def read_items(cells: Cells, known_ids: pd.Index) -> Table:
    """`known_ids` are the item ids of the other tables."""
    part = cells.part
    key = named_id_column(cells)
    title = cells.find(TITLE, ask=False)
    is_key_in_doubt = cells.answer(ITEM_ID) is None and (key is None or _matches(part.frame[key], known_ids) <= 0.5)
    if is_key_in_doubt:
        key = _column_of_known_ids(cells, known_ids) or key
    if not part.has_header:
        has_ids_first = key is None and len(cells.headers) > 1 and cells.answer(ITEM_ID) != NONE
        if has_ids_first:
            key = cells.headers[0]
        title = title or (None if cells.answer(TITLE) == NONE else next(iter(cells.others(key)), None))
        meanings = [{key: "ids", title: "titles"}[header] for header in cells.headers if header in (key, title)]
        part.note(f"it has no header, so it is taken as {', then '.join(meanings)}.")
    title = cells.take(TITLE, None if title == key and cells.answer(TITLE) is None else title)
    cells.take(ITEM_ID, key)
    frame = read_details(cells, key, title).rename(columns={TITLE: "title (other)", ITEM_ID: "item_id (other)"})
    if title is not None:
        frame.insert(0, TITLE, part.frame[title].astype("str").fillna("").str.strip())
    if key is not None:
        frame.insert(0, ITEM_ID, cells.ids(part.frame[key], ITEM_ID))
    return Table(frame, part.source, part.notes)


def read_users(cells: Cells, known_ids: pd.Index | None = None) -> Table:
    """`known_ids` are the user ids of the other tables."""
    part = cells.part
    key = cells.require(USER_ID, QUERY, names.ANY_ID, position=0)
    frame = read_details(cells, key).rename(columns={USER_ID: "user_id (other)"})
    ids = cells.ids(part.frame[key], USER_ID)
    if known_ids is not None and ids.str.fullmatch(r"\d+\.0").all():
        whole = ids.str.removesuffix(".0")
        if _matches(whole, known_ids) > _matches(ids, known_ids) == 0:
            part.mention(f"{USER_ID} is written as decimals, unlike in the other tables; 12.0 is read as 12.")
            ids = whole
    frame.insert(0, USER_ID, ids)
    table = one_row_each(Table(frame, part.source, part.notes), USER_ID)
    weight = cells.find(WEIGHT, ask=False)
    # A person's weight may be in kilograms.
    may_be_kilograms = weight and plain(weight) == WEIGHT and not (cells.answer(WEIGHT) or names.matching([key], QUERY))
    if may_be_kilograms:
        cells.take(WEIGHT, None)
        part.note(f"'{weight}' is not taken for how often a list is shown. If it is that, name the column traffic.")
    elif weight:
        table.frame.attrs[WEIGHT_KEY] = weight
    return table


def _matches(column: pd.Series, known_ids: pd.Index) -> float:
    """The share of the known ids that the column holds, or of its rows that are such ids if it has fewer."""
    found = (known_ids.get_indexer(column.astype("str").str.strip().unique()) >= 0).sum()
    return found / max(min(len(known_ids), len(column)), 1)


def _column_of_known_ids(cells: Cells, known_ids: pd.Index) -> str | None:
    frame = cells.part.frame
    shares = {header: _matches(frame[header], known_ids) for header in cells.headers[:50]}
    # An id tells the rows apart, which a year or a price that happens to equal some ids does not.
    fitting = [h for h, share in shares.items() if share > 0.5 and frame[h].astype("str").nunique() > 0.9 * len(frame)]
    best = [header for header in fitting if shares[header] == max(map(shares.__getitem__, fitting))]
    if any(not frame[header].astype("str").equals(frame[best[0]].astype("str")) for header in best[1:]):
        raise cells.ask(ITEM_ID, f"{examples(best)} each hold the item ids of the other tables.")
    if best and cells.part.has_header:
        cells.part.mention(f"'{best[0]}' holds the item ids of the other tables, and is taken as the id.")
    return next(iter(best), None)


def follow_vectors(cells: Cells, items: Table, vectors: Vectors | None) -> None:
    """Embedding Projector metadata has no ids, and neither have its vectors: the rows go together."""
    if vectors is None or vectors.ids is None or len(vectors.ids) != len(items.frame):
        found = "there are none" if vectors is None else f"there are {len(vectors.values):,} of those"
        raise cells.ask(
            ITEM_ID,
            f"it has no item_id column, and its {len(items.frame):,} rows cannot follow the item vectors, as {found}.",
        )
    is_order_in_doubt = cells.answer(ITEM_ID) != NONE and (vectors.has_own_ids or _is_sorted_by_title(items))
    if is_order_in_doubt:
        raise cells.ask(
            ITEM_ID,
            f"no column holds the ids of {vectors.part.source} ({examples(vectors.ids, 3)}), and nothing shows "
            "that its rows are in the same order.",
            {header: f"The ids are in '{header}'" for header in cells.headers[:3]}
            | {NONE: "The rows are in the order of the vectors"},
        )
    items.frame.insert(0, ITEM_ID, vectors.ids.to_numpy())
    items.mention(f"its rows follow those of {vectors.part.source}.")


def _is_sorted_by_title(items: Table) -> bool:
    """Then the order is a spreadsheet's, and not the model's."""
    is_too_bare_to_tell = TITLE not in items.frame or len(items.frame) < 4 or items.frame.shape[1] < 2
    if is_too_bare_to_tell:
        return False
    titles = items.frame[TITLE]
    return titles.is_monotonic_increasing or titles.str.casefold().is_monotonic_increasing


def order_is_doubtful(items: Table, n_vectors: int) -> bool:
    """Whether an array's rows could follow something other than the order of this table."""
    ids = items.frame[ITEM_ID]
    # The Projector's format is defined by row order, and a bare list of ids has no other purpose.
    if items.frame.shape[1] == 1 or names.is_projector_metadata(items.source):
        return False
    if ids.str.fullmatch(r"\d{1,9}").all():
        ids = ids.astype(np.int64)
        if ids.max() <= n_vectors and not ids.is_monotonic_increasing:
            return True
    return _is_sorted_by_title(items) and not ids.is_monotonic_increasing
