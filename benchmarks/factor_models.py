"""SVD and ALS factors of a data set's train table: vectors that are scaled very differently from LightGCN's."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

import fairviz
from fairviz.core.arrays import Array


def svd(seen: sparse.csr_array) -> tuple[Array, Array]:
    users, strengths, items = svds(seen, k=64, rng=0)
    return users * strengths, items.T


def als(seen: sparse.csr_array, confidence: float = 20, penalty: float = 10) -> tuple[Array, Array]:
    """Implicit-feedback ALS (Hu, Koren and Volinsky, 2008)."""

    def solve(rows: sparse.csr_array, fixed: Array) -> Array:
        base, solved = fixed.T @ fixed + penalty * np.eye(fixed.shape[1]), np.empty((rows.shape[0], fixed.shape[1]))
        for row in range(len(solved)):
            taken = fixed[rows.indices[rows.indptr[row] : rows.indptr[row + 1]]]
            solved[row] = np.linalg.solve(base + confidence * taken.T @ taken, (1 + confidence) * taken.sum(axis=0))
        return solved

    items = np.random.default_rng(0).normal(0, 0.1, (seen.shape[1], 64))
    for _ in range(6):
        users = solve(seen, items)
        items = solve(seen.T.tocsr(), users)
    return users, items


def refactored(data: fairviz.Dataset, model: str) -> fairviz.Dataset:
    users, items = {"svd": svd, "als": als}[model](data.seen.astype(np.float64))
    return fairviz.load(
        user_embeddings=users,
        item_embeddings=items,
        user_ids=data.user_ids,
        item_ids=data.item_ids,
        train=data.tables["train"],
        test=data.tables["test"],
    )
