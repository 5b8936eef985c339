"""How much each item was shown. An audit needs no more, so reach need not come from lists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array
from fairviz.core.compute.device import explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import top_lists
from fairviz.core.log import Log
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.fairness.logs.availability import Windows
from fairviz.fairness.metrics.accuracy import Accuracy, per_user_accuracy
from fairviz.fairness.metrics.disparity import coverage_of, rank_weights
from fairviz.fairness.metrics.exposure import gini

_UNITS = {schema.USER: "list", schema.QUERY: "result list", schema.PAGE: "page"}


@dataclass(frozen=True, eq=False)
class Reach:
    """`coverage` has a number for each item, and is fractional under a rank weight. `k` is the last place counted."""

    dataset: Dataset
    coverage: Array
    k: int
    rank_weight: str = "flat"
    # Users × k, where each user was shown one list.
    from_lists: Array | None = None
    # The items that count. In a comparison, one that came or went is not taken for a starved one.
    counted: Array | None = None
    # Where reach comes from a log. Without positions, `k` is 0.
    log: Log | None = None
    windows: Windows | None = None
    notes: tuple[str, ...] = ()
    # Whether these are the data's own lists, and not a change of them.
    is_original: bool = False

    @classmethod
    def of_lists(cls, dataset: Dataset, lists: Array, rank_weight: str, counted: Array | None = None) -> "Reach":
        k = lists.shape[1]
        coverage = coverage_of(lists, dataset.n_items, rank_weights(rank_weight, k), dataset.traffic)
        return cls(dataset, coverage if counted is None else coverage * counted, k, rank_weight, lists, counted)

    @property
    def lists(self) -> Array:
        if self.from_lists is None:
            raise InputError("This needs one list for each user, which a log cannot give. Use --reach lists.")
        return self.from_lists

    @property
    def unit(self) -> str:
        if self.log:
            return "impression"
        return _UNITS[self.dataset.context] if self.traffic is None else "view"

    @property
    def traffic(self) -> Array | None:
        """How often each list counts."""
        return None if self.log else self.dataset.traffic

    @property
    def is_plain(self) -> bool:
        """Whether every slot counts as one."""
        return self.rank_weight == "flat" and self.traffic is None

    @cached_property
    def by_user(self) -> sparse.csr_array:
        """Items × users: what one showing of each list adds to each item."""
        users, places = np.nonzero(self.lists != EMPTY)
        items = self.lists[users, places]
        worth = np.ones(len(items)) if self.weights is None else self.weights[places]
        if self.counted is not None:
            worth = worth * self.counted[items]
        return sparse.csr_array((worth, (items, users)), (self.dataset.n_items, self.dataset.n_users))

    @property
    def tested_traffic(self) -> Array:
        """For each row of `user_accuracy`, how often it counts."""
        is_tested = self.dataset.relevant_counts > 0
        return np.ones(is_tested.sum()) if self.traffic is None else self.traffic[is_tested]

    @property
    def is_dealt_singly(self) -> bool:
        """Whether each unit of reach is whole, and could have gone to another item by itself."""
        return self.is_plain and not (self.log and self.log.crawler_share)

    @property
    def n_users(self) -> int:
        return self.log.n_users if self.log else self.dataset.n_users

    def beside(self, ones: Array, others: Array) -> tuple[Array, Array]:
        """Of any two items, while both were on offer."""
        return self.windows.reach(ones, others) if self.windows else (self.coverage[ones], self.coverage[others])

    @property
    def weights(self) -> Array | None:
        return rank_weights(self.rank_weight, self.k)

    @cached_property
    def gini(self) -> float:
        return gini(self.coverage if self.counted is None else self.coverage[self.counted])

    @cached_property
    def share_without_vector(self) -> float:
        """What an audit cannot judge, and which so looks fair. It is a share of the slots, where those are known."""
        if self.from_lists is not None:
            return self.dataset.share_without_vector(self.from_lists)
        return float(self.coverage[~self.dataset.has_vector].sum() / (self.coverage.sum() or 1))

    @cached_property
    def user_accuracy(self) -> Array | None:
        data = self.dataset
        if self.from_lists is None or data.relevant is None or not data.relevant_counts.any():
            return None
        return per_user_accuracy(self.from_lists, data.relevant, data.relevant_counts)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        if self.user_accuracy is None or not self.tested_traffic.any():
            return None
        return Accuracy(*np.average(self.user_accuracy, axis=0, weights=self.tested_traffic).tolist())


@kept(8)
def model_reach(dataset: Dataset, k: int, device: str, rank_weight: str, progress: Progress = silent) -> Reach:
    """Of the model's own lists."""
    with explain_full_device(device):
        top = top_lists(dataset, k, device, progress)
    return replace(Reach.of_lists(dataset, top.items, rank_weight), notes=top.notes, is_original=True)
