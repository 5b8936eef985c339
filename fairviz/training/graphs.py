"""What the models learn from: interactions, and a knowledge graph whose first entities are the items."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.schema import HEAD, RELATION, TAIL
from fairviz.io.assemble import rows_of


@dataclass(frozen=True)
class KnowledgeGraph:
    """`triples` has one row of head, relation and tail for each fact."""

    triples: Array
    n_entities: int
    n_relations: int

    @classmethod
    def from_table(cls, table: pd.DataFrame, item_ids: pd.Index) -> "KnowledgeGraph":
        """An entity that is no item and occurs once links nothing, so it is left out."""
        mentions = pd.concat([table[HEAD], table[TAIL]]).value_counts()
        entities = item_ids.append(mentions.index[mentions > 1].difference(item_ids))
        relations, names = pd.factorize(table[RELATION], sort=True)
        triples = np.column_stack([rows_of(entities, table[HEAD]), relations, rows_of(entities, table[TAIL])])
        triples = triples[(triples >= 0).all(axis=1)].astype(np.int64)
        return cls(triples[np.lexsort(triples.T)], len(entities), len(names))


class SparseMatrix:
    """A fixed matrix that multiplies dense ones. It keeps its transpose, which autograd would rebuild."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.forward, self.backward = (_to_torch(m.tocsr(), device) for m in (matrix, matrix.T))

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return _Product.apply(dense, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: torch.Tensor, matrix: SparseMatrix) -> torch.Tensor:
        context.matrix = matrix
        return _multiply(matrix.forward, dense)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _multiply(context.matrix.backward, gradient.contiguous()), None


def _to_torch(matrix: sparse.csr_array, device: torch.device) -> tuple[torch.Tensor, ...]:
    parts = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64), matrix.data.astype(np.float32)
    return tuple(torch.as_tensor(part, device=device) for part in parts)


def _multiply(matrix: tuple[torch.Tensor, ...], dense: torch.Tensor) -> torch.Tensor:
    # A weighted bag of rows is a CSR product, and unlike sparse tensors it runs on every device.
    columns, starts, weights = matrix
    return torch.nn.functional.embedding_bag(
        columns, dense.detach(), starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
