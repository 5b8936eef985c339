"""What a change of lists achieved and cost. Every figure is recounted from the lists."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import lists_table
from fairviz.core.memo import read_only
from fairviz.core.scores import Scores
from fairviz.fairness.audit import Audit, named_items
from fairviz.fairness.metrics.accuracy import AccuracyLoss, accuracy_loss, loss_interval, relative_fall
from fairviz.fairness.named_pairs import pair_numbers
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Baseline, problem_of
from fairviz.serving.batch import require_own_scores
from fairviz.serving.table import boost_table

WIDEST = 100
HARM_KEYS = ("shortfall_reduction", "widest_reduction", "lifted_share", "standardised_loss", "optimality_gap")


@dataclass(frozen=True, eq=False)
class Mitigation:
    """The result of `fairviz.mitigate`. The keys of `to_dict` are attributes too, with `lam` for `lambda`."""

    method: str
    lam: float | None
    before: Audit
    after: Audit
    bias_reduction: float | None
    accuracy_loss: AccuracyLoss | None
    score_loss: float | None
    items_hidden: int
    fair: bool
    blocking_items: tuple[str, ...]
    device: str
    seconds: float
    notes: tuple[str, ...]
    extras: Mapping[str, float]
    # Internal.
    maker: Method = field(repr=False)
    outcome: Outcome = field(repr=False)

    @property
    def judge(self) -> Baseline:
        return judge_of(self.before, self.maker)

    @property
    def scores(self) -> Scores:
        return self.judge.scores

    @property
    def curve(self) -> tuple[Mapping[str, float], ...]:
        return self.outcome.curve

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

    @property
    def largest_losers(self) -> list[dict[str, Any]]:
        before, after = self.before.coverage, self.after.coverage
        return named_items(
            self.before.dataset, (before - after) * ~self.before.dataset.rules.blocked, before=before, after=after
        )

    @property
    def optimality_gap(self) -> float | None:
        return self.extras.get("optimality_gap")

    @cached_property
    def standardised_loss(self) -> float | None:
        return None if self.score_loss is None else self.judge.standardised_loss(self.after.exposure.lists)

    @cached_property
    def user_losses(self) -> Array:
        """Each user's own score loss."""
        return read_only(self.judge.user_losses(self.after.exposure.lists))

    @cached_property
    def worst_off_loss(self) -> float | None:
        """The mean own score loss of the tenth of users who lose most."""
        if self.score_loss is None:
            return None
        return float(np.sort(self.user_losses)[-max(self.before.n_users // 10, 1) :].mean())

    @cached_property
    def named_pairs(self) -> Array:
        """The numbers of the pairs that the run was asked to mend."""
        return pair_numbers(self.before, self.maker.pairs) if self.maker.pairs else np.empty(0, np.int64)

    @property
    def pairs_left_open(self) -> int | None:
        return int(self.after.violates(self.named_pairs).sum()) if self.maker.pairs else None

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
        before, after = self.before.exposure.user_accuracy, self.after.exposure.user_accuracy
        return None if before is None or after is None else loss_interval(before[:, 0], after[:, 0])

    def recommendations(self) -> pd.DataFrame:
        """The new lists under the original ids: user_id, item_id, rank (from 1) and the model's score."""
        dataset, lists = self.after.dataset, self.after.exposure.lists
        users, items = slots(lists)
        scores = np.full(lists.shape, -np.inf, np.float32)
        scores[lists != EMPTY] = self.scores.of(users, items)
        # A dot product computed twice can differ in its last bit, which must not make scores rise down a list.
        falling = np.minimum.accumulate(scores, axis=1)
        scores = np.where(np.isclose(scores, falling, atol=1e-6), falling, scores)
        return lists_table(dataset, lists, scores)

    def boosts(self) -> pd.DataFrame:
        """The table that `fairviz.apply` and `fairviz.Reranker` serve."""
        require_servable(self.before.dataset, self.maker)
        boosts = np.zeros(self.before.n_items) if self.outcome.boosts is None else self.outcome.boosts
        return boost_table(self.before.dataset, self.scores, boosts, self.before.k)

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
            **{key: getattr(self, key) for key in (*HARM_KEYS, "largest_losers", "pairs_left_open")},
            "extras": dict(self.extras),
        }


def require_servable(dataset: Dataset, method: Method) -> None:
    if reason := method.why_no_boosts:
        raise InputError(reason)
    require_own_scores(dataset)


def judge_of(before: Audit, maker: Method) -> Baseline:
    """What a method's losses are measured against. It heeds the rank weight, even where the method does not."""
    return problem_of(before, ranked=True, surveyed=maker.needs_survey).baseline


def evaluate(
    before: Audit, maker: Method, outcome: Outcome, lam: float | None = None, seconds: float = 0
) -> Mitigation:
    """Score an outcome whose lists are already in their final order."""
    baseline = judge_of(before, maker)
    dataset, old, new = before.dataset, baseline.lists, outcome.lists
    after = before.recount(new)
    comparable = ((old != EMPTY).sum(axis=1) == (new != EMPTY).sum(axis=1)).all()
    return Mitigation(
        method=maker.name,
        lam=lam,
        before=before,
        after=after,
        bias_reduction=relative_fall(before.bias, after.bias),
        accuracy_loss=accuracy_loss(before.accuracy, after.accuracy) if before.accuracy and after.accuracy else None,
        score_loss=baseline.score_loss(new) if comparable else None,
        items_hidden=int(hidden_items(before, after).sum()),
        fair=after.violating_pairs == 0,
        blocking_items=tuple(dataset.item_ids[outcome.blocking_items]),
        device=before.settings.device,
        seconds=seconds,
        notes=outcome.notes,
        extras=outcome.extras,
        maker=maker,
        outcome=outcome,
    )


def hidden_items(before: Audit, after: Audit) -> Array:
    return (before.coverage > 0) & (after.coverage == 0) & ~before.dataset.rules.blocked
