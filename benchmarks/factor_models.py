"""SVD and ALS factors of a data set's train table: vectors that are scaled very differently from LightGCN's."""

from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_limits

import fairviz
from fairviz.core.arrays import Array
from fairviz.core.table import vector_table


def svd(seen: sparse.csr_array) -> tuple[Array, Array]:
    users, strengths, items = svds(seen, k=64, rng=0)
    return users * strengths, items.T


def als(seen: sparse.csr_array, seed: int = 0, n_factors: int = 64) -> tuple[Array, Array]:
    """Implicit-feedback ALS (Hu, Koren and Volinsky, 2008)."""
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(n_factors, regularization=30, alpha=20, iterations=12, random_state=seed)
        model.fit(sparse.csr_matrix(seen), show_progress=False)
    return model.user_factors, model.item_factors


def refactored(data: fairviz.Dataset, model: str, **more: Any) -> fairviz.Dataset:
    """`more` are further tables, or take the place of the data's own."""
    tables = {role: data.tables[role] for role in ("train", "test", "items")} | more
    seen = fairviz.load(**{**data.tables, **tables}).seen if "train" in more else data.seen
    users, items = {"svd": svd, "als": als}[model](seen.astype(np.float32))
    return fairviz.load(
        user_embeddings=vector_table("user_id", data.user_ids, users),
        item_embeddings=vector_table("item_id", data.item_ids, items),
        **tables,
    )
