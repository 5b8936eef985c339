"""What a change of lists achieved and cost. Every figure is recounted from the lists."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fairviz.auditing.audit import Audit
from fairviz.base.arrays import EMPTY, Array, slots
from fairviz.data.schema import ITEM_ID, RANK, SCORE, USER_ID
from fairviz.data.scores import Scores, scores_for
from fairviz.metrics.accuracy import AccuracyLoss, accuracy_loss, loss_interval, relative_fall
from fairviz.mitigation.method import Method
from fairviz.mitigation.outcome import Outcome
from fairviz.mitigation.problem import problem_of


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
    def scores(self) -> Scores:
        return scores_for(self.before.dataset, self.before.k, self.before.settings.device)

    @property
    def curve(self) -> tuple[Mapping[str, float], ...]:
        return self.outcome.curve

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
        # A dot product computed twice can differ in its last bit; scores must not rise down a list.
        scores = np.full(lists.shape, -np.inf, np.float32)
        scores[lists != EMPTY] = self.scores.of(users, items)
        if not self.maker.keeps_order:
            scores = np.minimum.accumulate(scores, axis=1)
        return pd.DataFrame(
            {
                USER_ID: dataset.user_ids[users],
                ITEM_ID: dataset.item_ids[items],
                RANK: np.nonzero(lists != EMPTY)[1] + 1,
                SCORE: scores[lists != EMPTY],
            }
        )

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
            "extras": dict(self.extras),
        }


def evaluate(
    before: Audit, maker: Method, outcome: Outcome, lam: float | None = None, seconds: float = 0
) -> Mitigation:
    """Score an outcome whose lists are already in their final order."""
    dataset, old, new = before.dataset, before.exposure.lists, outcome.lists
    after = before.recount(new)
    comparable = ((old != EMPTY).sum(axis=1) == (new != EMPTY).sum(axis=1)).all()
    return Mitigation(
        method=maker.name,
        lam=lam,
        before=before,
        after=after,
        bias_reduction=relative_fall(before.bias, after.bias),
        accuracy_loss=accuracy_loss(before.accuracy, after.accuracy) if before.accuracy and after.accuracy else None,
        score_loss=problem_of(before).baseline.score_loss(new) if comparable else None,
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
    return (before.coverage > 0) & (after.coverage == 0)
