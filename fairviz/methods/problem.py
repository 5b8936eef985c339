"""What a method may know. Every array is read-only, and nothing leads to the data set or to `test`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.memo import kept, read_only
from fairviz.core.progress import Progress, silent
from fairviz.core.rules import Rules
from fairviz.core.scores import Scores
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.baseline import Baseline, baseline_of
from fairviz.fairness.changes.listings import Listings, listings_of
from fairviz.fairness.changes.trials import trials_of
from fairviz.fairness.metrics.disparity import PairRule, Violations, find_violations
from fairviz.fairness.reach import Reach
from fairviz.fairness.similarity.clusters import alpha_clusters
from fairviz.fairness.similarity.pairs import Graph, Pairs

# At λ = 1, removing all of a penalty is worth this much loss.
PENALTY_SCALE = 0.1
# The least of their joint reach that the two items of a named pair keep when it is mended.
JOINT_REACH_KEPT = 0.85


@dataclass(frozen=True, eq=False)
class Problem:
    """The lists to mend, with the pairs and the rule. `docs/extending.md` says which parts are public."""

    baseline: Baseline
    rule: PairRule
    # Also those that do not count, or were not named.
    all_pairs: Pairs
    item_ids: Array
    titles: Array
    rules: Rules
    item_details: pd.DataFrame
    listings: Listings
    # How far each new listing scores below its stand-in, in standard deviations.
    discounts: Array
    # Whether the data has lists alone, so that all scores are estimates.
    has_lists_alone: bool

    @property
    def pairs(self) -> Pairs:
        return self.rule.pairs

    @property
    def lists(self) -> Array:
        return self.baseline.lists

    @property
    def scores(self) -> Scores:
        return self.baseline.scores

    @property
    def coverage(self) -> Array:
        return self.baseline.coverage

    @property
    def least_coverage(self) -> Array:
        """In whole lists: an item that is shown stays so, and one that meets its min_reach goes on meeting it."""
        return np.minimum(self.coverage, np.maximum(np.ceil(self.rules.min_reach), 1)).astype(self.coverage.dtype)

    @cached_property
    def clusters(self) -> Array:
        return read_only(alpha_clusters(self.pairs))

    @cached_property
    def graph(self) -> Graph:
        return read_only(self.pairs.graph())

    @cached_property
    def edge_ratios(self) -> tuple[Array, Array]:
        """Along the graph: the share of an item's reach that its neighbour is due, and the reverse."""
        _, neighbours, pairs = self.graph
        if self.rule.is_even:
            ratios = self.rule.ratios()[0][pairs]
            return ratios, ratios
        to_second, to_first = (ratios[pairs] for ratios in self.rule.ratios())
        is_second = self.pairs.second[pairs] == neighbours
        return np.where(is_second, to_second, to_first), np.where(is_second, to_first, to_second)

    @cached_property
    def violations_before(self) -> int:
        return self.violations(self.lists).count

    def violations(self, lists: Array) -> Violations:
        return find_violations(self.baseline.coverage_of(lists), self.rule)

    def with_movable(self, items: Array) -> Array:
        """The lists with these items, which are in order of user, in place of all that can move."""
        lists = self.lists.copy()
        lists[(lists != EMPTY) & self.scores.table.movable[lists]] = items
        return lists

    def about(self, chosen: Array) -> "Problem":
        """The same lists, with only these pairs to mend."""
        return replace(self, rule=self.rule.select(chosen))

    def starting_from(self, lists: Array, scores: Scores | None = None) -> "Problem":
        """The same problem for other lists, such as another method's."""
        lists = read_only(np.array(lists, np.int32))
        return replace(
            self, baseline=Baseline(lists, scores or self.scores, self.baseline.weights, self.baseline.traffic)
        )


def problem_of(
    audit: Audit, progress: Progress = silent, *, ranked: bool = False, surveyed: bool = True, guarded: bool = False
) -> Problem:
    """The same audit gives the same object, and so shares what is kept on it. `guarded` tells listings apart."""
    if guarded:
        return _guarded_problem(audit, trials_of(audit, ranked, progress).baseline)
    baseline = baseline_of(audit.reach, audit.settings.device, ranked, surveyed, progress)
    return _problem(audit.reach, baseline, audit.rule, audit.all_pairs)


@kept(4)
def _problem(reach: Reach, baseline: Baseline, rule: PairRule, all_pairs: Pairs) -> Problem:
    data = reach.dataset
    return Problem(
        baseline=baseline,
        rule=rule,
        all_pairs=all_pairs,
        item_ids=read_only(np.asarray(data.item_ids)),
        titles=read_only(data.titles),
        rules=read_only(data.rules),
        item_details=data.items.copy(),
        listings=Listings.plain(data.n_items),
        discounts=read_only(np.zeros(data.n_items)),
        has_lists_alone=data.user_vectors is None and data.candidates is None,
    )


@kept(2)
def _guarded_problem(audit: Audit, baseline: Baseline) -> Problem:
    problem = _problem(audit.reach, baseline, audit.rule, audit.all_pairs)
    return replace(problem, listings=listings_of(audit), discounts=read_only(trials_of(audit, False).discounts))
