"""Likeness by taste, fairviz's own definition: items are alike to an audience if its users score them alike."""

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import score_factors
from fairviz.core.scores import covariance_of, spreads
from fairviz.core.text import count


def taste_vectors(dataset: Dataset) -> Array:
    """The cosine of two of these is the correlation, over the users, of the two items' standardised scores.

    A standardised score is (u / σ(u)) · (v − the mean v), so the covariance of two items' is (v − mean)ᵀ C (w − mean),
    where C is the covariance of u / σ(u) over the users.
    """
    assert dataset.item_vectors is not None and dataset.user_vectors is not None
    factors = score_factors(dataset)
    present = dataset.item_vectors.present
    users = factors.users[dataset.user_vectors.present]
    width = dataset.item_vectors.values.shape[1]
    if len(users) <= max(width, 2):
        raise InputError(
            f"Likeness by taste needs more than {max(width, 2)} users, or unlike items would look alike in the "
            f"{width} dimensions of these vectors. This audience has {count(len(users), 'user')}."
        )
    items = factors.items[present]
    scaled = users / spreads(users, covariance_of(items))[:, None]
    variances, directions = np.linalg.eigh(covariance_of(scaled))
    # What is left below this is rounding, as when all users agree.
    variances[variances < 1e-12 * (scaled**2).mean()] = 0
    return (factors.items - items.mean(axis=0, dtype=float)) @ (directions * np.sqrt(variances)) * present[:, None]
