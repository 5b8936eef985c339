"""Help in choosing α: named pairs at rising distances, and the listings that are likely duplicates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.blanks import BLANKS
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.schema import SIMILARITY_EMBEDDINGS, TITLE
from fairviz.core.search import plain_titles
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.shapley import history_of
from fairviz.fairness.similarity.pairs import COPY_DISTANCE, pair_finder

RUNGS = 9
PAIRS_A_RUNG = 2
# The ladder ends at this many times the pairs that count now, within these limits.
BEYOND = 4
FEWEST_PAIRS = 1000
MOST_PAIRS = 2_000_000
# Content vectors this near are of the same words.
SAME_CONTENT = 0.02


@dataclass(frozen=True, eq=False)
class Alike:
    """The result of `fairviz.alike`."""

    alpha: float
    ladder: pd.DataFrame
    duplicates: pd.DataFrame

    def to_dict(self) -> dict[str, object]:
        rows = {"ladder": self.ladder, "duplicates": self.duplicates.head(100)}
        return {"alpha": self.alpha, "n_duplicates": len(self.duplicates)} | {
            name: table.to_dict("records") for name, table in rows.items()
        }


def _named(dataset: Dataset, ones: Array, others: Array) -> dict[str, object]:
    ids, titles = dataset.item_ids, dataset.titles
    return {"item_id": ids[ones], "title": titles[ones], "other_item_id": ids[others], "other_title": titles[others]}


@kept()
def alike_in(audit: Audit) -> Alike:
    return Alike(audit.alpha, _ladder(audit), _duplicates(audit))


def _ladder(audit: Audit) -> pd.DataFrame:
    """On each rung, of the pairs just inside that α, those that a reader is likeliest to know."""
    dataset = audit.dataset
    finder = audit.settings.finder(audit.dataset)
    most = max(min(max(BEYOND * len(audit.all_pairs), FEWEST_PAIRS), MOST_PAIRS), len(audit.all_pairs))
    pairs = finder.within(finder.alpha_for(most))
    fame = history_of(dataset) + audit.coverage
    chosen = list[int]()
    used = set[int]()
    for size in np.unique(np.geomspace(max(len(pairs) / 10_000, 1), max(len(pairs), 1), RUNGS).astype(int)):
        last = np.arange(min(size, len(pairs)))[-max(min(size // 10, 2000), 3) :]
        best = last[np.argsort(-np.minimum(fame[pairs.first[last]], fame[pairs.second[last]]), kind="stable")]
        stop = len(chosen) + PAIRS_A_RUNG
        for pair in best.tolist():
            if len(chosen) < stop and used.isdisjoint(ends := (pairs.first[pair], pairs.second[pair])):
                used.update(ends)
                chosen.append(pair)
    pairs_shown = pairs.select(np.sort(np.array(chosen, np.int64)), pairs.alpha)
    within = {"distance": pairs_shown.distance, "pairs": np.searchsorted(pairs.distance, pairs_shown.distance, "right")}
    return pd.DataFrame(within | _named(dataset, pairs_shown.first, pairs_shown.second))


def _duplicates(audit: Audit) -> pd.DataFrame:
    """Each beside the best shown of its set, widest gap first. A model's vector counts only for lack of words."""
    dataset = audit.dataset.whole
    n = audit.n_items
    titles = plain_titles(dataset)
    has_content = SIMILARITY_EMBEDDINGS in dataset.tables
    is_titled = ((titles != "") & ~dataset.items[TITLE].isin(BLANKS) & (dataset.titles != dataset.item_ids)).to_numpy()
    codes = pd.factorize(titles)[0]
    first = np.flatnonzero(is_titled)
    second = np.unique(codes, return_index=True)[1][codes[is_titled]]
    goes_by_vectors = has_content or (dataset.similarity_vectors is not None and not is_titled.any())
    if goes_by_vectors:
        near = pair_finder(dataset, audit.settings.device, audit.settings.exact, "").within(
            SAME_CONTENT if has_content else COPY_DISTANCE
        )
        first = np.append(first, near.first)
        second = np.append(second, near.second)
    sets = sparse.csgraph.connected_components(
        sparse.coo_array((np.ones(len(first), bool), (first, second)), (n, n)), directed=False
    )[1]
    order = np.lexsort((-audit.coverage, sets))
    leaders = order[np.unique(sets[order], return_index=True)[1]][sets]
    spares = np.flatnonzero(leaders != np.arange(n))
    spares = spares[np.argsort(audit.coverage[spares] - audit.coverage[leaders[spares]], kind="stable")]
    is_same_title = is_titled[spares] & (codes[spares] == codes[leaders[spares]])
    return pd.DataFrame(_named(dataset, leaders[spares], spares)).assign(
        coverage=audit.coverage[leaders[spares]],
        other_coverage=audit.coverage[spares],
        same=np.where(is_same_title, "title", "content" if has_content else "vector"),
    )
