"""Recommenders that learn again and again, each time from where they were. A learner is given the history alone."""

import warnings
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.compute.device import one_torch_thread, own_gradients
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step
from fairviz.core.threads import ONE_BLAS_THREAD, THREADS
from fairviz.training.training import MODELS

if TYPE_CHECKING:
    from fairviz.training.graphs import KnowledgeGraph

LEARNERS = ("als", "bpr", "lightgcn", "cke", "kgat")


class Learner(Protocol):
    def learn(self, history: sparse.csr_array, progress: Progress) -> tuple[Array, Array]:
        """The users' vectors, and the items'."""


class Als:
    """Implicit-feedback ALS (Hu, Koren and Volinsky, 2008). Its settings did best on a slice of the samples' train."""

    FIRST_SWEEPS = 12
    LATER_SWEEPS = 2

    def __init__(self, seed: int) -> None:
        from implicit.cpu.als import AlternatingLeastSquares

        with warnings.catch_warnings():
            # About BLAS's threads, which `learn` holds back.
            warnings.simplefilter("ignore", RuntimeWarning)
            self._model = AlternatingLeastSquares(
                24, 10, 10, iterations=self.FIRST_SWEEPS, num_threads=THREADS, random_state=seed
            )

    def learn(self, history: sparse.csr_array, progress: Progress) -> tuple[Array, Array]:
        with ONE_BLAS_THREAD:
            self._model.fit(sparse.csr_matrix(history, dtype=np.float32), show_progress=False)
        self._model.iterations = self.LATER_SWEEPS
        return self._model.user_factors.copy(), self._model.item_factors.copy()


class ByGradient:
    """One of the torch trainers, for a fixed number of epochs."""

    FIRST_EPOCHS = 60
    LATER_EPOCHS = 5

    def __init__(
        self, name: str, seed: int, shape: tuple[int, int], graph: "KnowledgeGraph | None", device: str
    ) -> None:
        import torch

        from fairviz.training.fitting import LEARNING_RATE
        from fairviz.training.models import MODEL_CLASSES

        self._device = device
        self._epochs = self.FIRST_EPOCHS
        with own_gradients(device):
            self._model = MODEL_CLASSES[name](shape, graph, torch.Generator(device).manual_seed(seed))
        self._optimiser = torch.optim.Adam(self._model.parameters(), lr=LEARNING_RATE)

    def learn(self, history: sparse.csr_array, progress: Progress) -> tuple[Array, Array]:
        from fairviz.training.fitting import run_one_epoch, show_to, vectors_of

        with own_gradients(self._device), one_torch_thread():
            edges = show_to(self._model, history)
            for epoch in range(self._epochs):
                run_one_epoch(self._model, self._optimiser, edges, Step("Training", epoch / self._epochs), progress)
        self._epochs = self.LATER_EPOCHS
        return vectors_of(self._model)


def new_learner(
    name: str, seed: int, n_users: int, item_ids: pd.Index, facts: pd.DataFrame | None, device: str
) -> Learner:
    if name == "als":
        return Als(seed)
    from fairviz.training.graphs import KnowledgeGraph

    if MODELS[name].needs_graph and facts is None:
        raise InputError(f"{MODELS[name].label} needs a knowledge_graph table. Choose another learner.")
    graph = KnowledgeGraph.from_table(facts, item_ids) if MODELS[name].needs_graph else None
    return ByGradient(name, seed, (n_users, len(item_ids)), graph, device)
