"""From parts with roles to checked tables, joining arrays to the ids that go with them."""

from collections.abc import Iterable, Mapping

import pandas as pd

from fairviz.core import schema
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.core.table import Table, distinct_ids
from fairviz.io.readers import names
from fairviz.io.readers.catalogue.details import one_row_each
from fairviz.io.readers.catalogue.items import (
    follow_vectors,
    named_id_column,
    order_is_doubtful,
    read_items,
    read_users,
)
from fairviz.io.readers.catalogue.knowledge import read_graph
from fairviz.io.readers.catalogue.rules import read_rules
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Choices, Settleable
from fairviz.io.readers.interactions.matrices import Axis, require_counted_from_zero, spell_out
from fairviz.io.readers.interactions.rows import read_interactions
from fairviz.io.readers.joins import require_joins
from fairviz.io.readers.logs.impressions import read_log
from fairviz.io.readers.part import Part
from fairviz.io.readers.vectors.embeddings import Vectors, align_dimensions, as_table, read_vectors, split_folded_bias
from fairviz.io.readers.vectors.row_ids import name_rows_by_number, name_rows_from_list, read_id_list

_ID_LISTS = {ITEM_ID: names.ITEM_IDS, USER_ID: names.USER_IDS}
_BIASES = {schema.ITEM_EMBEDDINGS: names.ITEM_BIAS, schema.USER_EMBEDDINGS: names.USER_BIAS}
_INTERACTION_ROLES = (*schema.LIST_ROLES, schema.TRAIN, schema.TEST)


def build_tables(parts: Mapping[str, Part], choices: Choices) -> dict[str, Table]:
    cells = {role: Cells(part, role, choices) for role, part in parts.items()}
    for role, part in parts.items():
        if part.matrix is not None and role not in (*schema.VECTOR_ROLES, *_INTERACTION_ROLES):
            raise part.error(f"a sparse matrix cannot be {role}. Give a table.")
        if part.frame.empty and part.matrix is None:
            raise part.error("it has no rows. Export it again, or remove it.")
    id_lists = {column: read_id_list(cells[role], column) for column, role in _ID_LISTS.items() if role in cells}
    vectors = {role: read_vectors(cells[role]) for role in schema.VECTOR_ROLES if role in cells}
    for role, bias_role in _BIASES.items():
        if bias_role in cells:
            _attach_bias(vectors.get(role), cells[bias_role])
    item_vectors = vectors.get(schema.ITEM_EMBEDDINGS) or vectors.get(schema.SIMILARITY_EMBEDDINGS)
    own_ids = [id_lists.get(ITEM_ID), item_vectors.ids if item_vectors else None]

    catalogue = _catalogue(id_lists.get(ITEM_ID), item_vectors, cells.get(schema.ITEMS))
    tables = _interactions(cells, id_lists, vectors.get(schema.USER_EMBEDDINGS), item_vectors, catalogue)
    if schema.IMPRESSIONS in cells:
        tables[schema.IMPRESSIONS] = read_log(cells[schema.IMPRESSIONS], catalogue)
    items = None
    if schema.ITEMS in cells:
        items = read_items(cells[schema.ITEMS], _distinct([*own_ids, *_used(tables, ITEM_ID)]))
    if schema.USERS in cells:
        user_vectors = vectors.get(schema.USER_EMBEDDINGS)
        tables[schema.USERS] = read_users(cells[schema.USERS], _user_ids(tables, id_lists, user_vectors))
    if schema.RULES in cells:
        tables[schema.RULES] = read_rules(cells[schema.RULES])
    for unnamed in (each for each in vectors.values() if each.ids is None):
        _name_rows(unnamed, id_lists, items, tables, parts)
    if schema.USER_EMBEDDINGS in vectors and schema.ITEM_EMBEDDINGS in vectors:
        align_dimensions(vectors[schema.USER_EMBEDDINGS], vectors[schema.ITEM_EMBEDDINGS])
        split_folded_bias(vectors[schema.USER_EMBEDDINGS], vectors[schema.ITEM_EMBEDDINGS])
    if items is not None:
        if ITEM_ID not in items.frame:
            follow_vectors(cells[schema.ITEMS], items, item_vectors)
        tables[schema.ITEMS] = one_row_each(items, ITEM_ID)
    if schema.KNOWLEDGE_GRAPH in cells:
        tables[schema.KNOWLEDGE_GRAPH] = read_graph(cells[schema.KNOWLEDGE_GRAPH], cells.get(names.ITEM_LINKS))
    tables |= {role: as_table(each) for role, each in vectors.items()}
    require_joins(tables)
    return {role: tables[role] for role in schema.ROLES if role in tables}


def _distinct(columns: Iterable[pd.Series | None]) -> pd.Index:
    found = [distinct_ids(column) for column in columns if column is not None]
    return pd.Index(pd.concat(found).unique() if found else [], dtype="str")


def _used(tables: Mapping[str, Table], column: str) -> list[pd.Series]:
    frames = (tables[role].frame for role in (*_INTERACTION_ROLES, schema.IMPRESSIONS) if role in tables)
    return [frame[column] for frame in frames if column in frame]


def _user_ids(tables: Mapping[str, Table], id_lists: Mapping[str, pd.Series], vectors: Vectors | None) -> pd.Index:
    return _distinct([_own_ids(id_lists.get(USER_ID), vectors), *_used(tables, USER_ID)])


def _own_ids(id_list: pd.Series | None, vectors: Vectors | None) -> pd.Series | None:
    """Of vectors, before any other table is read: their own, those listed for them, or their row numbers."""
    if vectors is None:
        return id_list
    if vectors.ids is None:
        return pd.Series(range(len(vectors.values))).astype("str") if id_list is None else id_list
    return pd.concat([id_list, vectors.ids])


def _attach_bias(vectors: Vectors | None, cells: Cells) -> None:
    frame = cells.part.frame
    if vectors is None or frame.shape != (len(vectors.values), 1):
        raise cells.part.error("a bias needs one number for each row of the matching embeddings, in their order.")
    vectors.bias = cells.numbers(frame.iloc[:, 0], "bias")
    vectors.part.mention(f"the biases of {cells.part.source} count in scores, not in similarity.")


def _catalogue(id_list: pd.Series | None, vectors: Vectors | None, items: Cells | None) -> pd.Index:
    """The item ids as far as they are known before the interactions are read."""
    known = [_own_ids(id_list, vectors)]
    if items is not None:
        key = named_id_column(items) or items.headers[0]
        known.append(items.part.frame[key].astype("str").str.strip())
    return _distinct(known)


def _interactions(
    cells: Mapping[str, Cells],
    id_lists: Mapping[str, pd.Series],
    users: Vectors | None,
    items: Vectors | None,
    catalogue: pd.Index,
) -> dict[str, Table]:
    sides = {USER_ID: users, ITEM_ID: items}
    axes = {column: Axis(id_lists.get(column), len(side.values) if side else None) for column, side in sides.items()}
    scores = cells[names.LIST_SCORES].part if names.LIST_SCORES in cells else None
    roles = [role for role in _INTERACTION_ROLES if role in cells]
    sizes = {}
    for role in (role for role in roles if cells[role].part.is_array):
        # The scores of an array bundle belong to the first lists in it.
        sizes[role] = spell_out(cells[role].part, role, axes, scores if role == roles[0] else None)
    tables = {role: read_interactions(cells[role], catalogue) for role in roles}
    named = {role: table for role, table in tables.items() if role not in sizes}
    for column, side in sides.items() if sizes else ():
        other_ids = _distinct([side.ids if side else None, *_used(named, column)])
        for role in (role for role in sizes if column in sizes[role] and column not in id_lists):
            require_counted_from_zero(cells[role].part, column, sizes[role][column], other_ids)
    return tables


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
    used = _used(tables, column)
    if column == ITEM_ID and items is not None and ITEM_ID in items.frame:
        listed = items.frame[ITEM_ID]
        n_rows = len(vectors.values)
        if order_is_doubtful(items, n_rows):
            problem = vectors.part.error(
                f"its rows have no ids, and {items.source} may have been sorted since they were written. "
                "List the ids in row order, in a file named item_ids.txt."
            )
            raise Settleable(problem, flag="--item-ids FILE")
        is_numbering = listed.str.fullmatch(r"\d{1,9}").all() and listed.astype(int).is_monotonic_increasing
        if not (is_numbering and listed.iloc[-1] == str(n_rows - 1)):
            return name_rows_from_list(vectors, listed, items.source)
        used.append(listed)
    # These tables may name strangers, so they show only that the first row is no padding.
    described = tables.get(schema.RULES if column == ITEM_ID else schema.USERS)
    names_zero = described is not None and bool((described.frame[column] == "0").any())
    return name_rows_by_number(vectors, _distinct(used), names_zero=names_zero)
