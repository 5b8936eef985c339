"""From parts with roles to checked tables, joining arrays to the ids that go with them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairviz.data import schema
from fairviz.data.intake import names
from fairviz.data.intake.cells import Cells
from fairviz.data.intake.choices import Choices
from fairviz.data.intake.interactions import read_interactions
from fairviz.data.intake.part import Part
from fairviz.data.intake.row_ids import is_shuffled_numbering, name_rows_by_number, name_rows_from_list
from fairviz.data.intake.vectors import Vectors, as_table, read_vectors, split_folded_bias
from fairviz.data.schema import ITEM_ID, RANK, SCORE, TITLE, USER_ID
from fairviz.data.table import Table, count, examples

_ID_LISTS = {ITEM_ID: names.ITEM_IDS, USER_ID: names.USER_IDS}
_BIASES = {schema.ITEM_EMBEDDINGS: names.ITEM_BIAS, schema.USER_EMBEDDINGS: names.USER_BIAS}
_INTERACTION_ROLES = (*schema.LIST_ROLES, schema.TRAIN, schema.TEST)


def build_tables(parts: Mapping[str, Part], choices: Choices) -> dict[str, Table]:
    cells = {role: Cells(part, role, choices) for role, part in parts.items()}
    for part in parts.values():
        if part.frame.empty:
            raise part.error("it has no rows. Export it again, or remove it.")
    id_lists = {column: _id_list(cells[role], column) for column, role in _ID_LISTS.items() if role in cells}
    vectors = {role: read_vectors(cells[role]) for role in schema.VECTOR_ROLES if role in cells}
    for role, bias_role in _BIASES.items():
        if bias_role in cells:
            _attach_bias(vectors.get(role), cells[bias_role])

    tables = {}
    for role in (role for role in _INTERACTION_ROLES if role in cells):
        if parts[role].is_array:
            _spell_out_array(parts[role], role, id_lists, parts.get(names.LIST_SCORES))
        tables[role] = read_interactions(cells[role])
    if schema.KNOWLEDGE_GRAPH in cells:
        tables[schema.KNOWLEDGE_GRAPH] = _knowledge_graph(cells[schema.KNOWLEDGE_GRAPH])
    items = _items(cells[schema.ITEMS]) if schema.ITEMS in cells else None

    for unnamed in (each for each in vectors.values() if each.ids is None):
        _name_rows(unnamed, id_lists, items, tables, parts)
    if schema.USER_EMBEDDINGS in vectors and schema.ITEM_EMBEDDINGS in vectors:
        split_folded_bias(vectors[schema.USER_EMBEDDINGS], vectors[schema.ITEM_EMBEDDINGS])
    if items is not None:
        if ITEM_ID not in items.frame:
            _name_items(items, vectors.get(schema.ITEM_EMBEDDINGS) or vectors.get(schema.SIMILARITY_EMBEDDINGS))
        tables[schema.ITEMS] = _one_row_each(items)
    tables |= {role: as_table(each) for role, each in vectors.items()}
    return {role: tables[role] for role in schema.ROLES if role in tables}


def _id_list(cells: Cells, column: str) -> pd.Series:
    header = cells.find(column, names.ANY_ID) or cells.headers[0]
    if len(cells.others(header)) and not cells.find(column, names.ANY_ID):
        raise cells.ask(column, f"it should list one {column} a row, but has several columns.")
    return cells.ids(cells.part.frame[header], column)


def _attach_bias(vectors: Vectors | None, cells: Cells) -> None:
    frame = cells.part.frame
    if vectors is None or frame.shape != (len(vectors.values), 1):
        raise cells.part.error("a bias needs one number for each row of the matching embeddings, in their order.")
    vectors.bias = cells.numbers(frame.iloc[:, 0], "bias")
    vectors.part.note(f"the biases of {cells.part.source} count in scores, not in similarity.")


def _spell_out_array(part: Part, role: str, id_lists: Mapping[str, pd.Series], scores: Part | None) -> None:
    """A users × k array of items, or pairs, as a long table. Row numbers become ids where ids were listed."""
    frame = part.frame
    if role in schema.LIST_ROLES and not part.has_header:
        n_users, width = frame.shape
        columns = {USER_ID: np.repeat(np.arange(n_users), width), ITEM_ID: frame.to_numpy().ravel()}
        frame = pd.DataFrame(columns | {RANK: np.tile(np.arange(width), n_users)}, index=frame.index.repeat(width))
        if scores is not None and scores.frame.shape == (n_users, width):
            frame[SCORE] = scores.frame.to_numpy().ravel()
        part.note("each row is taken as one user's list, best first.")
    elif not part.has_header:
        if frame.shape[1] != 2:
            raise part.error("an array of interactions needs two columns, user and item. Or pass a sparse matrix.")
        frame = frame.set_axis([USER_ID, ITEM_ID], axis=1)
    for column, ids in id_lists.items():
        rows = frame[column].to_numpy()
        if rows.dtype.kind not in "iu":
            continue
        if rows.max() >= len(ids) or rows.min() < -1:
            raise part.error(f"its numbers should be rows of the {len(ids):,} {column}s, but reach {rows.max()}.")
        frame = frame.assign(**{column: np.append(ids.to_numpy(object), "-1")[rows]})
        part.note(f"its numbers are taken as rows of {column}s.")
    if (padding := frame[USER_ID].astype("str") == "[PAD]").any():
        part.note("the padding user's row is left out.")
    part.frame, part.has_header = frame[~padding.to_numpy()], True


def _name_rows(
    vectors: Vectors,
    id_lists: Mapping[str, pd.Series],
    items: Table | None,
    tables: Mapping[str, Table],
    parts: Mapping[str, Part],
) -> None:
    column = vectors.id_column
    if column in id_lists:
        return name_rows_from_list(vectors, id_lists[column], parts[_ID_LISTS[column]].source)
    used = [table.frame[column] for table in tables.values() if column in table.frame]
    if column == ITEM_ID and items is not None and ITEM_ID in items.frame:
        listed = items.frame[ITEM_ID]
        if is_shuffled_numbering(listed):
            raise vectors.part.error(
                f"its rows could follow the order of {items.source}, or be numbered by its ids. "
                "List the ids in row order, with --item-ids FILE or a file named item_ids.txt."
            )
        if not (listed.str.fullmatch(r"\d+").all() and listed.iloc[-1] == str(len(vectors.values) - 1)):
            return name_rows_from_list(vectors, listed, items.source)
        used.append(listed)
    return name_rows_by_number(vectors, pd.Index(pd.concat(used).unique() if used else [], dtype="str"))


def _items(cells: Cells) -> Table:
    part = cells.part
    key, title = cells.find(ITEM_ID, names.ANY_ID), cells.find(TITLE, ask=False)
    if not part.has_header:
        key, title = (None, "1") if len(cells.headers) == 1 else (key or "1", title or "2")
        part.note("it has no header, so it is taken as " + ("titles." if key is None else "ids, then titles."))
    frame = part.frame[cells.others(key, title)].map(lambda cell: cell if np.isscalar(cell) else _flat(cell))
    frame = frame.astype("str").fillna("").rename(columns={TITLE: "title (other)", ITEM_ID: "item_id (other)"})
    if title is not None:
        frame.insert(0, TITLE, part.frame[title].astype("str").fillna("").str.strip())
    if key is not None:
        frame.insert(0, ITEM_ID, cells.ids(part.frame[key], ITEM_ID))
    return Table(frame, part.source, part.notes)


def _flat(cell: object) -> str:
    return "|".join(map(str, cell)) if isinstance(cell, list | np.ndarray) else "" if cell is None else str(cell)


def _name_items(items: Table, vectors: Vectors | None) -> None:
    """Embedding Projector metadata has no ids: its rows follow the vectors'."""
    if vectors is None or vectors.ids is None or len(vectors.ids) != len(items.frame):
        found = "there are none" if vectors is None else f"there are {len(vectors.values):,} of those"
        raise items.error(
            f"it has no item_id column, so its {len(items.frame):,} rows must follow the item vectors, but "
            f"{found}. Add ids, or name their column with --column items.item_id=HEADER."
        )
    items.frame.insert(0, ITEM_ID, vectors.ids.to_numpy())
    items.note(f"its rows follow those of {vectors.part.source}.")


def _one_row_each(items: Table) -> Table:
    if (repeats := items.frame.duplicated(ITEM_ID)).any():
        ids = items.frame[ITEM_ID][repeats].unique()
        items.note(f"{count(len(ids), 'id')} in several rows, of which the first is used: {examples(ids)}.")
        items.frame = items.frame[~repeats]
    return items


def _knowledge_graph(cells: Cells) -> Table:
    columns = schema.ID_COLUMNS[schema.KNOWLEDGE_GRAPH]
    part = cells.part
    found = {
        name: cells.ids(part.frame[cells.require(name, position=place)], name) for place, name in enumerate(columns)
    }
    return Table(pd.DataFrame(found), part.source, part.notes)
