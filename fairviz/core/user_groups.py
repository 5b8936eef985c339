"""Groups of users: by a column of `users`, or by what `train` shows of them."""

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels, column_named, makes_groups, memberships
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError

# Each cuts the users into thirds. A column of the same name wins.
BUILT_IN = {"activity": ("light", "medium", "heavy"), "taste": ("niche", "mixed", "mainstream")}
# Starts the note on a users table that could not be used.
USERS_LEFT_OUT = "Not used as the users' details:"
MEANINGS = {
    "activity": "Activity is the number of a user's items in train, cut into thirds. Equals stay together.",
    "taste": "Taste is the mean popularity of a user's items in train, cut into thirds. Equals stay together.",
}


def user_columns(dataset: Dataset) -> list[str]:
    """Those to offer for grouping, the likeliest first."""
    likely = [column for column in dataset.users.columns if makes_groups(dataset.users[column])]
    return list(dict.fromkeys([*likely, *(BUILT_IN if dataset.has_train else ()), *dataset.users.columns]))


def user_column(dataset: Dataset, column: str) -> str:
    """As it is spelled in the table, or among the built-in ones."""
    try:
        return column_named(pd.DataFrame(columns=list(dict.fromkeys([*dataset.users, *BUILT_IN]))), column, "user")
    except InputError as error:
        why = [note for note in dataset.notes if note.startswith(USERS_LEFT_OUT)]
        if why:
            raise InputError(f"The users cannot be grouped by '{column}'. {why[0]}") from error
        raise


def user_labels(dataset: Dataset, column: str) -> Labels:
    column = user_column(dataset, column)
    if column in dataset.users:
        return memberships(dataset.users, column, "user")
    if not dataset.has_train:
        raise InputError(f"{dataset.name} lacks train, from which {column} is counted. Add it, or a users table.")
    if dataset.n_users < dataset.whole.n_users:
        # An audience's users keep the groups that they have among all users.
        names, members = user_labels(dataset.whole, column)
        members = members[dataset.whole.user_ids.get_indexer(dataset.user_ids)]
        used = np.flatnonzero(members.sum(axis=0))
        return Labels(names[used], members[:, used])
    seen = dataset.seen.astype(np.int64)
    activity = seen.sum(axis=1)
    if column == "activity":
        return _thirds(activity, np.arange(dataset.n_users), BUILT_IN[column])
    return _thirds(seen @ seen.sum(axis=0) / np.maximum(activity, 1), np.flatnonzero(activity), BUILT_IN[column])


def _thirds(values: Array, known: Array, names: tuple[str, ...]) -> Labels:
    """Equal values go where the middle one of them falls."""
    places = (pd.Series(values[known]).rank().to_numpy() - 0.5) / len(known)
    used, groups = np.unique((3 * places).astype(int), return_inverse=True)
    members = sparse.csr_array((np.ones(len(known), bool), (known, groups)), (len(values), len(used)))
    return Labels(np.array(names, object)[used], members)
