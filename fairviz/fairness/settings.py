"""What an audit is asked, and the view of the data and the α that follow from it."""

from collections.abc import Collection, Mapping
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
from fairviz.core.table import Routine
from fairviz.core.text import count
from fairviz.core.times import moment
from fairviz.core.views import for_audience, log_of
from fairviz.fairness.logs.counting import log_reach
from fairviz.fairness.merit.evidence import merit_of
from fairviz.fairness.merit.merit import NONE, Merit
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS, PairRule
from fairviz.fairness.reach import Reach, model_reach
from fairviz.fairness.similarity.catalogue import NO_GROUP, category_column, doubts_on_category, groups_of, has_titles
from fairviz.fairness.similarity.default_alpha import one_pair_an_item, papers_alpha
from fairviz.fairness.similarity.likeness import CONTENT, GROUP, LIKENESSES, TITLE, own_likeness, under_likeness
from fairviz.fairness.similarity.pairs import PairFinder, Pairs, pair_finder

LOG, LISTS = "log", "lists"
# Titles this far apart share a common word or two, and no default calls them alike.
WIDEST_TITLES = 0.7
PAPER_BETAS = (0.01, 0.05, 0.1)
# Two ways to say one thing. To give either is to drop the other.
RIVALS = (("alpha", "similar_share"), ("beta", "lipschitz"))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is a flag, a keyword and a link parameter. None leaves it to the data."""

    alpha: Annotated[float | None, Option("α: how alike two items must be, as a cosine distance.", 0, 2)] = None
    similar_share: Annotated[float | None, Option("α as a share of all pairs.", 0, 1)] = None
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
        str | None, Option("What makes items alike. Default: the best that the data holds.", choices=LIKENESSES)
    ] = None
    within: Annotated[
        str, Option("Only items that share a value of this column of items can be alike.", placeholder="COLUMN")
    ] = ""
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
        return replace(self, **values, **displaced_by(values))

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

    def leaves_likeness_to(self, dataset: Dataset) -> bool:
        """Whether nothing has been said of what is alike."""
        return (self.alpha, self.similar_share, self.likeness, dataset.default_alpha) == (None, None, None, None)

    def for_data(self, dataset: Dataset) -> "Settings":
        """With the likeness and the column that the catalogue suggests, where those are left to it."""
        has_vectors = dataset.similarity_vectors is not None
        if self.likeness or own_likeness(dataset) == CONTENT:
            return self
        if not has_vectors and self.within:
            return replace(self, likeness=GROUP)
        if has_vectors and not self.leaves_likeness_to(dataset):
            return self
        category = category_column(dataset)
        if category and has_titles(dataset):
            return replace(self, likeness=TITLE, within=self.within or category)
        if category and has_vectors:
            return replace(self, within=self.within or category)
        return self

    def likeness_in(self, dataset: Dataset) -> str | None:
        """None if nothing says which items are alike."""
        own = None if dataset.similarity_vectors is None else own_likeness(dataset)
        return self.for_data(dataset).likeness or own

    def finder(self, view: Dataset) -> PairFinder:
        return pair_finder(view, choose_device(self.device), self.exact, self.for_data(view.whole).within)

    def log_in(self, view: Dataset) -> Log | None:
        """In the period that was chosen."""
        needs_no_log = view.log is None and not (self.since or self.until or self.reach == LOG)
        if needs_no_log:
            return None
        start = moment(self.since, "--from") if self.since else None
        stop = moment(self.until, "--until", is_end=True) if self.until else None
        return log_of(view).during(start, stop, "A period") if self.since or self.until else log_of(view)

    def reach_in(self, view: Dataset, progress: Progress = silent) -> Reach:
        log = self.log_in(view.whole if self.reach == LISTS else view)
        if log and self.reach != LISTS:
            return log_reach(view, log, self.k, self.rank_weight)
        return model_reach(view, resolve_k(view, self.k), choose_device(self.device), self.rank_weight, progress)

    def rule(self, dataset: Dataset, pairs: Pairs) -> PairRule:
        """Under a merit it takes the high bound, so an item without evidence is owed what the paper owes."""
        rule = self.paper_rule(pairs)
        merit = self.merit_in(dataset)
        return rule if merit is None else rule.relaxed(*merit.bounds(pairs)[1])

    def paper_rule(self, pairs: Pairs) -> PairRule:
        if self.lipschitz is not None:
            return PairRule.lipschitz(pairs, self.lipschitz)
        return PairRule.constant(pairs, self.beta)


SETTINGS = options_of(Settings)


def displaced_by(given: Collection[str]) -> dict[str, Any]:
    """The settings that go back to their defaults when these are given, by a flag, a keyword, a link or a widget."""
    names = ["merit_trials"] if "merit" in given else []
    for rivals in RIVALS:
        if all(name in given for name in rivals):
            raise InputError(f"Give {' or '.join(SETTINGS[name].flag for name in rivals)}, not both.")
        if any(name in given for name in rivals):
            names += rivals
    return {name: SETTINGS[name].default for name in names if name not in given}


def audience_view(dataset: Dataset, settings: Settings) -> Dataset:
    return for_audience(dataset.whole, settings.audience) if settings.audience else dataset.whole


def view_for(dataset: Dataset, settings: Settings) -> Dataset:
    settings = settings.for_data(dataset.whole)
    column = {GROUP: settings.within, TITLE: settings.across}.get(settings.likeness or "", "")
    return under_likeness(audience_view(dataset, settings), settings.likeness, column)


def counts_by_item(dataset: Dataset, settings: Settings) -> bool:
    """Whether the default α gives one pair an item, and not the paper's share of all pairs."""
    knows_more = own_likeness(dataset) == CONTENT or category_column(dataset) is not None
    return settings.likeness == TITLE or (settings.leaves_likeness_to(dataset) and knows_more)


def resolve_alpha(view: Dataset, settings: Settings, progress: Progress = silent) -> tuple[float, tuple[str, ...]]:
    """The distance that the settings mean, and anything the user should know about it."""
    chosen = settings.for_data(view.whole)
    finder = settings.finder(view)
    notes = _ungrouped(view, chosen.within)
    if chosen.likeness == GROUP:
        return 0.0, notes
    copies = finder.copies.notes(view.titles)
    notes += tuple(map(Routine, copies)) if chosen.likeness == TITLE else copies
    if settings.alpha is not None:
        return settings.alpha, notes
    # A share is of all pairs, so that it means the same α with and without a column to share.
    if settings.similar_share is not None:
        return _among_all(view, settings).alpha_for_share(settings.similar_share, progress), notes
    if view.default_alpha is not None and chosen.likeness != TITLE:
        return view.default_alpha, notes
    if counts_by_item(view.whole, settings):
        return one_pair_an_item(finder, view, WIDEST_TITLES if chosen.likeness == TITLE else 2, progress), notes
    alpha, remarks = papers_alpha(_among_all(view, settings), view, progress)
    return alpha, notes + remarks + doubts_on_category(view)


def _among_all(view: Dataset, settings: Settings) -> PairFinder:
    return pair_finder(view, choose_device(settings.device), settings.exact, "")


def _ungrouped(dataset: Dataset, column: str) -> tuple[str, ...]:
    n_items = int((groups_of(dataset, column) == NO_GROUP).sum()) if column else 0
    if not n_items:
        return ()
    return (f"{count(n_items, 'item')} without a value for '{column}' cannot be judged, and are in no pair.",)


def as_share(dataset: Dataset, settings: Settings) -> Settings:
    """For other vectors than this data's, among which the same distance would mean something else."""
    if settings.alpha is None:
        return settings
    finder = _among_all(view_for(dataset, settings), settings)
    return replace(settings, alpha=None, similar_share=len(finder.within(settings.alpha)) / max(finder.total, 1))
