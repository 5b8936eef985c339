"""The one training loop, with early stopping on a slice of `train`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.compute.device import backend
from fairviz.core.compute.factors import Factors
from fairviz.core.progress import Progress, Step, silent
from fairviz.fairness.metrics.accuracy import per_user_accuracy
from fairviz.training.graphs import KnowledgeGraph
from fairviz.training.models import BPR, MODEL_CLASSES

BATCH_SIZE = 8192
LEARNING_RATE = 0.01
CHECK_EVERY = 5
PATIENCE = 4
VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Fit:
    user_vectors: Array
    item_vectors: Array
    epochs: int
    validation_ndcg: float | None
    curve: tuple[dict[str, float], ...]
    # For a model whose vectors alone do not give its lists.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def fit(
    name: str,
    interactions: sparse.csr_array,
    graph: KnowledgeGraph | None,
    *,
    seed: int,
    device: str,
    max_epochs: int,
    progress: Progress,
) -> Fit:
    """Train until validation NDCG stops rising, go back to the best epoch, and finish on all of `train`."""
    model = MODEL_CLASSES[name](interactions.shape, graph, torch.Generator(device).manual_seed(seed))
    optimiser = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE, fused=True)
    learning, validation = hold_out(interactions, seed)
    curve: list[dict[str, float]] = []

    def run_epoch(edges: torch.Tensor, stage: str, fraction: float, *, check: bool) -> dict[str, float]:
        point = {
            "epoch": len(curve) + 1.0,
            "loss": run_one_epoch(model, optimiser, edges, Step(stage, fraction), progress),
        }
        if check:
            point["validation_ndcg"] = validation_ndcg(*vectors_of(model), learning, validation, device)
        curve.append(point)
        progress(Step(stage, fraction, point))
        return point

    edges = show_to(model, learning)
    best_ndcg = None
    best_epoch = max_epochs
    best_state = None
    for epoch in range(1, max_epochs + 1):
        check = validation.nnz > 0 and (epoch % CHECK_EVERY == 0 or epoch == max_epochs)
        ndcg = run_epoch(edges, "Training", epoch / max_epochs, check=check).get("validation_ndcg")
        if ndcg is not None and (best_ndcg is None or ndcg > best_ndcg):
            best_ndcg = ndcg
            best_epoch = epoch
            best_state = {key: value.clone() for key, value in model.state_dict().items()}
        if epoch >= best_epoch + PATIENCE * CHECK_EVERY:
            break
    if best_state is not None:
        model.load_state_dict(best_state)

    # Smaller steps settle the noise of the last large ones.
    edges = show_to(model, interactions)
    last_epochs = max(best_epoch // 3, 1)
    for epoch in range(last_epochs):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / last_epochs)
        run_epoch(edges, "Finishing on all of train", epoch / last_epochs, check=False)
    return Fit(*vectors_of(model), len(curve), best_ndcg, tuple(curve))


def hold_out(interactions: sparse.csr_array, seed: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    users, items = interactions.nonzero()
    held = np.random.default_rng(seed).random(len(users)) < VALIDATION_SHARE
    held &= np.bincount(users[~held], minlength=interactions.shape[0])[users] > 0
    learning, validation = (
        sparse.csr_array((np.ones(part.sum(), bool), (users[part], items[part])), interactions.shape)
        for part in (~held, held)
    )
    return learning, validation


def show_to(model: BPR, interactions: sparse.csr_array) -> torch.Tensor:
    """Give the model its graph. Returns the interactions as sorted user * n_items + item."""
    model.see(interactions)
    users, items = interactions.nonzero()
    return torch.as_tensor(users.astype(np.int64) * model.n_items + items, device=model.device)


def run_one_epoch(
    model: BPR, optimiser: torch.optim.Optimizer, edges: torch.Tensor, step: Step, progress: Progress
) -> float:
    model.start_epoch()
    shuffled = edges[torch.randperm(len(edges), generator=model.random, device=model.device)]
    users = shuffled // model.n_items
    taken = shuffled % model.n_items
    others = torch.randint(model.n_items, users.shape, generator=model.random, device=model.device)
    drawn = users * model.n_items + others
    counted = edges[torch.searchsorted(edges, drawn).clamp(max=len(edges) - 1)] != drawn
    triplets = torch.stack([users, taken + model.n_users, others + model.n_users])
    n_batches = -(-len(edges) // BATCH_SIZE)
    total = torch.zeros((), device=model.device)
    for batch, batch_counted in zip(triplets.chunk(n_batches, dim=1), counted.chunk(n_batches), strict=True):
        progress(step)
        optimiser.zero_grad()
        loss = model.loss(batch, batch_counted)
        loss.backward()
        optimiser.step()
        total += loss.detach()
    return float(total) / n_batches


@torch.no_grad()
def vectors_of(model: BPR) -> tuple[Array, Array]:
    vectors = model.vectors().detach().cpu().numpy().copy()
    return vectors[: model.n_users], vectors[model.n_users :]


def validation_ndcg(
    user_vectors: Array, item_vectors: Array, learning: sparse.csr_array, validation: sparse.csr_array, device: str
) -> float:
    counts = np.diff(validation.indptr)
    users = np.flatnonzero(counts)
    factors = Factors(user_vectors[users], item_vectors, learning[users], np.ones(len(item_vectors), bool))
    lists, _ = backend(device).top_items(factors, 10, silent)
    return float(per_user_accuracy(lists, validation[users], counts[users])[:, 0].mean())
