"""Checked tables in, one `Dataset` out. Whatever does not line up is written into its notes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import limits, schema
from fairviz.core.arrays import EMPTY, Array, pack_lists, slots
from fairviz.core.dataset import Dataset, Embeddings, Model
from fairviz.core.errors import InputError
from fairviz.core.lists import note_on_missing_vectors
from fairviz.core.log import LogTable
from fairviz.core.rules import Rules
from fairviz.core.schema import BIAS, ITEM_ID, RANK, SCORE, TITLE, USER_ID
from fairviz.core.table import Routine, Table, are_among, distinct_ids
from fairviz.core.text import count, examples
from fairviz.core.user_groups import USERS_LEFT_OUT
from fairviz.io.contexts import context_of, own_pages, traffic_of

# Without one of these, the catalogue is only the items that occur somewhere.
CATALOGUE_ROLES = (schema.ITEM_EMBEDDINGS, schema.ITEMS, schema.SIMILARITY_EMBEDDINGS)
NO_TRAIN = "There is no train table, so items that a user has seen cannot be kept out of the lists."
# Parquet keeps a frame's attrs. A saved table without this one is from a release in which every | split a cell.
GROUPS_BY_COLUMN = {"fairviz.groups": 2}


def assemble(name: str, tables: Mapping[str, Table], catalogue: pd.Index | None = None) -> Dataset:
    """`catalogue` takes the place of the tables' own, so that several models can share one."""
    notes = [note for table in tables.values() for note in table.notes]
    for role in {schema.ITEMS, schema.USERS} & tables.keys():
        tables[role].frame.attrs |= GROUPS_BY_COLUMN
    user_ids = _users(tables)
    item_ids = _catalogue(tables) if catalogue is None else catalogue
    limits.require_within(len(item_ids), limits.ITEMS, "items", name, "Audit a part of the catalogue.")
    limits.require_within(len(user_ids), limits.USERS, "users", name, "Audit a sample of the users.")
    aligner = _Aligner(tables, user_ids, item_ids, notes)

    own_vectors = aligner.vectors(schema.ITEM_EMBEDDINGS)
    other_vectors = aligner.vectors(schema.SIMILARITY_EMBEDDINGS)
    user_vectors = aligner.vectors(schema.USER_EMBEDDINGS)
    if user_vectors and own_vectors and user_vectors.values.shape[1] != own_vectors.values.shape[1]:
        raise tables[schema.USER_EMBEDDINGS].error(
            f"its vectors have {user_vectors.values.shape[1]} dimensions, but those of "
            f"{tables[schema.ITEM_EMBEDDINGS].source} have {own_vectors.values.shape[1]}. Export both from "
            "one model, and name a bias column 'bias'."
        )
    similarity = other_vectors or own_vectors
    layout = aligner.vectors(schema.LAYOUT)
    seen = aligner.interactions(schema.TRAIN)
    supplied = aligner.lists(schema.RECOMMENDATIONS)
    if seen is not None and supplied is not None:
        aligner.note_seen_items(supplied, seen)
    traffic = traffic_of(tables, user_ids, notes)
    logged = tables.get(schema.IMPRESSIONS)
    dataset = Dataset(
        name=name,
        user_ids=user_ids,
        item_ids=item_ids,
        items=aligner.item_details(),
        users=aligner.user_details(),
        rules=aligner.rules(),
        similarity_vectors=similarity.values if similarity else None,
        new_lists=aligner.lists(schema.NEW_RECOMMENDATIONS),
        model=Model(own_vectors or other_vectors, own_vectors and user_vectors, supplied, aligner.candidates()),
        seen=sparse.csr_array(aligner.shape, dtype=bool) if seen is None else seen,
        relevant=aligner.interactions(schema.TEST),
        relevant_counts=aligner.relevant_counts(),
        layout=layout.values if layout and layout.present.all() and layout.values.shape[1] == 2 else None,
        tables={role: _with_text_ids(table.frame) for role, table in tables.items() if role != schema.IMPRESSIONS},
        log=logged.log if isinstance(logged, LogTable) else None,
        sources={role: table.source for role, table in tables.items()},
        notes=tuple(notes + _missing_role_notes(tables)),
        context=context_of(tables),
        traffic=traffic,
    )
    if dataset.context == schema.PAGE:
        dataset = replace(dataset, seen=(dataset.seen + own_pages(dataset)).sorted_indices())
    supplied_lists = {schema.RECOMMENDATIONS: dataset.supplied_lists, schema.NEW_RECOMMENDATIONS: dataset.new_lists}
    gaps = [
        f"{tables[role].source}: {note}"
        for role, lists in supplied_lists.items()
        if lists is not None and (note := note_on_missing_vectors(dataset, lists))
    ]
    return replace(dataset, notes=(*dataset.notes, *gaps))


def assemble_frames(name: str, frames: Mapping[str, pd.DataFrame]) -> Dataset:
    """For tables that fairviz made itself, and so need no checking."""
    return assemble(name, {role: Table(frame, role) for role, frame in frames.items()})


def tables_of(dataset: Dataset) -> dict[str, Table]:
    """To assemble it again, with others."""
    tables = {role: Table(frame, dataset.sources[role]) for role, frame in dataset.tables.items()}
    log = dataset.log
    if log:
        tables[schema.IMPRESSIONS] = LogTable(pd.DataFrame({ITEM_ID: log.item_ids}), log.source, log=log)
    return tables


def _with_text_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Readers hand long tables over with categorical ids, which are matched once each and not once a row."""
    coded = [name for name in (USER_ID, ITEM_ID) if name in frame and frame[name].dtype == "category"]
    if not coded:
        return frame
    return frame.assign(**{name: frame[name].cat.categories.array.take(frame[name].cat.codes) for name in coded})


def _ids(tables: Mapping[str, Table], roles: tuple[str, ...], column: str) -> pd.Index:
    found = [distinct_ids(tables[role].frame[column]) for role in roles if role in tables]
    if not found:
        return pd.Index([], dtype="str")
    return pd.Index(pd.concat(found).unique(), dtype="str").sort_values()


def _users(tables: Mapping[str, Table]) -> pd.Index:
    """The users who get a list."""
    for role in (schema.RECOMMENDATIONS, schema.CANDIDATES, schema.USER_EMBEDDINGS):
        if role in tables:
            return _ids(tables, (role,), USER_ID)
    return _ids(tables, (schema.TRAIN, schema.TEST, *([schema.USERS] if schema.IMPRESSIONS in tables else [])), USER_ID)


def _catalogue(tables: Mapping[str, Table]) -> pd.Index:
    for role in CATALOGUE_ROLES:
        if role in tables:
            return _ids(tables, (role, *schema.LIST_ROLES, schema.IMPRESSIONS), ITEM_ID)
    item_ids = _ids(tables, (*schema.LIST_ROLES, schema.IMPRESSIONS, schema.TRAIN, schema.TEST), ITEM_ID)
    if item_ids.empty:
        raise InputError("The data names no items. Add item_embeddings, recommendations or train.")
    return item_ids


def _missing_role_notes(tables: Mapping[str, Table]) -> list[str]:
    has_model = schema.USER_EMBEDDINGS in tables and schema.ITEM_EMBEDDINGS in tables
    notes = []
    has_lists = has_model or schema.RECOMMENDATIONS in tables
    lacks_train = has_lists and schema.TRAIN not in tables and context_of(tables) == schema.USER
    if lacks_train:
        notes.append(NO_TRAIN)
    if schema.USER_EMBEDDINGS in tables and not has_model:
        notes.append("user_embeddings is not used, because there is no item_embeddings to score it against.")
    return notes


def rows_of(ids: pd.Index, column: pd.Series) -> Array:
    """The row number of each id in `column`, or -1."""
    codes, distinct = pd.factorize(column)
    return ids.get_indexer(distinct).astype(np.int32)[codes]


class _Aligner:
    """Turns each table into arrays over the same users and items."""

    def __init__(self, tables: Mapping[str, Table], user_ids: pd.Index, item_ids: pd.Index, notes: list[str]) -> None:
        self.tables = tables
        self.notes = notes
        self.ids = {USER_ID: user_ids, ITEM_ID: item_ids}
        self.shape = (len(user_ids), len(item_ids))

    def rows(self, table: Table, column: str) -> Array:
        ids = self.ids[column]
        given = table.frame[column]
        rows = rows_of(ids, given)
        noun = "user" if column == USER_ID else "item"
        if len(ids) and (rows < 0).all():
            raise table.error(
                f"none of its {noun} ids ({examples(given.unique(), 3)}) match those of the other files "
                f"({examples(ids, 3)}). Export every file with the same ids."
            )
        if (rows < 0).any():
            strangers = given[rows < 0].unique()
            reason = "without a list" if column == USER_ID else "outside the catalogue"
            self.notes.append(
                f"{table.source}: {count(len(strangers), noun)} {reason}, in "
                f"{count(int((rows < 0).sum()), 'row')}: {examples(strangers)}."
            )
        return rows

    def entries(self, table: Table) -> tuple[Array, Array, pd.DataFrame]:
        users = self.rows(table, USER_ID)
        items = self.rows(table, ITEM_ID)
        known = (users >= 0) & (items >= 0)
        if known.all():
            return users, items, table.frame
        return users[known], items[known], table.frame[known]

    def vectors(self, role: str) -> Embeddings | None:
        table = self.tables.get(role)
        if table is None:
            return None
        (column,) = schema.ID_COLUMNS[role]
        ids = self.ids[column]
        rows = self.rows(table, column)
        source_row = np.full(len(ids), -1)
        source_row[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        present = source_row >= 0
        values = np.ascontiguousarray(table.frame.drop(columns=[column, BIAS], errors="ignore").to_numpy()[source_row])
        values[~present] = 0
        bias = np.where(present, table.frame[BIAS].to_numpy()[source_row], 0) if BIAS in table.frame else None
        if role != schema.LAYOUT:
            self._note_gaps(table, column, absent=~present, zero=present & ~values.any(axis=1))
        return Embeddings(values, present, bias)

    def _note_gaps(self, table: Table, column: str, *, absent: Array, zero: Array) -> None:
        effects = {
            ITEM_ID: ("item", "kept, and similar to nothing", "similar to nothing"),
            USER_ID: ("user", "kept, with estimated scores", "kept, with ties broken by id"),
        }
        noun, if_absent, if_zero = effects[column]
        for chosen, what, effect in ((absent, "no vector", if_absent), (zero, "a zero vector", if_zero)):
            if chosen.any():
                self.notes.append(
                    f"{table.source}: {count(int(chosen.sum()), noun)} with {what} ({effect}): "
                    f"{examples(self.ids[column][chosen])}."
                )

    def interactions(self, role: str) -> sparse.csr_array | None:
        table = self.tables.get(role)
        if table is None:
            return None
        users, items, _ = self.entries(table)
        return sparse.csr_array((np.ones(len(users), bool), (users, items)), shape=self.shape)

    def relevant_counts(self) -> Array:
        table = self.tables.get(schema.TEST)
        if table is None:
            return np.zeros(self.shape[0], np.int64)
        users = rows_of(self.ids[USER_ID], table.frame.drop_duplicates([USER_ID, ITEM_ID])[USER_ID])
        return np.bincount(users[users >= 0], minlength=self.shape[0])

    def lists(self, role: str) -> Array | None:
        table = self.tables.get(role)
        if table is None:
            return None
        users, items, frame = self.entries(table)
        if not len(users):
            raise table.error("it shares no list with the other files. Add the lists or vectors to set it against.")
        order = np.lexsort((items, frame[RANK].to_numpy(), users))
        longest = int(np.bincount(users).max())
        if longest > limits.LIST_LENGTH:
            self.notes.append(
                f"{table.source}: lists hold up to {longest:,} items; the first {limits.LIST_LENGTH} are used."
            )
        return pack_lists(users[order], items[order], self.shape[0], min(longest, limits.LIST_LENGTH))

    def candidates(self) -> sparse.csr_array | None:
        table = self.tables.get(schema.CANDIDATES)
        if table is None:
            return None
        users, items, frame = self.entries(table)
        return sparse.csr_array((frame[SCORE].to_numpy(np.float32), (users, items)), shape=self.shape)

    def item_details(self) -> pd.DataFrame:
        item_ids = self.ids[ITEM_ID]
        details = pd.DataFrame(index=item_ids)
        table = self.tables.get(schema.ITEMS)
        if table is not None:
            self.rows(table, ITEM_ID)
            details = table.frame.set_index(ITEM_ID).reindex(item_ids)
        titles = details.get(TITLE, pd.Series(index=item_ids, dtype="str")).fillna("")
        if table is not None and TITLE in details and (titles == "").any():
            untitled = count(int((titles == "").sum()), "item")
            self.notes.append(Routine(f"{table.source}: {untitled} without a title, shown by id."))
        return details.assign(**{TITLE: titles.where(titles != "", item_ids)}).reset_index(drop=True)

    def user_details(self) -> pd.DataFrame:
        user_ids = self.ids[USER_ID]
        table = self.tables.get(schema.USERS)
        if table is not None and are_among(table.frame[USER_ID], user_ids).any():
            self.rows(table, USER_ID)
            return table.frame.set_index(USER_ID).reindex(user_ids).fillna("").reset_index(drop=True)
        if table is not None:
            self.notes.append(
                f"{USERS_LEFT_OUT} {table.source}: none of its user ids ({examples(table.frame[USER_ID], 3)}) match "
                f"those of the other files ({examples(user_ids, 3)})."
            )
        return pd.DataFrame(index=range(len(user_ids)))

    def rules(self) -> Rules:
        table = self.tables.get(schema.RULES)
        if table is None:
            return Rules.of(None, self.ids[ITEM_ID])
        self.rows(table, ITEM_ID)
        rules = Rules.of(table.frame, self.ids[ITEM_ID])
        if rules.blocked.all():
            raise table.error("every item is blocked, so no list can be made. Check its blocked column.")
        self.notes.append(
            f"{table.source}: {count(int(rules.blocked.sum()), 'item')} blocked (offered to no one, and in no pair), "
            f"{rules.pinned.sum():,} pinned, and {rules.bounded.sum():,} with a bound on reach."
        )
        return rules

    def note_seen_items(self, lists: Array, seen: sparse.csr_array) -> None:
        repeats = int(seen[slots(lists)].sum())
        if repeats:
            self.notes.append(
                f"{self.tables[schema.RECOMMENDATIONS].source}: {repeats:,} of {(lists != EMPTY).sum():,} "
                "slots hold an item from that user's train. They are audited as supplied."
            )
