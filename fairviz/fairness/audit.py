"""The audit: which look-alike items get unequal reach."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.column_groups import item_labels
from fairviz.core.compute.device import choose_device, explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import resolve_k
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.core.table import Routine
from fairviz.core.text import count, examples
from fairviz.fairness.causes.shapley import PAIRS_SAMPLED, causes_of_all, why_no_causes
from fairviz.fairness.logs.availability import out_of_stock
from fairviz.fairness.merit.clicks import Clicks
from fairviz.fairness.merit.desert import FAIR, UNKNOWN, VERDICTS, Desert, closest_of_widest, weigh
from fairviz.fairness.merit.evidence import best_evidence, notes_on_merit
from fairviz.fairness.metrics.accuracy import Accuracy
from fairviz.fairness.metrics.disparity import PairRule, disparity, find_violations
from fairviz.fairness.metrics.harm import Chance, Harm, chance, harm, shortfalls
from fairviz.fairness.reach import Reach
from fairviz.fairness.settings import LOG, Settings, resolve_alpha, view_for
from fairviz.fairness.similarity import belief
from fairviz.fairness.similarity.belief import Grounds, Split
from fairviz.fairness.similarity.catalogue import category_column, provider_column
from fairviz.fairness.similarity.clusters import alpha_clusters
from fairviz.fairness.similarity.likeness import own_likeness
from fairviz.fairness.similarity.pairs import Pairs

ITEMS_NAMED = 10
MANY_UNSEEN = 0.5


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
    merit: str | None = None
    merit_trials: str | None = None
    rank_weight: str | None = None
    likeness: str | None = None
    within: str | None = None
    across: str | None = None
    audience: str | None = None
    since: str | None = None
    until: str | None = None
    pair_recall: float = 1.0
    _: KW_ONLY
    # Internal. `settings` has α, k and the device resolved; `all_pairs` ignores `recommended_only` and `across`.
    settings: Settings = field(repr=False)
    reach: Reach = field(repr=False)
    all_pairs: Pairs = field(repr=False)
    rule: PairRule = field(repr=False)
    unseen_pairs: int = field(repr=False)
    # What holds the evidence of merit. Models that are compared share the first one's.
    witness: Dataset = field(repr=False)

    @property
    def dataset(self) -> Dataset:
        return self.reach.dataset

    @property
    def coverage(self) -> Array:
        return self.reach.coverage

    @property
    def lists(self) -> Array:
        return self.reach.lists

    @property
    def gini(self) -> float:
        return self.reach.gini

    @property
    def pairs(self) -> Pairs:
        return self.rule.pairs

    @cached_property
    def harm(self) -> Harm:
        return harm(self.coverage, self.rule)

    @cached_property
    def desert(self) -> Desert:
        """By the merit that was chosen, else by the best evidence that the data holds."""
        merit = self.settings.merit_in(self.witness) or best_evidence(
            self.witness, self.settings.log_in(self.witness.whole)
        )
        return weigh(self.coverage, self.settings.paper_rule(self.pairs), merit, self._nameable)

    def _nameable(self, gaps: Array) -> Array:
        return belief.nameable(self.dataset, self.settings, self.pairs, gaps)

    @cached_property
    def believed(self) -> Array:
        """The unfair pairs that all the evidence calls alike."""
        return self._nameable(self.shortfalls()) > 0

    @cached_property
    def by_category(self) -> Split | None:
        return belief.split_by(category_column(self.dataset), self.dataset, self.pairs, self.shortfalls())

    @cached_property
    def by_provider(self) -> Split | None:
        """One provider's pairs are mostly its own shades and sizes. The others are between rivals."""
        return belief.split_by(provider_column(self.dataset), self.dataset, self.pairs, self.shortfalls())

    def grounds(self, one: int, other: int) -> Grounds:
        return belief.grounds(self.dataset, self.settings, one, other)

    @property
    def alike_by(self) -> str:
        return self.settings.likeness or own_likeness(self.dataset)

    @property
    def evidence(self) -> object:
        return self.desert.to_dict()["evidence"]

    @property
    def verdicts(self) -> object:
        return self.desert.to_dict()["verdicts"]

    @property
    def gap(self) -> object:
        return self.desert.to_dict()["gap"]

    @cached_property
    def causes(self) -> dict[str, float] | None:
        """Each one's share of the whole gap, from pairs that are drawn evenly in proportion to their shortfall."""
        has_no_causes = not (self.reach.is_original and self.violating_pairs) or why_no_causes(self.reach)
        if has_no_causes:
            return None
        totals = self.shortfalls().cumsum()
        chosen = np.searchsorted(totals, (np.arange(PAIRS_SAMPLED) + 0.5) * totals[-1] / PAIRS_SAMPLED)
        return causes_of_all(self.reach, self.settings.device, *self.sides(chosen))

    @cached_property
    def leading_pair(self) -> int | None:
        """The one to name first: a wide gap that the evidence does not explain, else any wide gap."""
        if self.desert.clearest is not None:
            return self.desert.clearest
        return closest_of_widest(self.shortfalls() * self.believed)

    @cached_property
    def _chance(self) -> Chance | None:
        """A coin deals whole lists, so it says nothing of weighted reach, or of one user's many impressions."""
        is_defined = self.similar_pairs and self.reach.is_dealt_singly
        return chance(self.coverage, self.rule) if is_defined else None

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
        chosen = np.flatnonzero(self.believed)
        dues = np.zeros(self.n_items)
        np.maximum.at(dues, self.sides(chosen)[1], self.shortfalls(chosen))
        return named_items(self.dataset, dues, coverage=self.coverage, due=dues)

    def shortfalls(self, chosen: Array | None = None) -> Array:
        return shortfalls(self.coverage, self.rule if chosen is None else self.rule.select(chosen))

    @property
    def violating(self) -> Array:
        """A mask over `pairs`. Recounted on demand, since many audits are kept and few are drawn."""
        return find_violations(self.coverage, self.rule).mask

    def violates(self, chosen: Array) -> Array:
        """`violating[chosen]`, without a recount of the other pairs."""
        return find_violations(self.coverage, self.rule.select(chosen)).mask

    def clusters(self) -> Array:
        return alpha_clusters(self.all_pairs)

    def to_dict(self) -> dict[str, object]:
        keys = ["alpha", "beta", *(["lipschitz"] if self.lipschitz is not None else []), "k", "n_users"]
        keys += ["n_items", "similar_pairs", "violating_pairs", "violating_never_shown", "bias"]
        keys += ["excess_disparity", "items_shown", "gini", "shortfall", "shortfall_share", "chance_bias"]
        keys += ["violating_beyond_chance", "most_due", "evidence", "verdicts", "gap", "causes", "pair_recall"]
        accuracy = self.accuracy and asdict(self.accuracy)
        found = {key: getattr(self, key) for key in keys} | self.settings.words
        splits = {"by_category": self.by_category, "by_provider": self.by_provider}
        found |= {key: split and split.to_dict() for key, split in splits.items()}
        log = self.reach.log
        if log:
            found |= {"k": self.k or None, "n_users": self.n_users or None, "n_impressions": log.n_rows}
        of_merit = self.desert.merit.details() if self.desert.merit else {}
        return found | of_merit | {"accuracy": accuracy, "notes": list(self.notes)}

    def worst_pairs(self, most: int | None = None, among: Array | None = None) -> Array:
        """Numbers of the violating pairs: the widest gap that the rule does not excuse first, then the nearest."""
        return self.widest(np.flatnonzero(self.violating if among is None else self.violating & among), most)

    def widest(self, chosen: Array, most: int | None) -> Array:
        gaps = self._width(chosen)
        if most is not None and len(chosen) > most:
            wide = gaps >= np.partition(gaps, -most)[-most]
            chosen = chosen[wide]
            gaps = gaps[wide]
        return chosen[np.argsort(-gaps, kind="stable")[:most]]

    def varied_pairs(self, most: int, among: Array | None = None, first: Sequence[int] = ()) -> Array:
        """The worst pairs after these `first`, with each item in at most one."""
        left = np.append(np.array(first, np.int64), np.flatnonzero(self.violating & (True if among is None else among)))
        gaps = self._width(left).astype(float)
        found = list[int]()
        gaps[: len(first)] = np.inf
        ones = self.pairs.first[left]
        others = self.pairs.second[left]
        while len(found) < most and gaps.max(initial=-1) >= 0:
            best = gaps.argmax()
            found.append(left[best])
            for item in (ones[best], others[best]):
                gaps[(ones == item) | (others == item)] = -1
        return np.array(found, np.int64)

    def _width(self, chosen: Array) -> Array:
        return np.subtract(*self.reach_of(chosen)) if self.rule.is_even else self.shortfalls(chosen)

    def sides(self, chosen: Array) -> tuple[Array, Array]:
        """The better and the worse covered item of each chosen pair."""
        first = self.pairs.first[chosen]
        second = self.pairs.second[chosen]
        swap = np.less(*self.pairs.reach_in(self.coverage, chosen))
        return np.where(swap, second, first), np.where(swap, first, second)

    def reach_of(self, chosen: Array) -> tuple[Array, Array]:
        """Of those two items, as the pair is judged."""
        both = self.pairs.reach_in(self.coverage, chosen)
        return np.maximum(*both), np.minimum(*both)

    def pair_table(self, chosen: Array) -> pd.DataFrame:
        more, less = self.sides(chosen)
        ids = self.dataset.item_ids
        titles = self.dataset.titles
        (high, low) = self.reach_of(chosen)
        return pd.DataFrame(
            {
                "item_id": ids[more],
                "title": titles[more],
                "coverage": high,
                "other_item_id": ids[less],
                "other_title": titles[less],
                "other_coverage": low,
                "distance": self.pairs.distance[chosen],
                "disparity": disparity(high, low),
                "shortfall": self.shortfalls(chosen),
            }
        )

    def violations(self, most: int | None = None) -> pd.DataFrame:
        """The pairs that break the paper's rule, under their original ids and with their verdicts, worst first."""
        return self.verdict_table(self.widest(np.flatnonzero(self.desert.verdicts != FAIR), most))

    def verdict_table(self, chosen: Array) -> pd.DataFrame:
        merit = self.desert.merit
        (more, less) = self.sides(chosen)
        high, low = (np.nan, np.nan) if merit is None else merit.of_pairs(more, less)
        verdicts = np.array(VERDICTS)[self.desert.verdicts[chosen]]
        return self.pair_table(chosen).assign(
            merit=high, other_merit=low, verdict=verdicts, evidence=merit.name if merit else ""
        )

    def experiment(self) -> pd.DataFrame:
        """For each pair that clicks cannot yet decide, the random impressions of each item that would settle it."""
        merit = self.desert.merit
        if not isinstance(merit, Clicks):
            raise InputError("An experiment is planned from a log with clicks. Give one, and say --merit clicks.")
        chosen = self.widest(np.flatnonzero(self.desert.verdicts == UNKNOWN), None)
        table = self.pair_table(chosen).drop(columns=["distance", "disparity", "shortfall"])
        return table.assign(random_impressions_each=merit.to_settle(*self.sides(chosen), self.least_merit(chosen)))

    def least_merit(self, chosen: Array) -> Array:
        """Of each pair, the ratio of merits above which its gap is undeserved."""
        high, low = self.reach_of(chosen)
        return low / (self.settings.paper_rule(self.pairs.select(chosen, self.alpha)).ratios()[0] * high)

    def gaps(self, ones: Array, others: Array) -> Array:
        """CD between any items. Under a merit, only the part of it that merit does not excuse."""
        one, other = self.reach.beside(ones, others)
        merit = self.settings.merit_in(self.witness)
        if merit is None:
            return disparity(one, other)
        more = np.where(one > other, ones, others)
        less = np.where(one > other, others, ones)
        due = np.maximum(one, other) * np.minimum(merit.upper(more, less), 1)
        return disparity(due, np.minimum(np.minimum(one, other), due))

    def of_reach(self, reach: Reach, notes: tuple[str, ...] = ()) -> "Audit":
        """Other reach of the same items, under the same rule."""
        return replace(
            judge(reach, self.rule, self.all_pairs, self.settings, notes),
            witness=self.witness,
            pair_recall=self.pair_recall,
        )

    def recount(self, lists: Array) -> "Audit":
        return self.of_reach(Reach.of_lists(self.dataset, lists, self.reach.rank_weight, self.reach.counted))


def named_items(dataset: Dataset, sizes: Array, **figures: Array) -> list[dict[str, Any]]:
    """The few items of the greatest positive size, with their ids, titles and these figures."""
    items = np.flatnonzero(sizes > 0)
    items = items[np.argsort(-sizes[items], kind="stable")[:ITEMS_NAMED]]
    columns = {"item_id": dataset.item_ids, "title": dataset.titles} | figures
    return pd.DataFrame({name: values[items] for name, values in columns.items()}).to_dict("records")


def run_audit(dataset: Dataset, settings: Settings, progress: Progress = silent) -> Audit:
    """Settings that mean the same give the same object, and so share all that is kept on it."""
    view = view_for(dataset, settings)
    device = choose_device(settings.device)
    reach = (settings.reach or LOG) if settings.log_in(dataset.whole) else None
    k = settings.k if reach == LOG else resolve_k(dataset, settings.k)
    with explain_full_device(device):
        alpha, notes = resolve_alpha(view, settings, progress)
    chosen = settings.for_data(dataset.whole)
    likeness = None if chosen.likeness == own_likeness(dataset) else chosen.likeness
    resolved = replace(chosen, alpha=alpha, similar_share=None, k=k, likeness=likeness, reach=reach, device=device)
    return _audit(view, resolved, notes, progress)


@kept(32)
def _audit(view: Dataset, settings: Settings, alpha_notes: tuple[str, ...], progress: Progress) -> Audit:
    assert settings.alpha is not None
    all_pairs = settings.finder(view).within(settings.alpha, progress)
    reach = settings.reach_in(view, progress)
    notes = alpha_notes + reach.notes + _on_stock(view) + view.notes
    notes += notes_on_merit(settings.merit_in(view), reach.coverage, all_pairs)
    recall = settings.finder(view).recall(all_pairs)
    if recall < 1:
        notes += (f"Pairs were searched by cells, which found {recall:.1%} of a sample's. --exact finds them all.",)
    return replace(judge(reach, rule_for(reach, all_pairs, settings), all_pairs, settings, notes), pair_recall=recall)


def rule_for(reach: Reach, pairs: Pairs, settings: Settings) -> PairRule:
    """For those of the pairs that count."""
    if settings.across:
        pairs = _across(reach.dataset, pairs, settings.across)
    if reach.windows:
        pairs = reach.windows.judged(pairs)
    if out_of_stock(reach.dataset).any():
        pairs = _in_stock(reach.dataset, pairs)
    return settings.rule(reach.dataset, pairs.among(reach.coverage > 0) if settings.recommended_only else pairs)


@kept(4)
def _across(dataset: Dataset, pairs: Pairs, column: str) -> Pairs:
    """Those whose items share no group of this column. An item without a group shares none."""
    return pairs.select(~item_labels(dataset, column).share_one(pairs.first, pairs.second), pairs.alpha)


@kept(4)
def _in_stock(dataset: Dataset, pairs: Pairs) -> Pairs:
    return pairs.among(~out_of_stock(dataset))


def _on_stock(dataset: Dataset) -> tuple[str, ...]:
    gone = dataset.item_ids[out_of_stock(dataset)]
    if gone.empty:
        return ()
    return (f"Out of stock, and so in no pair: {count(len(gone), 'item')}, {examples(gone, 3)}.",)


def judge(reach: Reach, rule: PairRule, all_pairs: Pairs, settings: Settings, notes: tuple[str, ...] = ()) -> Audit:
    found = find_violations(reach.coverage, rule)
    n_pairs = len(rule.pairs)
    if found.unseen > MANY_UNSEEN * n_pairs:
        notes = (
            f"In {found.unseen:,} of {n_pairs:,} look-alike pairs, nobody is shown either item. "
            "Pairs that nobody sees count as fair, so the bias flatters these lists. Read the shortfall too.",
            *notes,
        )
    words: dict[str, Any] = {name: word for name, word in settings.words.items() if name != "reach"}
    return Audit(
        alpha=rule.pairs.alpha,
        beta=settings.beta if settings.lipschitz is None else None,
        lipschitz=settings.lipschitz,
        k=reach.k,
        n_users=reach.n_users,
        n_items=reach.dataset.n_items,
        similar_pairs=n_pairs,
        violating_pairs=found.count,
        violating_never_shown=found.never_shown,
        bias=found.count / n_pairs if n_pairs else None,
        excess_disparity=found.excess / n_pairs if n_pairs else None,
        items_shown=int(np.count_nonzero(reach.coverage)),
        accuracy=reach.accuracy,
        notes=tuple(sorted(notes, key=lambda note: isinstance(note, Routine))),
        **words,
        settings=settings,
        reach=reach,
        all_pairs=all_pairs,
        rule=rule,
        unseen_pairs=found.unseen,
        witness=reach.dataset,
    )
