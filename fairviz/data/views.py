"""One data set seen under another likeness, or for some of its users."""

from dataclasses import replace

from fairviz.base.arrays import Array
from fairviz.base.errors import InputError
from fairviz.data import schema
from fairviz.data.dataset import Dataset

MODEL, CONTENT = LIKENESSES = "model", "content"


def default_likeness(dataset: Dataset) -> str:
    return CONTENT if schema.SIMILARITY_EMBEDDINGS in dataset.tables else MODEL


def likenesses_of(dataset: Dataset) -> list[str]:
    roles = {MODEL: schema.ITEM_EMBEDDINGS, CONTENT: schema.SIMILARITY_EMBEDDINGS}
    return [name for name, role in roles.items() if role in dataset.tables]


def under_likeness(dataset: Dataset, likeness: str | None) -> Dataset:
    if likeness in (None, default_likeness(dataset)):
        return dataset
    if likeness == CONTENT:
        raise InputError(
            f"{dataset.name} has no content vectors. Make them with `fairviz embed` or on the Data page, "
            "or give your own as similarity_embeddings."
        )
    if dataset.item_vectors is None or schema.ITEM_EMBEDDINGS not in dataset.tables:
        raise InputError(f"{dataset.name} lacks item_embeddings, so likeness by the model is not known.")
    vectors = dataset.item_vectors.values
    return dataset.heavy_memo.get(
        ("likeness", likeness),
        lambda: replace(dataset, similarity_vectors=vectors, layout=None, view_of=dataset.whole),
    )


def with_users(dataset: Dataset, users: Array) -> Dataset:
    """`users` are sorted row numbers. Bounds on reach shrink with the audience."""
    by_user = ("user_ids", "new_lists", "seen", "relevant", "relevant_counts")
    return replace(
        dataset,
        **{name: value[users] for name in by_user if (value := getattr(dataset, name)) is not None},
        users=dataset.users.iloc[users].reset_index(drop=True),
        model=dataset.model.of_users(users),
        rules=dataset.rules.for_share_of_users(len(users) / dataset.n_users),
        view_of=dataset.whole,
    )
