"""What a change of lists achieved and cost. Every figure is recounted from the lists."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.lists import lists_table
from fairviz.core.memo import read_only
from fairviz.core.scores import Scores
from fairviz.fairness.audit import Audit, named_items
from fairviz.fairness.changes.baseline import Baseline, baseline_of
from fairviz.fairness.changes.trials import trials_of
from fairviz.fairness.metrics.accuracy import AccuracyLoss, accuracy_loss, loss_interval, relative_fall
from fairviz.fairness.metrics.harm import idle_cut_share

# The `method` of a change to lists that another model made.
COMPARISON = "compare"
WIDEST = 100
HARM_KEYS = ("shortfall_reduction", "widest_reduction", "lifted_share", "standardised_loss", "optimality_gap")


def judge_of(audit: Audit, is_surveyed: bool, has_trials: bool) -> Baseline:
    if has_trials:
        return trials_of(audit, True).baseline
    return baseline_of(audit.reach, audit.settings.device, True, is_surveyed)


@dataclass(frozen=True, eq=False, kw_only=True)
class Change:
    """Two audits of the same users and pairs. The keys of `to_dict` are attributes too, with `lam` for `lambda`."""

    before: Audit
    after: Audit
    method: str = COMPARISON
    lam: float | None = None
    seconds: float = 0
    notes: tuple[str, ...] = ()
    extras: Mapping[str, float] = field(default_factory=dict)
    blocking_items: tuple[str, ...] = ()
    # Internal: what a method adds, and what its wording needs.
    label: str = field(default="New lists", repr=False)
    mark: tuple[str, str] = field(default=("#CC6677", "star"), repr=False)
    # Its options that are not at their defaults, by name and in words.
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    details: tuple[str, ...] = field(default=(), repr=False)
    # Why pairs still violate.
    remark: str = field(default="", repr=False)
    # The numbers of the pairs that it was asked to mend.
    named_pairs: Array = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    swaps: Array | None = field(default=None, repr=False)
    curve: tuple[Mapping[str, float], ...] = field(default=(), repr=False)
    is_surveyed: bool = field(default=True, repr=False)
    has_trials: bool = field(default=False, repr=False)

    @property
    def title(self) -> str:
        return ", ".join([self.label, *([] if self.lam is None else [f"λ = {self.lam:.3g}"]), *self.details])

    @property
    def series(self) -> str:
        """The title of the runs that differ from it only in λ."""
        return ", ".join([self.label, *self.details])

    @cached_property
    def baseline(self) -> Baseline:
        """What losses are measured against. It heeds the rank weight, even where the method does not."""
        return judge_of(self.before, self.is_surveyed, self.has_trials)

    @property
    def scores(self) -> Scores:
        return self.baseline.scores

    @property
    def why_no_boosts(self) -> str:
        return "These lists were made elsewhere, and come with no boosts."

    @property
    def device(self) -> str:
        return self.before.settings.device

    @property
    def fair(self) -> bool:
        return not self.after.violating_pairs

    @property
    def bias_reduction(self) -> float | None:
        return relative_fall(self.before.bias, self.after.bias)

    @property
    def accuracy_loss(self) -> AccuracyLoss | None:
        before = self.before.accuracy
        after = self.after.accuracy
        return accuracy_loss(before, after) if before and after else None

    @cached_property
    def score_loss(self) -> float | None:
        """Undefined where a user's two lists differ in length."""
        old = self.baseline.lists
        new = self.after.lists
        return self.baseline.score_loss(new) if ((old != EMPTY).sum(1) == (new != EMPTY).sum(1)).all() else None

    @property
    def items_hidden(self) -> int:
        return int(self.hidden.sum())

    @property
    def hidden(self) -> Array:
        return (self.before.coverage > 0) & (self.after.coverage == 0) & ~self.before.dataset.rules.blocked

    @property
    def shortfall_reduction(self) -> float | None:
        return relative_fall(self.before.shortfall, self.after.shortfall)

    @cached_property
    def widest_reduction(self) -> float | None:
        """The fall in shortfall of the pairs that had most."""
        before = self.before.shortfalls()
        wide = np.flatnonzero(
            (before > 0) & (before >= (np.partition(before, -WIDEST)[-WIDEST] if len(before) > WIDEST else 0))
        )
        widest = wide[np.argsort(-before[wide], kind="stable")[:WIDEST]]
        return relative_fall(float(before[widest].sum()), float(self.after.shortfalls(widest).sum()))

    @property
    def lifted_share(self) -> float | None:
        """Of the coverage that items gained, the share that went to one with a due, up to that due."""
        gains = np.maximum(self.after.coverage - self.before.coverage, 0)
        return float(np.minimum(gains, self.before.harm.dues).sum() / gains.sum()) if gains.any() else None

    @cached_property
    def idle_cut_share(self) -> float | None:
        """Of what the greater items of unfair pairs lost, the share that their lesser look-alikes did not gain."""
        return idle_cut_share(self.before.coverage, self.after.coverage, self.before.rule)

    def closed_by_lifting(self, chosen: Array) -> float | None:
        """Of the gap that these pairs closed, the share that their lesser items gained. Handing slots over gives ½."""
        (more, less) = self.before.sides(chosen)
        moves = self.after.coverage - self.before.coverage
        gained = moves[less].sum()
        closed = moves[less].sum() - moves[more].sum()
        return float(np.clip(gained / closed, 0, 1)) if closed > 0 else None

    @property
    def largest_losers(self) -> list[dict[str, Any]]:
        """Each has `cut_for`: of the look-alikes that it left short, the one that gained most, or None."""
        dataset = self.before.dataset
        before = self.before.coverage
        after = self.after.coverage
        losers = named_items(dataset, (before - after) * ~dataset.rules.blocked, before=before, after=after)
        return [loser | {"cut_for": self._cut_for(dataset.item_ids.get_loc(loser["item_id"]))} for loser in losers]

    def _cut_for(self, item: int) -> dict[str, Any] | None:
        dataset, pairs = self.before.dataset, self.before.pairs
        own = np.flatnonzero((pairs.first == item) | (pairs.second == item))
        more, less = self.before.sides(own[self.before.violates(own)])
        lesser = less[more == item]
        if not len(lesser):
            return None
        before = self.before.coverage
        after = self.after.coverage
        other = lesser[(after - before)[lesser].argmax()]
        return {
            "item_id": dataset.item_ids[other],
            "title": dataset.titles[other],
            "before": before[other].item(),
            "after": after[other].item(),
        }

    @property
    def optimality_gap(self) -> float | None:
        return self.extras.get("optimality_gap")

    @cached_property
    def standardised_loss(self) -> float | None:
        return None if self.score_loss is None else self.baseline.standardised_loss(self.after.lists)

    @cached_property
    def user_losses(self) -> Array:
        """Each user's own score loss."""
        return read_only(self.baseline.user_losses(self.after.lists))

    @cached_property
    def worst_off_loss(self) -> float | None:
        """The mean own score loss of the tenth of users who lose most."""
        if self.score_loss is None:
            return None
        return float(np.sort(self.user_losses)[-max(self.before.n_users // 10, 1) :].mean())

    @property
    def pairs_left_open(self) -> int | None:
        return int(self.after.violates(self.named_pairs).sum()) if len(self.named_pairs) else None

    @property
    def cost(self) -> float | None:
        """NDCG loss where there is test data, else score loss."""
        return self.accuracy_loss.ndcg if self.accuracy_loss else self.score_loss

    @property
    def trade_off(self) -> float | None:
        """The paper's T: bias reduction / NDCG loss, undefined unless there is a loss."""
        loss = self.accuracy_loss.ndcg if self.accuracy_loss else None
        return self.bias_reduction / loss if loss and loss > 0 and self.bias_reduction is not None else None

    @cached_property
    def ndcg_loss_interval(self) -> tuple[float, float] | None:
        before = self.before.reach.user_accuracy
        after = self.after.reach.user_accuracy
        if before is None or after is None:
            return None
        times = self.before.reach.tested_traffic
        return loss_interval(before[:, 0] * times, after[:, 0] * times)

    def recommendations(self) -> pd.DataFrame:
        """The new lists under the original ids: user_id, item_id, rank (from 1) and the model's score."""
        dataset, lists = self.after.dataset, self.after.lists
        users, items = slots(lists)
        scores = np.full(lists.shape, -np.inf, np.float32)
        scores[lists != EMPTY] = self.scores.of(users, items)
        # A dot product computed twice can differ in its last bit, which must not make scores rise down a list.
        falling = np.minimum.accumulate(scores, axis=1)
        scores = np.where(np.isclose(scores, falling, atol=1e-6), falling, scores)
        return lists_table(dataset, lists, scores)

    def to_dict(self) -> dict[str, object]:
        return {
            "method": self.method,
            "lambda": self.lam,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "bias_reduction": self.bias_reduction,
            "accuracy_loss": self.accuracy_loss and asdict(self.accuracy_loss),
            "score_loss": self.score_loss,
            "items_hidden": self.items_hidden,
            "fair": self.fair,
            "blocking_items": list(self.blocking_items),
            "device": self.device,
            "seconds": self.seconds,
            "notes": list(self.notes),
            **{key: getattr(self, key) for key in (*HARM_KEYS, "idle_cut_share", "largest_losers", "pairs_left_open")},
            "extras": dict(self.extras),
        }
