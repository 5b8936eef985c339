"""How much each place of a list is looked at, estimated so that what is shown there cannot fool it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array

# Places further down share the last weight.
PLACES = 50
# Before any evidence, a place's log weight is 0, give or take this.
PRIOR_SPREAD = 2.0
# A weight whose log is less sure than this is not shown.
VAGUE = 0.5


class PositionWeights(NamedTuple):
    """Beside the first place's, with the covariance of their logs."""

    values: Array
    covariance: Array

    @property
    def known(self) -> list[float | None]:
        variances = np.diag(self.covariance) + self.covariance[0, 0] - 2 * self.covariance[0]
        return [
            round(float(value), 3) if each < VAGUE**2 else None
            for value, each in zip(self.values, variances, strict=True)
        ]


def fit_weights(shown: sparse.csr_array, clicks: sparse.csr_array) -> PositionWeights:
    """Both are cases × places. Within a case only the place differs, so its clicks fall in proportion to the weights.

    >>> shown, clicks = np.array([[1000, 1000], [100, 4000]]), np.array([[400, 200], [2, 40]])
    >>> fit_weights(sparse.csr_array(shown), sparse.csr_array(clicks)).values.round(2).tolist()
    [1.0, 0.5]
    """
    telling = np.flatnonzero((clicks.sum(axis=1) > 0) & (np.diff(shown.indptr) > 1))
    shown = shown[telling]
    by_case = clicks[telling].sum(axis=1)
    by_place = clicks[telling].sum(axis=0)
    logs = np.zeros(shown.shape[1])
    prior = np.eye(shown.shape[1]) / PRIOR_SPREAD**2
    for _ in range(50):
        looks = shown * np.exp(logs)
        chances = looks * (1 / looks.sum(axis=1))[:, None]
        expected = chances * by_case[:, None]
        information = np.diag(expected.sum(axis=0)) - (expected.T @ chances).toarray() + prior
        step = np.linalg.solve(information, by_place - expected.sum(axis=0) - prior @ logs)
        logs += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-6:
            break
    return PositionWeights(np.exp(logs - logs[0]), np.linalg.inv(information))
