"""What an audit is asked, and the view of the data and the α that follow from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fairviz.core import limits
from fairviz.core.compute.device import choose_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import resolve_k
from fairviz.core.log import Log
from fairviz.core.options import Option, changed, options_of
from fairviz.core.progress import Progress, silent
from fairviz.core.times import moment
from fairviz.core.views import LIKENESSES, for_audience, log_of, under_likeness
from fairviz.fairness.evidence import merit_of
from fairviz.fairness.logged import log_reach
from fairviz.fairness.merit import NONE, Merit
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS, PairRule
from fairviz.fairness.reach import Reach, model_reach
from fairviz.fairness.similarity.pairs import PairFinder, Pairs, pair_finder

LOG, LISTS = "log", "lists"
DEFAULT_SHARE = 0.005
# Where that share would be too many pairs, each item gets about this many look-alikes.
LOOK_ALIKES_EACH = 10
PAPER_BETAS = (0.01, 0.05, 0.1)
# Two ways to say one thing. To give either is to drop the other.
RIVALS = (("alpha", "similar_share"), ("beta", "lipschitz"))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is a flag, a keyword and a link parameter. None leaves it to the data."""

    alpha: Annotated[float | None, Option("α: how alike two items must be, as a cosine distance.", 0, 2)] = None
    similar_share: Annotated[
        float | None, Option(f"α as a share of all pairs. Default: {DEFAULT_SHARE}, or more under 200 items.", 0, 1)
    ] = None
    beta: Annotated[float, Option("β: the gap in reach that is allowed.", 0, 1)] = 0.1
    lipschitz: Annotated[float | None, Option("Allow a gap of this times the distance, not β.", 0)] = None
    k: Annotated[int | None, Option("The length of a list. Default: 10, or all of a log.", 1, limits.LIST_LENGTH)] = (
        None
    )
    merit: Annotated[
        str,
        Option("Fair means in proportion to this. none means equal.", placeholder="none|demand|rating|clicks|COLUMN"),
    ] = NONE
    merit_trials: Annotated[
        str, Option("The column of items with the trials that the merit is a share of.", placeholder="COLUMN")
    ] = ""
    recommended_only: Annotated[bool, Option("Count only pairs of items that are shown.")] = False
    rank_weight: Annotated[str, Option("What a lower place in a list counts.", choices=RANK_WEIGHTS)] = "flat"
    likeness: Annotated[
        str | None, Option("Default: content if there are similarity_embeddings, else model.", choices=LIKENESSES)
    ] = None
    across: Annotated[
        str, Option("Count only pairs from different groups of this column of items.", placeholder="COLUMN")
    ] = ""
    audience: Annotated[str, Option("Count only the users of this group.", placeholder="COLUMN=VALUE")] = ""
    reach: Annotated[
        str | None, Option("Count the log, or the model's lists. Default: the log, if any.", choices=(LOG, LISTS))
    ] = None
    since: Annotated[
        str, Option("The log's first day or time that counts. In UTC, unless it names a zone.", placeholder="DATE")
    ] = ""
    until: Annotated[str, Option("The last day that counts, or the time at which to stop.", placeholder="DATE")] = ""
    exact: Annotated[bool, Option("Search all pairs, however many items there are.")] = False
    device: Annotated[str, Option("auto, cpu, cuda, cuda:N or mps.")] = "auto"

    def but(self, given: Mapping[str, Any]) -> "Settings":
        """With these values, checked. None is not given."""
        values = {name: SETTINGS[name].read(value) for name, value in given.items() if value is not None}
        for rivals in RIVALS:
            if all(name in values for name in rivals):
                raise InputError(f"Give {' or '.join(SETTINGS[name].flag for name in rivals)}, not both.")
            if any(name in values for name in rivals):
                values = {name: SETTINGS[name].default for name in rivals} | values
        if "merit" in values:
            values.setdefault("merit_trials", "")
        return replace(self, **values)

    @property
    def words(self) -> dict[str, str]:
        """What is said, beyond α, β and k, of the reach and the pairs that count."""
        return {name: value for name, value in changed(self).items() if isinstance(value, str) and name != "device"}

    def merit_in(self, dataset: Dataset) -> Merit | None:
        if self.merit == NONE and self.merit_trials:
            raise InputError("--merit-trials needs --merit, with the column that is a share of those trials.")
        return (
            None if self.merit == NONE else merit_of(dataset, self.merit, self.merit_trials, self.log_in(dataset.whole))
        )

    def finder(self, view: Dataset) -> PairFinder:
        return pair_finder(view, choose_device(self.device), self.exact)

    def log_in(self, view: Dataset) -> Log | None:
        """In the period that was chosen."""
        if view.log is None and not (self.since or self.until or self.reach == LOG):
            return None
        start = moment(self.since, "--from") if self.since else None
        stop = moment(self.until, "--until", is_end=True) if self.until else None
        return log_of(view).during(start, stop, "A period") if self.since or self.until else log_of(view)

    def reach_in(self, view: Dataset, progress: Progress = silent) -> Reach:
        if (log := self.log_in(view.whole if self.reach == LISTS else view)) and self.reach != LISTS:
            return log_reach(view, log, self.k, self.rank_weight)
        return model_reach(view, resolve_k(view, self.k), choose_device(self.device), self.rank_weight, progress)

    def rule(self, dataset: Dataset, pairs: Pairs) -> PairRule:
        """Under a merit it takes the high bound, so an item without evidence is owed what the paper owes."""
        rule, merit = self.paper_rule(pairs), self.merit_in(dataset)
        return rule if merit is None else rule.relaxed(*merit.bounds(pairs)[1])

    def paper_rule(self, pairs: Pairs) -> PairRule:
        if self.lipschitz is not None:
            return PairRule.lipschitz(pairs, self.lipschitz)
        return PairRule.constant(pairs, self.beta)


SETTINGS = options_of(Settings)


def view_for(dataset: Dataset, settings: Settings) -> Dataset:
    whole = dataset.whole
    return under_likeness(for_audience(whole, settings.audience) if settings.audience else whole, settings.likeness)


def pairs_within_limit(wanted: float) -> int:
    # Short of the limit, since the search has to overshoot a little to find the exact α.
    return min(round(wanted), int(limits.PAIRS * 0.9))


def resolve_alpha(
    dataset: Dataset, finder: PairFinder, settings: Settings, progress: Progress = silent
) -> tuple[float, tuple[str, ...]]:
    """The distance that the settings mean, and anything the user should know about it."""
    notes = finder.copies.notes(dataset.titles)
    if settings.alpha is not None:
        return settings.alpha, notes
    if settings.similar_share is not None:
        return finder.alpha_for_share(settings.similar_share, progress), notes
    if dataset.default_alpha is not None:
        return dataset.default_alpha, notes
    wanted = math.ceil(max(DEFAULT_SHARE * finder.distinct_total, (dataset.n_items - finder.copies.n_spare) / 2))
    if pairs_within_limit(wanted) < wanted:
        wanted = pairs_within_limit(LOOK_ALIKES_EACH * (n_items := dataset.n_items - finder.copies.n_spare) / 2)
        notes += (
            f"The usual {DEFAULT_SHARE:.1%} of pairs would pass the pair limit, so α is set to give each item about "
            f"{2 * wanted / n_items:.2g} look-alikes.",
        )
    return finder.alpha_for_distinct(wanted, progress), notes


def as_share(dataset: Dataset, settings: Settings) -> Settings:
    """For other vectors than this data's, among which the same distance would mean something else."""
    if settings.alpha is None:
        return settings
    finder = settings.finder(view_for(dataset, settings))
    return replace(settings, alpha=None, similar_share=len(finder.within(settings.alpha)) / max(finder.total, 1))
