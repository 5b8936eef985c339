"""One data set seen for some of its users, or by its model's scores alone."""

from dataclasses import replace

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.log import Log
from fairviz.core.memo import kept
from fairviz.core.text import count, examples
from fairviz.core.user_groups import user_columns, user_labels

# Among fewer users, both reach and correlations are mostly noise.
LEAST_AUDIENCE = 30


@kept(6)
def for_audience(dataset: Dataset, audience: str) -> Dataset:
    """`audience` is COLUMN=VALUE, of the users table or of the built-in groups."""
    column, is_split, value = (part.strip() for part in audience.partition("="))
    if not is_split:
        raise InputError(f"--audience takes COLUMN=VALUE, such as activity=light, not '{audience}'.")
    labels = user_labels(dataset, column)
    if value not in labels.names:
        raise InputError(f"No user has '{value}' as their {column}. There are {examples(labels.names, 12)}.")
    users = np.flatnonzero(labels.members @ (labels.names == value))
    if len(users) < LEAST_AUDIENCE:
        raise InputError(
            f"The audience {audience} has {count(len(users), 'user')}, too few to tell what is alike or unfair "
            f"for it. Choose one of at least {LEAST_AUDIENCE}."
        )
    return with_users(dataset, users)


@kept()
def log_of(view: Dataset) -> Log:
    """For its own users, if it is an audience."""
    if view.log is None:
        raise InputError(f"{view.name} has no impressions, the log of what was shown. Add it, or leave this out.")
    return view.log if view.n_users == view.whole.n_users else view.log.of_users(view.user_ids)


@kept()
def audiences_of(dataset: Dataset) -> list[str]:
    """Those that are large enough."""
    groups = {column: user_labels(dataset, column) for column in user_columns(dataset) if "=" not in column}
    large = {column: each.names[each.members.sum(axis=0) >= LEAST_AUDIENCE] for column, each in groups.items()}
    return [f"{column}={value}" for column, values in large.items() for value in values]


@kept()
def by_scores_alone(dataset: Dataset) -> Dataset:
    """Without its supplied lists."""
    return dataset if dataset.supplied_lists is None else replace(dataset, model=replace(dataset.model, lists=None))


def _share_of(dataset: Dataset, users: Array) -> float:
    return len(users) / dataset.n_users if dataset.traffic is None else float(dataset.traffic_shares[users].sum())


def with_users(dataset: Dataset, users: Array) -> Dataset:
    """`users` are sorted row numbers. Bounds on reach shrink with the audience."""
    by_user = ("user_ids", "new_lists", "seen", "relevant", "relevant_counts", "traffic")
    return replace(
        dataset,
        **{name: value[users] for name in by_user if (value := getattr(dataset, name)) is not None},
        users=dataset.users.iloc[users].reset_index(drop=True),
        model=dataset.model.of_users(users),
        rules=dataset.rules.for_share_of_users(_share_of(dataset, users)),
        view_of=dataset.whole,
    )
