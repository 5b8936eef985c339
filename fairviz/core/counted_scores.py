"""Scores without a survey of every rank, for a method that reads none. A rank is counted when it is asked for."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array, order_by_group, places_in, starts_of
from fairviz.core.compute.factors import Factors
from fairviz.core.compute.full_ranks import full_ranks
from fairviz.core.dataset import Dataset
from fairviz.core.lists import score_factors, top_lists
from fairviz.core.memo import kept, read_only
from fairviz.core.progress import Progress, silent
from fairviz.core.scores import RankProfile, Scores, score_table, scores_for


@dataclass(frozen=True, eq=False)
class CountedScores(Scores):
    """It has no heads. `top` is the model's own lists; `utility` takes one scoring pass for any items outside them."""

    factors: Factors
    top: Array

    def _precedence(self, users: Array, items: Array) -> Array:
        return places_in(self.top, users, items)

    def utility(self, users: Array, items: Array) -> Array:
        ranks = self._precedence(users, items) + 1
        unknown = np.flatnonzero(ranks > self.top.shape[1])
        starts = starts_of(users[unknown], len(self.top))
        unknown = unknown[order_by_group(users[unknown], starts)]
        asking = np.flatnonzero(np.diff(starts))
        rows = np.ones(len(unknown), bool), items[unknown], np.append(starts[asking], len(unknown))
        chosen = sparse.csr_array(rows, (len(asking), len(self.factors.items)))
        ranks[unknown] = full_ranks(self.factors, asking, self.top[asking], chosen, silent)
        return -np.log(ranks)


def scores_without_survey(dataset: Dataset, k: int, device: str, progress: Progress = silent) -> Scores:
    """Supplied lists and candidates are scored through their heads, and on a GPU the survey is the quicker."""
    needs_survey = device != "cpu" or dataset.supplied_lists is not None or dataset.candidates is not None
    if needs_survey:
        return scores_for(dataset, k, device, progress)
    return _counted(dataset, k, progress)


@kept(3)
def _counted(dataset: Dataset, k: int, progress: Progress) -> Scores:
    factors = score_factors(dataset)
    top = top_lists(dataset, k, "cpu", progress).items
    nothing = np.empty(0, int)
    table = read_only(score_table(dataset, nothing, nothing, np.empty(0, np.float32)))
    profile = RankProfile(nothing, nothing, nothing)
    return CountedScores(table, read_only(factors.choices()), profile, "cpu", factors, read_only(top))
