"""What stays as it is through every round: the catalogue with its twins, the pairs and the rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import scores_are_estimated
from fairviz.core.memo import kept
from fairviz.core.schema import ITEM_ID, TITLE, USER_ID
from fairviz.core.table import Table, vector_table
from fairviz.fairness.audit import Audit, judge, rule_for
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.reach import Reach
from fairviz.fairness.settings import Settings
from fairviz.fairness.similarity.pairs import Pairs
from fairviz.io.assemble import assemble, tables_of
from fairviz.simulation.scenario import DEFAULT_TWINS

# Twins are copies of one in this many of the most popular items.
AMONG = 5


@dataclass(frozen=True, eq=False)
class World:
    """`dataset` has the twins, and no model. `origins` gives each of its items' row in the `source`."""

    source: Dataset
    dataset: Dataset
    settings: Settings
    all_pairs: Pairs
    rule: PairRule
    origins: Array
    originals: Array
    twins: Array

    def audit(self, reach: Reach) -> Audit:
        return replace(judge(reach, self.rule, self.all_pairs, self.settings), witness=self.dataset)

    def taken(self, history: sparse.csr_array) -> sparse.csr_array:
        """A user who took one of two twins is offered neither."""
        return ((history @ self._kin) > 0).sorted_indices()

    @cached_property
    def _kin(self) -> sparse.csr_array:
        n = len(self.origins)
        by_origin = sparse.csr_array((np.ones(n, np.int32), (np.arange(n), self.origins)))
        return by_origin @ by_origin.T

    @cached_property
    def copies(self) -> Array:
        """A number for each set of items with one vector."""
        groups = self.settings.finder(self.dataset).copies.groups
        return np.where(groups < 0, len(groups) + np.arange(len(groups)), groups)


@kept(2)
def world_of(audit: Audit, n_twins: int | None, history_share: float) -> World:
    source = audit.dataset
    lacks_model_or_history = source.candidates is not None or scores_are_estimated(source) or not source.seen.nnz
    if lacks_model_or_history:
        raise InputError(
            "A simulation takes its world from user_embeddings and item_embeddings, and learns from train. "
            f"{source.name} lacks one of them, or has candidates in their place. `fairviz train` makes all three."
        )
    history = source.seen.sum(axis=0) * (source.has_vector & ~source.rules.blocked)
    popular = np.argsort(-history, kind="stable")[: np.count_nonzero(history)]
    n_twins = min(DEFAULT_TWINS, -(-len(popular) // (2 * AMONG))) if n_twins is None else n_twins
    if n_twins > len(popular):
        raise InputError(f"--twins is {n_twins:,}, but only {len(popular):,} items have a history. Choose fewer.")
    random = np.random.default_rng(0)
    hits = popular[np.sort(random.permutation(min(AMONG * n_twins, len(popular)))[:n_twins])]
    suffix = next(each for n in range(1, 99) if not source.item_ids.str.endswith(each := "-twin" * n).any())
    dataset = _with_twins(source, source.item_ids[hits], suffix, history_share, random)
    settings = replace(audit.settings, likeness=None, audience="")
    pairs = settings.finder(dataset).within(audit.alpha)
    return World(
        source,
        dataset,
        settings,
        pairs,
        rule_for(Reach(dataset, np.zeros(dataset.n_items), audit.k), pairs, settings),
        source.item_ids.get_indexer(dataset.item_ids.str.removesuffix(suffix)),
        *(dataset.item_ids.get_indexer(source.item_ids[hits] + each) for each in ("", suffix)),
    )


def _with_twins(
    source: Dataset, hits: pd.Index, suffix: str, history_share: float, random: np.random.Generator
) -> Dataset:
    assert source.similarity_vectors is not None

    def twins_of(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(**{ITEM_ID: rows[ITEM_ID] + suffix})

    vectors = vector_table(ITEM_ID, source.item_ids, source.similarity_vectors)
    items = source.items.assign(**{ITEM_ID: source.item_ids})
    train = source.tables[schema.TRAIN]
    train = train[train[USER_ID].isin(source.user_ids) & train[ITEM_ID].isin(source.item_ids)]
    theirs = train[train[ITEM_ID].isin(hits)].sample(frac=1, random_state=random)
    is_kept = theirs.groupby(ITEM_ID).cumcount() < history_share * theirs.groupby(ITEM_ID)[ITEM_ID].transform("size")
    copied = items[items[ITEM_ID].isin(hits)]
    frames = {
        schema.SIMILARITY_EMBEDDINGS: (vectors, vectors[vectors[ITEM_ID].isin(hits)]),
        schema.ITEMS: (items, copied.assign(**{TITLE: copied[TITLE] + " (twin)"})),
        schema.TRAIN: (train, theirs[is_kept]),
    }
    tables = {
        role: Table(pd.concat([old, twins_of(new)], ignore_index=True), role) for role, (old, new) in frames.items()
    }
    # Only to name the users: the learner brings vectors of its own.
    tables[schema.USER_EMBEDDINGS] = Table(
        vector_table(USER_ID, source.user_ids, np.ones((source.n_users, 1))), "users"
    )
    tables |= {role: table for role, table in tables_of(source).items() if role in (schema.RULES, schema.IMPRESSIONS)}
    dataset = assemble(source.name, tables)
    return replace(dataset, rules=dataset.rules.for_share_of_users(source.n_users / source.whole.n_users))
