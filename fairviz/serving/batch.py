"""Boosts for all of a data set's users at once. The lists are those that a `Reranker` gives one by one."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairviz.core import limits, schema
from fairviz.core.arrays import EMPTY, Array, first_copies, holds, pack_lists, refilled, slots
from fairviz.core.compute.device import backend, explain_full_device
from fairviz.core.compute.factors import Factors
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import DEFAULT_K, lists_table, ranked_candidates, score_factors, scores_are_estimated
from fairviz.core.progress import Progress, silent
from fairviz.core.scores import covariance_of, spreads
from fairviz.core.text import count, examples
from fairviz.serving.copies import BEHIND, Entries, Kinds, one_of_each_set
from fairviz.serving.reranker import queries
from fairviz.serving.table import Boosts
from fairviz.serving.ties import in_order, shared_out, tie_key

NEARLY_ALL = 0.9
BLOCK_CELLS = 2_000_000


class Effect(NamedTuple):
    """What the boosts do on this export, beside what they did at the fit."""

    shortfall_reduction: float | None
    shortfall_reduction_at_fit: float | None
    bias_reduction: float | None
    ndcg_loss: float | None
    is_stale: bool


@dataclass(frozen=True, eq=False)
class Served:
    """The result of `fairviz.apply`. The keys of `to_dict` are attributes too."""

    k: int
    n_users: int
    new_items: int
    notes: tuple[str, ...]
    effect: Effect | None = None
    _: KW_ONLY
    # Internal.
    dataset: Dataset = field(repr=False)
    lists: Array = field(repr=False)
    scores: Array = field(repr=False)

    def recommendations(self) -> pd.DataFrame:
        """user_id, item_id, rank (from 1) and the boosted score."""
        return lists_table(self.dataset, self.lists, self.scores)

    def to_dict(self) -> dict[str, object]:
        counts = {"k": self.k, "n_users": self.n_users, "new_items": self.new_items}
        return counts | {"effect": self.effect and self.effect._asdict(), "notes": list(self.notes)}


def why_no_own_scores(dataset: Dataset) -> str:
    if dataset.candidates is not None or dataset.user_vectors is not None:
        return ""
    return (
        f"Boosts are added to the model's own scores, which {dataset.name} lacks. "
        "Add user_embeddings with item_embeddings, or candidates with their scores."
    )


def serve_all(dataset: Dataset, table: Boosts, k: int | None, device: str, progress: Progress = silent) -> Served:
    reason = why_no_own_scores(dataset)
    if reason:
        raise InputError(reason)
    k = table.k or DEFAULT_K if k is None else k
    if not 1 <= k <= limits.LIST_LENGTH or k != int(k):
        raise InputError(f"k is {k}. Choose a whole number from 1 to {limits.LIST_LENGTH}.")
    rows = table.item_ids.get_indexer(dataset.item_ids)
    known = rows >= 0
    if not known.any():
        raise InputError(
            f"None of the boosts' item ids ({examples(table.item_ids, 3)}) match those of {dataset.name} "
            f"({examples(dataset.item_ids, 3)}). Export both with the same ids."
        )
    # Stock changes faster than boosts are fitted, so the data's own rules win.
    has_rules = schema.RULES in dataset.tables
    blocked, pinned = dataset.rules[:2] if has_rules else (table.blocked[rows] & known, table.pinned[rows] & known)
    if blocked.all():
        raise InputError("Every item is blocked, so no list can be made.")
    places = np.append(dataset.item_ids.get_indexer(table.item_ids), EMPTY)
    on_trial = known & (table.stand_ins[rows] != EMPTY)
    kinds = Kinds(np.where(known, table.sets[rows], EMPTY), on_trial, pinned)
    stand_ins = np.where(on_trial, places[table.stand_ins[rows]], EMPTY)
    plan = _Plan(dataset, np.where(known, table.values[rows], 0), stand_ins, kinds, blocked, int(k))
    with explain_full_device(device):
        if dataset.candidates is not None:
            lists, scores = _from_candidates(plan, _spreads(dataset, table, known))
        else:
            lists, scores = _from_vectors(plan, known, device, progress)
    notes = _notes(dataset, table, known, lists)
    return Served(int(k), dataset.n_users, int((~known).sum()), notes, dataset=dataset, lists=lists, scores=scores)


class _Plan(NamedTuple):
    """The table, laid over one export's items."""

    dataset: Dataset
    boosts: Array
    stand_ins: Array
    kinds: Kinds
    blocked: Array
    k: int

    @property
    def own_boosts(self) -> Array:
        """A new listing's boost is for its stand-in's score, and its own score gets none."""
        return np.where(self.kinds.on_trial, 0, self.boosts)

    @property
    def on_trial(self) -> Array:
        return np.flatnonzero((self.stand_ins != EMPTY) & ~self.blocked & ~self.kinds.pinned)

    @property
    def needs_plain_lists(self) -> bool:
        return bool(self.kinds.pinned.any() or (self.kinds.sets != EMPTY).any())

    def key(self, user: int, item: int) -> str:
        return tie_key(self.dataset.user_ids[user], self.dataset.item_ids[item])

    def best(self, users: Array, items: Array, values: Array) -> tuple[Array, Array]:
        order = in_order(users, values, lambda tied: list(map(self.key, users[tied], items[tied])), self.k)
        places = pack_lists(users[order], order, self.dataset.n_users, self.k)
        return np.append(items, EMPTY).astype(np.int32)[places], np.append(values, -np.inf)[places]

    def finish(self, entries: Entries, plain: tuple[Array, Array]) -> tuple[Array, Array]:
        lists, scores = self.best(*one_of_each_set(entries, self.kinds, self.key)[:3])
        keep = self.kinds.pinned[plain[0]] & (plain[0] != EMPTY)
        return refilled(plain[0], keep, lists), refilled(plain[1], keep, scores)


def _from_candidates(plan: _Plan, spread: Array | None) -> tuple[Array, Array]:
    dataset = plan.dataset
    users, items, scores = ranked_candidates(dataset)
    users, items, scores = (each[~plan.blocked[items]] for each in (users, items, scores.astype(float)))
    scores /= (_deviations(users, scores, dataset.n_users) if spread is None else spread)[users]
    if not plan.needs_plain_lists:
        return plan.best(users, items, scores + plan.boosts[items])
    plain = plan.best(users, items, scores - BEHIND * plan.kinds.on_trial[items])
    entries = Entries(users, items, scores + plan.own_boosts[items], holds(plain[0], users, items))
    lent = pd.DataFrame({"entry": np.flatnonzero(np.isin(items, plan.stand_ins))})
    trials = pd.DataFrame({"stand_in": plan.stand_ins[plan.on_trial], "item": plan.on_trial})
    lent = lent.assign(stand_in=items[lent["entry"]]).merge(trials, on="stand_in")
    entry = lent["entry"].to_numpy()
    new = lent["item"].to_numpy()
    lent_entries = Entries(users[entry], new, scores[entry] + plan.boosts[new], np.zeros(len(new), bool))
    if len(new):
        entries = entries.and_also(lent_entries.select(~dataset.seen[users[entry], new]))
    return plan.finish(entries, plain)


def _from_vectors(plan: _Plan, known: Array, device: str, progress: Progress) -> tuple[Array, Array]:
    dataset = plan.dataset
    factors = score_factors(dataset)
    fitted = known & (factors.offered | factors.items.any(axis=1))
    users = queries(factors.users, spreads(factors.users, covariance_of(factors.items[fitted])))
    offered = factors.offered & ~plan.blocked

    def best(boosts: Array, among: Array) -> tuple[Array, Array]:
        boosted = Factors(users, np.column_stack([factors.items, boosts.astype(np.float32)]), factors.seen, among)
        lists, scores = backend(device).top_items(boosted, plan.k, progress)
        return shared_out(lists, boosted, dataset.user_ids, dataset.item_ids), scores

    lists, scores = best(plan.boosts, offered & ~plan.kinds.pinned & (plan.kinds.sets == EMPTY))
    if not plan.needs_plain_lists:
        return lists, scores
    plain = best(-BEHIND * plan.kinds.on_trial, offered)
    entries = [Entries(*slots(lists), scores[lists != EMPTY], np.zeros((lists != EMPTY).sum(), bool))]
    entries += _entries_of_sets(
        plan, Factors(users[:, :-1], factors.items, factors.seen, offered), scores[:, -1], plain[0]
    )
    return plan.finish(Entries(*map(np.concatenate, zip(*entries, strict=True))), plain)


def _entries_of_sets(plan: _Plan, factors: Factors, bars: Array, plain: Array) -> Iterator[Entries]:
    """Of copies and new listings: those that the model lists, and any that could beat a user's last other item."""
    own = np.flatnonzero((plan.kinds.sets != EMPTY) & factors.offered)
    trials = plan.on_trial[factors.offered[plan.stand_ins[plan.on_trial]]]
    items = np.append(own, trials)
    if not len(items):
        return
    by_set = np.argsort(plan.kinds.sets[items], kind="stable")
    items = items[by_set]
    scored_as = np.append(own, plan.stand_ins[trials])[by_set]
    boosts = np.append(plan.own_boosts[own], plan.boosts[trials])[by_set]
    set_starts = np.unique(plan.kinds.sets[items], return_index=True)[1]
    own_column = np.full(len(plan.boosts) + 1, EMPTY)
    own_column[items[items == scored_as]] = np.flatnonzero(items == scored_as)
    withheld = factors.seen[:, items] + factors.seen[:, scored_as]
    # Two equal rows of a product can differ in their last bit.
    distinct, columns = np.unique(first_copies(factors.items[scored_as]), return_inverse=True)
    height = max(BLOCK_CELLS // len(items), 1)
    for start in range(0, len(bars), height):
        rows = slice(start, start + height)
        boosted = (factors.users[rows] @ factors.items[scored_as[distinct]].T)[:, columns] + boosts
        boosted[withheld[rows].nonzero()] = -np.inf
        bar = bars[rows]
        if len(set_starts) > 2 * plan.k:
            # At most k sets are closed to newcomers, so k of the best 2k are open.
            bests = np.maximum.reduceat(boosted, set_starts, axis=1)
            bar = np.maximum(bar, np.partition(bests, -2 * plan.k)[:, -2 * plan.k])
        is_listed = np.zeros(boosted.shape, bool)
        is_listed[slots(own_column[plain[rows]])] = True
        cells = np.nonzero(is_listed | ((boosted >= bar[:, None]) & (boosted > -np.inf)))
        yield Entries(cells[0] + start, items[cells[1]], boosted[cells], is_listed[cells])


def _deviations(users: Array, scores: Array, n_users: int) -> Array:
    return pd.Series(scores, dtype=float).groupby(users).std(ddof=0).reindex(range(n_users)).replace(0, 1).to_numpy()


def _spreads(dataset: Dataset, table: Boosts, known: Array) -> Array | None:
    """For boosts fitted on all items' scores: a user's own where nearly all are given, else the typical one."""
    if table.scale is None:
        return None
    assert dataset.candidates is not None
    entries = dataset.candidates.tocoo()
    users = entries.row[known[entries.col]]
    scores = entries.data[known[entries.col]]
    has_all = np.bincount(users, minlength=dataset.n_users) >= NEARLY_ALL * len(table.item_ids)
    return np.where(has_all, _deviations(users, scores, dataset.n_users), table.scale)


def _notes(dataset: Dataset, table: Boosts, known: Array, lists: Array) -> tuple[str, ...]:
    k = lists.shape[1]
    new = dataset.item_ids[~known]
    notes = list(dataset.notes)
    if len(new):
        notes.append(f"No boost for {count(len(new), 'item')} that the fit never saw: {examples(new)}.")
    gone = len(table.item_ids) - int(known.sum())
    if gone:
        notes.append(f"The boosts name {count(gone, 'item')} that this data lacks.")
    if table.k not in (None, k):
        notes.append(f"The boosts were fitted for lists of {table.k}, not {k}.")
    short = int((lists[:, -1] == EMPTY).sum())
    if short:
        notes.append(f"Lists shorter than {k}, for {count(short, 'user')}, are kept short.")
    if dataset.candidates is not None and table.scale:
        notes.append("The boosts were fitted on all items' scores, so a user with fewer gets the typical spread.")
    if dataset.candidates is None and not table.scale:
        notes.append("The boosts have no score_scale. If they were fitted on candidates, they act too strongly here.")
    if dataset.supplied_lists is not None:
        notes.append("The supplied recommendations are not used: lists come from the scores.")
    if scores_are_estimated(dataset):
        notes.append("A user without a vector is the mean of their listed and seen items.")
    if dataset.rules.bounded.any():
        notes.append("min_reach and max_reach bind the fit. Served lists keep them only roughly.")
    return tuple(notes)
