"""All that the file with sliders is made of: pairs out to a wider α, a map, and real runs on a small grid."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, within
from fairviz.fairness.audit import Audit
from fairviz.fairness.similarity.clusters import alpha_clusters
from fairviz.fairness.similarity.layout import cached_umap_layout, pca_layout
from fairviz.methods.mitigation import Mitigation
from fairviz.workspace.request import DEFAULT_METHODS, Request
from fairviz.workspace.sweep import left_out, plan, run_all
from fairviz.workspace.workspace import Workspace

# Past either of these, the file keeps the pairs that matter most.
MOST_PAIRS = 150_000
MOST_ITEMS = 30_000
# α stops where the pairs are these multiples of the audit's own.
MULTIPLES = 2.0 ** np.arange(-4, 2.5, 0.5)
BETAS = (0.0, 0.01, *(np.arange(1, 20) / 20).tolist())
METHODS = (DEFAULT_METHODS[0], "gs", "er")
LAMBDAS = (0.25, 1.0, 4.0, 16.0)
# Runs are also made at the α with this share of the pairs, and at a β that is wider or else narrower.
NARROW_SHARE = 0.25
OTHER_BETAS = (0.3, 0.1)
# A smaller map is clear without UMAP, which takes a minute to start.
FEWEST_FOR_UMAP = 300


@dataclass(frozen=True, eq=False)
class Exploration:
    audit: Audit
    # At the widest α of the slider.
    wide: Audit
    alphas: list[float]
    betas: list[float]
    # Which of the wide audit's pairs, and which items, the file holds. Both are sorted.
    pairs: Array
    items: Array
    layout: Array
    # For each α, the cluster of each item that is held.
    clusters: list[Array]
    runs: list[Mitigation]
    # Why a method has no runs.
    without_runs: list[str]

    @property
    def is_complete(self) -> bool:
        return len(self.pairs) == self.wide.similar_pairs


def explore(workspace: Workspace, request: Request, progress: Progress, scheduler: str | None = None) -> Exploration:
    if request.settings.lipschitz is not None:
        raise InputError("--explore has a slider for β, so it takes no --lipschitz.")
    audit = workspace.audit(request, progress)
    # Each Dask worker finds its own device.
    request = Request(settings=replace(audit.settings, device="auto" if scheduler else audit.settings.device))
    alphas = _alphas(audit, progress)
    wide = workspace.audit(request.but(alpha=alphas[-1]), progress)
    if not wide.similar_pairs:
        raise InputError("No two items are alike enough to compare, so there is nothing to explore. Raise α.")
    pairs, items = _held(wide, audit)
    runs, without_runs = _runs(workspace, request, _grid(request, audit, alphas), progress, scheduler)
    return Exploration(
        audit=audit,
        wide=wide,
        alphas=alphas,
        betas=sorted({*BETAS, audit.settings.beta}),
        pairs=pairs,
        items=items,
        layout=_layout(audit, items, progress),
        clusters=[alpha_clusters(wide.all_pairs.within(alpha))[items] for alpha in alphas],
        runs=runs,
        without_runs=without_runs,
    )


def _alphas(audit: Audit, progress: Progress) -> list[float]:
    """The audit's own, among round ones."""
    finder = audit.settings.finder(audit.dataset)
    n_own = max(len(audit.all_pairs), 1)
    counts = np.ceil(np.minimum(n_own * MULTIPLES, max(0.95 * MOST_PAIRS, n_own))).astype(int)
    others = [finder.alpha_for(int(n_pairs), progress) for n_pairs in counts[::-1] if n_pairs != n_own]
    return sorted({audit.alpha, *(min(math.ceil(round(alpha * 1000, 6)) / 1000, 2) for alpha in others)})


def _held(wide: Audit, audit: Audit) -> tuple[Array, Array]:
    """The nearest pairs and those with most shortfall take turns, after the one that leads the story."""
    pairs = wide.pairs
    order = np.arange(len(pairs))
    if len(pairs) > MOST_PAIRS or wide.n_items > MOST_ITEMS:
        by_shortfall = np.argsort(np.argsort(-wide.shortfalls(), kind="stable"))
        turns = np.minimum(3 * order, by_shortfall)
        if audit.leading_pair is not None:
            turns[audit.leading_pair] = -1
        order = np.argsort(turns, kind="stable")[:MOST_PAIRS]
    if wide.n_items <= MOST_ITEMS:
        return np.sort(order), np.arange(wide.n_items)
    ends = np.column_stack([pairs.first[order], pairs.second[order]]).ravel()
    first_seen = np.sort(np.unique(ends, return_index=True)[1])
    n_pairs = first_seen[MOST_ITEMS] // 2 if len(first_seen) > MOST_ITEMS else len(order)
    return np.sort(order[:n_pairs]), np.unique(ends[: 2 * n_pairs])


def _layout(audit: Audit, items: Array, progress: Progress) -> Array:
    dataset = audit.dataset
    assert dataset.similarity_vectors is not None
    if dataset.layout is not None:
        return dataset.layout[items]
    vectors = dataset.similarity_vectors[items]
    if len(items) < FEWEST_FOR_UMAP or len(items) < dataset.n_items:
        return pca_layout(vectors)
    return cached_umap_layout(vectors, dataset.fingerprint, progress)


def _grid(request: Request, audit: Audit, alphas: list[float]) -> list[Request]:
    sizes = np.searchsorted(audit.all_pairs.distance, alphas, side="right")
    narrow = alphas[int(np.abs(sizes - NARROW_SHARE * len(audit.all_pairs)).argmin())]
    own_beta = audit.settings.beta
    other_beta = next(beta for beta in OTHER_BETAS if beta != own_beta)
    return [
        request.but(alpha=alpha, beta=beta)
        for alpha in dict.fromkeys([audit.alpha, narrow])
        for beta in (own_beta, other_beta)
    ]


def _runs(
    workspace: Workspace, request: Request, grid: list[Request], progress: Progress, scheduler: str | None
) -> tuple[list[Mitigation], list[str]]:
    if not workspace.dataset.has_lists:
        return [], ["The data is a log with no model, so there are no lists that a fix could change."]
    unable = left_out(request, workspace.dataset.rules)
    names = [name for name in METHODS if name not in unable]
    if METHODS[0] in unable and "boost" not in unable:
        names.insert(0, "boost")
    runs = run_all(workspace, plan(grid, names, LAMBDAS), within(progress, "Fixes"), scheduler)
    return runs, [unable[name] for name in METHODS[1:] if name in unable]
