"""The audit: which look-alike items get unequal reach."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.compute.device import choose_device, explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.labels import item_labels
from fairviz.core.lists import resolve_k, top_lists
from fairviz.core.progress import Progress, silent
from fairviz.core.views import default_likeness, with_users
from fairviz.fairness.metrics.accuracy import Accuracy, per_user_accuracy
from fairviz.fairness.metrics.disparity import Tolerance, coverage_of, disparity, find_violations, rank_weights
from fairviz.fairness.metrics.exposure import gini
from fairviz.fairness.metrics.harm import Chance, Harm, chance, harm, shortfalls
from fairviz.fairness.settings import WORDS, Settings, resolve_alpha, view_for
from fairviz.fairness.similarity.clusters import alpha_clusters
from fairviz.fairness.similarity.pairs import Pairs, pair_finder

ITEMS_NAMED = 10
MANY_UNSEEN = 0.5


@dataclass(frozen=True, eq=False)
class Exposure:
    """A set of lists, and what follows from them whatever α and β are."""

    dataset: Dataset
    lists: Array
    rank_weight: str | None = None

    @property
    def weights(self) -> Array | None:
        return rank_weights(self.rank_weight, self.lists.shape[1])

    @cached_property
    def coverage(self) -> Array:
        """Fractional under a rank weight."""
        return coverage_of(self.lists, self.dataset.n_items, self.weights)

    @cached_property
    def gini(self) -> float:
        return gini(self.coverage)

    @cached_property
    def user_accuracy(self) -> Array | None:
        data = self.dataset
        if data.relevant is None or not data.relevant_counts.any():
            return None
        return per_user_accuracy(self.lists, data.relevant, data.relevant_counts)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        return None if self.user_accuracy is None else Accuracy(*self.user_accuracy.mean(axis=0).tolist())


@dataclass(frozen=True, eq=False)
class Audit:
    """The result of `fairviz.audit`. The keys of `to_dict` are attributes too; `violations` is a table."""

    alpha: float
    beta: float | None
    lipschitz: float | None
    k: int
    n_users: int
    n_items: int
    similar_pairs: int
    violating_pairs: int
    violating_never_shown: int
    bias: float | None
    excess_disparity: float | None
    items_shown: int
    accuracy: Accuracy | None
    notes: tuple[str, ...]
    # Internal. `settings` has α, k and the device resolved; `all_pairs` ignores `recommended_only` and `across`.
    settings: Settings = field(repr=False)
    exposure: Exposure = field(repr=False)
    all_pairs: Pairs = field(repr=False)
    pairs: Pairs = field(repr=False)
    tolerance: Tolerance = field(repr=False)

    @property
    def rank_weight(self) -> str | None:
        return self.settings.rank_weight

    @property
    def likeness(self) -> str | None:
        return self.settings.likeness

    @property
    def across(self) -> str | None:
        return self.settings.across

    @property
    def audience(self) -> str | None:
        return self.settings.audience

    @property
    def dataset(self) -> Dataset:
        return self.exposure.dataset

    @property
    def coverage(self) -> Array:
        return self.exposure.coverage

    @property
    def gini(self) -> float:
        return self.exposure.gini

    @cached_property
    def harm(self) -> Harm:
        return harm(self.coverage, self.pairs, self.tolerance)

    @cached_property
    def _chance(self) -> Chance | None:
        """A coin deals whole lists, so it says nothing of weighted reach."""
        is_defined = self.similar_pairs and self.settings.rank_weight is None
        return chance(self.coverage, self.pairs, self.tolerance) if is_defined else None

    @property
    def shortfall(self) -> float:
        return self.harm.shortfall

    @property
    def shortfall_share(self) -> float | None:
        """Undefined where no look-alike is shown at all."""
        return self.shortfall / self.harm.greater if self.harm.greater else None

    @property
    def chance_bias(self) -> float | None:
        return None if self._chance is None else self._chance.bias

    @property
    def violating_beyond_chance(self) -> int | None:
        return self._chance.beyond if self._chance else None if self.similar_pairs else 0

    @property
    def most_due(self) -> list[dict[str, Any]]:
        dues = self.harm.dues
        return named_items(self.dataset, dues, coverage=self.coverage, due=dues)

    def shortfalls(self, chosen: Array | None = None) -> Array:
        if chosen is None:
            return shortfalls(self.coverage, self.pairs, self.tolerance)
        return shortfalls(self.coverage, self.pairs.select(chosen, self.alpha), self.tolerance.select(chosen))

    @property
    def violating(self) -> Array:
        """A mask over `pairs`. Recounted on demand, since many audits are kept and few are drawn."""
        return find_violations(self.coverage, self.pairs, self.tolerance).mask

    def violates(self, chosen: Array) -> Array:
        """`violating[chosen]`, without a recount of the other pairs."""
        return self.tolerance.select(chosen).broken_by(*(self.coverage[side] for side in self.sides(chosen)))

    def clusters(self) -> Array:
        return self.dataset.memo.get(("clusters", self.alpha), lambda: alpha_clusters(self.all_pairs))

    def to_dict(self) -> dict[str, object]:
        keys = ["alpha", "beta", *(["lipschitz"] if self.lipschitz is not None else []), "k", "n_users"]
        keys += ["n_items", "similar_pairs", "violating_pairs", "violating_never_shown", "bias"]
        keys += ["excess_disparity", "items_shown", "gini", "shortfall", "shortfall_share", "chance_bias"]
        keys += ["violating_beyond_chance", "most_due"]
        accuracy = self.accuracy and asdict(self.accuracy)
        words = {name: word for name in WORDS if (word := getattr(self.settings, name))}
        return {key: getattr(self, key) for key in keys} | words | {"accuracy": accuracy, "notes": list(self.notes)}

    def worst_pairs(self, most: int | None = None, among: Array | None = None) -> Array:
        """Numbers of the violating pairs: the widest gap in coverage first, then the nearest."""
        chosen = np.flatnonzero(self.violating if among is None else self.violating & among)
        gaps = np.abs(self.coverage[self.pairs.first[chosen]] - self.coverage[self.pairs.second[chosen]])
        if most is not None and len(chosen) > most:
            wide = gaps >= np.partition(gaps, -most)[-most]
            chosen, gaps = chosen[wide], gaps[wide]
        return chosen[np.argsort(-gaps, kind="stable")[:most]]

    def varied_pairs(self, most: int, among: Array | None = None) -> Array:
        """The worst pairs, with each item in at most one."""
        used, found = set[int](), list[int]()
        for ranked in (self.worst_pairs(limit, among) for limit in (200 * most, None)):
            for pair, *ends in np.column_stack([ranked, *self.sides(ranked)]).tolist():
                if used.isdisjoint(ends):
                    used.update(ends)
                    found.append(pair)
                    if len(found) == most:
                        return np.array(found)
        return np.array(found, np.int64)

    def sides(self, chosen: Array) -> tuple[Array, Array]:
        """The better and the worse covered item of each chosen pair."""
        first, second = self.pairs.first[chosen], self.pairs.second[chosen]
        swap = self.coverage[first] < self.coverage[second]
        return np.where(swap, second, first), np.where(swap, first, second)

    def pair_table(self, chosen: Array) -> pd.DataFrame:
        more, less = self.sides(chosen)
        ids, titles, coverage = self.dataset.item_ids, self.dataset.titles, self.coverage
        return pd.DataFrame(
            {
                "item_id": ids[more],
                "title": titles[more],
                "coverage": coverage[more],
                "other_item_id": ids[less],
                "other_title": titles[less],
                "other_coverage": coverage[less],
                "distance": self.pairs.distance[chosen],
                "disparity": disparity(coverage[more], coverage[less]),
                "shortfall": self.shortfalls(chosen),
            }
        )

    def violations(self, most: int | None = None) -> pd.DataFrame:
        """The violating pairs under their original ids, worst first."""
        return self.pair_table(self.worst_pairs(most))

    def recount(self, lists: Array) -> "Audit":
        """The same audit of other lists."""
        return _count(replace(self.exposure, lists=lists), self.all_pairs, self.settings, ())

    def of_users(self, users: Array) -> "Audit":
        """The same audit of these users' lists alone. `users` are sorted row numbers."""
        view = self.dataset.heavy_memo.get(("users", users.tobytes()), lambda: with_users(self.dataset, users))
        exposure = replace(self.exposure, dataset=view, lists=self.exposure.lists[users])
        return _count(exposure, self.all_pairs, self.settings, self.dataset.notes)


def named_items(dataset: Dataset, sizes: Array, **figures: Array) -> list[dict[str, Any]]:
    """The few items of the greatest positive size, with their ids, titles and these figures."""
    items = np.flatnonzero(sizes > 0)
    items = items[np.argsort(-sizes[items], kind="stable")[:ITEMS_NAMED]]
    columns = {"item_id": dataset.item_ids, "title": dataset.titles} | figures
    return pd.DataFrame({name: values[items] for name, values in columns.items()}).to_dict("records")


def original_exposure(
    dataset: Dataset, k: int, device: str, progress: Progress = silent, rank_weight: str | None = None
) -> Exposure:
    with explain_full_device(device):
        lists = top_lists(dataset, k, device, progress).items
    return dataset.memo.get(("exposure", k, device, rank_weight), lambda: Exposure(dataset, lists, rank_weight))


def run_audit(dataset: Dataset, settings: Settings, progress: Progress = silent) -> Audit:
    defaults = {"rank_weight": "flat", "likeness": default_likeness(dataset), "across": "", "audience": ""}
    unsaid: dict[str, Any] = {name: None for name in WORDS if getattr(settings, name) == defaults[name]}
    settings = replace(settings, **unsaid)
    dataset, device, k = view_for(dataset, settings), choose_device(settings.device), resolve_k(dataset, settings.k)
    with explain_full_device(device):
        finder = pair_finder(dataset, device)
        alpha, alpha_notes = resolve_alpha(dataset, finder, settings, progress)
        pairs = finder.within(alpha, progress)
        exposure = original_exposure(dataset, k, device, progress, settings.rank_weight)
    resolved = replace(settings, alpha=alpha, similar_share=None, beta=settings.constant_beta, k=k, device=device)
    return _count(exposure, pairs, resolved, dataset.notes + top_lists(dataset, k, device).notes + alpha_notes)


def pairs_across(dataset: Dataset, pairs: Pairs, column: str | None) -> Pairs:
    """Those whose items share no group of this column. An item without a group shares none."""

    def select(column: str) -> Pairs:
        return pairs.select(~item_labels(dataset, column).share_one(pairs.first, pairs.second), pairs.alpha)

    return pairs if column is None else dataset.memo.get(("across", column, pairs.alpha), lambda: select(column))


def _count(exposure: Exposure, all_pairs: Pairs, settings: Settings, notes: tuple[str, ...]) -> Audit:
    coverage, pairs = exposure.coverage, pairs_across(exposure.dataset, all_pairs, settings.across)
    if settings.recommended_only:
        pairs = pairs.among(coverage > 0)
    tolerance = settings.tolerance(pairs)
    found = find_violations(coverage, pairs, tolerance)
    if found.unseen > MANY_UNSEEN * len(pairs):
        notes += (
            f"In {found.unseen:,} of {len(pairs):,} look-alike pairs, nobody is shown either item. "
            "Pairs that nobody sees count as fair, so the bias flatters these lists. Read the shortfall too.",
        )
    return Audit(
        alpha=pairs.alpha,
        beta=settings.beta,
        lipschitz=settings.lipschitz,
        k=exposure.lists.shape[1],
        n_users=exposure.dataset.n_users,
        n_items=exposure.dataset.n_items,
        similar_pairs=len(pairs),
        violating_pairs=found.count,
        violating_never_shown=found.never_shown,
        bias=found.count / len(pairs) if len(pairs) else None,
        excess_disparity=found.excess / len(pairs) if len(pairs) else None,
        items_shown=int(np.count_nonzero(coverage)),
        accuracy=exposure.accuracy,
        notes=notes,
        settings=settings,
        exposure=exposure,
        all_pairs=all_pairs,
        pairs=pairs,
        tolerance=tolerance,
    )
