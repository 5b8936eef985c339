"""A data set with its ids turned into row numbers."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.log import Log
from fairviz.core.rules import Rules
from fairviz.core.schema import IMPRESSIONS, TITLE, TRAIN, USER

# On a command line, in place of a folder whose path is not known.
UNKNOWN_FOLDER = "DATA"


@dataclass(frozen=True)
class Embeddings:
    """One row for every user or item. A row that was not supplied is zero and not `present`."""

    values: Array
    present: Array
    bias: Array | None = None

    def of_rows(self, rows: Array) -> "Embeddings":
        return Embeddings(self.values[rows], self.present[rows], None if self.bias is None else self.bias[rows])


@dataclass(frozen=True, eq=False)
class Model:
    """What one recommender says of a data set's users and items. Any part may be missing."""

    item_vectors: Embeddings | None
    user_vectors: Embeddings | None
    lists: Array | None
    candidates: sparse.csr_array | None

    def of_users(self, users: Array) -> "Model":
        by_user = (None if part is None else part[users] for part in (self.lists, self.candidates))
        return Model(self.item_vectors, self.user_vectors and self.user_vectors.of_rows(users), *by_user)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A catalogue with its users and their history, and one `model` of them. Make one with `fairviz.load`.

    `name`, `n_users`, `n_items`, `user_ids`, `item_ids`, `notes` and `fingerprint` are public.
    """

    name: str
    user_ids: pd.Index
    item_ids: pd.Index
    # Text columns, with a row for each item or user. What is missing is blank.
    items: pd.DataFrame
    users: pd.DataFrame
    rules: Rules
    similarity_vectors: Array | None
    seen: sparse.csr_array
    relevant: sparse.csr_array | None
    # Counts test items outside the catalogue too: no list can hit them, but they were relevant.
    relevant_counts: Array
    layout: Array | None
    model: Model
    # Another model's, from new_recommendations.
    new_lists: Array | None
    tables: Mapping[str, pd.DataFrame]
    sources: Mapping[str, str]
    notes: tuple[str, ...]
    # Its source is among the `sources`, and its rows are not among the `tables`.
    log: Log | None = None
    # What each list belongs to: one of `CONTEXTS`. The code calls any of them a user. A page has seen its own item.
    context: str = USER
    # How often each list is shown, where the data says so.
    traffic: Array | None = None
    description: str = ""
    default_alpha: float | None = None
    # The words that name this data on a command line.
    arguments: tuple[str, ...] = ()
    # The folders and files that it was read from, resolved.
    paths: tuple[Path, ...] = ()
    # Set in a view: the same data under another likeness, or for some of its users.
    view_of: "Dataset | None" = None

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def item_vectors(self) -> Embeddings | None:
        return self.model.item_vectors

    @property
    def user_vectors(self) -> Embeddings | None:
        return self.model.user_vectors

    @property
    def supplied_lists(self) -> Array | None:
        return self.model.lists

    @property
    def candidates(self) -> sparse.csr_array | None:
        return self.model.candidates

    @property
    def whole(self) -> "Dataset":
        """The data as it was read, which is what gets saved."""
        return self.view_of or self

    @cached_property
    def size(self) -> int:
        """Of its tables, in bytes. A log is not among them."""
        return sum(int(table.memory_usage().sum()) for table in self.tables.values())

    @property
    def traffic_shares(self) -> Array:
        return np.full(self.n_users, 1 / self.n_users) if self.traffic is None else self.traffic / self.traffic.sum()

    def tables_to_write(self) -> dict[str, pd.DataFrame]:
        return {**self.tables, **({IMPRESSIONS: self.log.as_table()} if self.log else {})}

    @cached_property
    def titles(self) -> Array:
        return self.items[TITLE].to_numpy(object)

    @property
    def has_train(self) -> bool:
        return TRAIN in self.whole.tables and self.seen.nnz > 0

    @property
    def has_lists(self) -> bool:
        has_model = self.user_vectors is not None and self.item_vectors is not None
        return has_model or self.supplied_lists is not None or self.candidates is not None

    @cached_property
    def has_vector(self) -> Array:
        """An item whose vector is missing or zero is similar to nothing."""
        vectors = self.similarity_vectors
        return np.zeros(self.n_items, bool) if vectors is None else np.asarray(vectors.any(axis=1))

    def share_without_vector(self, lists: Array) -> float:
        """The share of these lists' slots that an audit cannot judge, and which so look fair."""
        items = lists[lists != EMPTY]
        return float(np.mean(~self.has_vector[items])) if len(items) else 0.0

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that figures depend on, whatever the files' format or row order."""
        parts: list[Array | None] = [self.similarity_vectors, self.supplied_lists, self.new_lists]
        for vectors in (self.item_vectors, self.user_vectors):
            parts += [vectors.values, vectors.present, vectors.bias] if vectors else [None]
        for matrix in (self.seen, self.relevant, self.candidates):
            parts += [None] if matrix is None else [matrix.indptr, matrix.indices, matrix.data]
        digest = hashlib.sha256(repr((self.user_ids.tolist(), self.item_ids.tolist())).encode())
        for part in [*parts, self.relevant_counts, *(() if self.rules.is_empty else self.rules)]:
            digest.update(repr(None if part is None else part.shape).encode())
            if part is not None:
                digest.update(np.ascontiguousarray(part, "<f4" if part.dtype.kind == "f" else "<i8").data)
        if self.traffic is not None:
            digest.update(self.traffic.astype("<f8").data)
        return digest.hexdigest()[:32]

    @cached_property
    def details_hash(self) -> str:
        """Of what the fingerprint leaves out: the columns that describe the items and the users, train and the log."""
        train = self.tables.get(TRAIN, self.users).reset_index(drop=True)
        digest = hashlib.sha256(repr([[*table.columns] for table in (self.items, self.users)]).encode())
        digest.update(str(self.log.fingerprint).encode() if self.log else b"")
        for table in (self.items, self.users, train):
            digest.update(pd.util.hash_pandas_object(table).to_numpy().data)
        return digest.hexdigest()[:32]

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.n_users:,} users, {self.n_items:,} items)"
