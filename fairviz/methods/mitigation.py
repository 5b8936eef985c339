"""A change that a method made."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.changes.listings import Listings
from fairviz.fairness.changes.named_pairs import pair_numbers
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.serving.batch import serve_all, why_no_own_scores
from fairviz.serving.table import Boosts, Fit, boost_table, read_boosts, with_fit


@dataclass(frozen=True, eq=False, kw_only=True)
class Mitigation(Change):
    """The result of `fairviz.mitigate`."""

    maker: Method = field(repr=False)
    outcome: Outcome = field(repr=False)
    # Of a run on held-out users: the audit of the others, on whom its boosts and stand-ins were fitted.
    fitted: Audit | None = field(default=None, repr=False)

    @property
    def why_no_boosts(self) -> str:
        return self.maker.why_no_boosts or why_no_own_scores(self.before.dataset)

    def boosts(self) -> pd.DataFrame:
        """The table that `fairviz.apply` and `fairviz.Reranker` serve."""
        before = self.before
        served = Change(before=before, after=before.recount(self.served_to(before)))
        return with_fit(self._table, Fit(before.settings, served.shortfall_reduction))

    @kept(2)
    def served_to(self, audience: Audit) -> Array:
        """The lists that `apply` makes for the users of an audit of the same items."""
        return serve_all(audience.dataset, self.servable, audience.k, audience.settings.device).lists

    @cached_property
    def servable(self) -> Boosts:
        return read_boosts(self._table)

    @cached_property
    def _table(self) -> pd.DataFrame:
        require_servable(self.before.dataset, self.maker)
        fitted = self.fitted or self.before
        if self.outcome.boosts is None:
            return boost_table(
                fitted.dataset, self.scores, np.zeros(fitted.n_items), fitted.k, Listings.plain(fitted.n_items)
            )
        problem = self.maker.problem_in(fitted)
        boosts = self.outcome.boosts - problem.discounts
        return boost_table(fitted.dataset, problem.scores, boosts, fitted.k, problem.listings)


def require_servable(dataset: Dataset, method: Method) -> None:
    reason = method.why_no_boosts or why_no_own_scores(dataset)
    if reason:
        raise InputError(reason)


def evaluate(before: Audit, maker: Method, outcome: Outcome, lam: float | None, seconds: float) -> Mitigation:
    """Of an outcome whose lists are already in their final order."""
    after = before.recount(outcome.lists)
    problem = maker.problem_in(before)
    # The method did not make lists that its budget left as they were, so it has nothing to explain.
    is_over_budget = maker.max_score_loss is not None and np.array_equal(before.coverage, after.coverage)
    is_explained = after.violating_pairs and not maker.pairs and not is_over_budget
    result = Mitigation(
        before=before,
        after=after,
        method=maker.name,
        lam=lam,
        seconds=seconds,
        notes=outcome.notes,
        extras=outcome.extras,
        blocking_items=tuple(before.dataset.item_ids[outcome.blocking_items]),
        label=maker.label,
        mark=maker.mark,
        options=maker.changed_options(),
        details=maker.in_words(),
        remark=maker.explain(problem, outcome.lists) if is_explained else "",
        named_pairs=pair_numbers(before, maker.pairs) if maker.pairs else np.empty(0, np.int64),
        swaps=outcome.swaps,
        curve=outcome.curve,
        is_surveyed=maker.needs_survey,
        has_trials=maker.minds_listings,
        maker=maker,
        outcome=outcome,
    )
    # It may take a scoring pass, which belongs to the run and not to the page that shows it.
    _ = result.score_loss
    return result
