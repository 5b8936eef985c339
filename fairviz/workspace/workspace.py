"""The one place where work is put together. The command line, the API, the pages and the report all call it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from fairviz.core.arrays import Array
from fairviz.core.column_groups import item_labels
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import longest_k
from fairviz.core.memo import kept
from fairviz.core.options import Option
from fairviz.core.progress import Progress, Step, silent, within
from fairviz.core.schema import USER
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.causes.explanation import Explanation, explanation_of
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.fairness.comparing.comparison import Comparison, compare_models
from fairviz.fairness.comparing.entrants import Models, models_within, named, run_as_model
from fairviz.fairness.favouring.own import Advantage, advantage_of, own_column
from fairviz.fairness.gating.gate import Ruling
from fairviz.fairness.gating.rulings import rule_on
from fairviz.fairness.grouping.groups import Groups, find_groups
from fairviz.fairness.intake import Intake, intake_report
from fairviz.fairness.logs.arms import Arms, arms_by_column, arms_of_logs
from fairviz.fairness.logs.planning import Plan, plan_test
from fairviz.fairness.logs.timeline import PERIOD_DAYS, Timeline, timeline_of
from fairviz.fairness.measuring import catalogue_caveat, measure_lists, measures_by_k
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.reach import Reach
from fairviz.fairness.settings import LISTS, LOG, Settings, audience_view
from fairviz.fairness.similarity.ladder import Alike, alike_in
from fairviz.fairness.similarity.likeness import TITLE
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.run import as_draft
from fairviz.methods.served import as_served
from fairviz.simulation.scenario import PLAIN_POLICIES
from fairviz.simulation.simulation import Simulation
from fairviz.simulation.world import world_of
from fairviz.workspace.cache import cached_fix, fixes_on_dask
from fairviz.workspace.dossier import Dossier, dossier_of
from fairviz.workspace.request import NO_FIX, Request
from fairviz.workspace.served_gain import ServedGain, served_gain_of
from fairviz.workspace.simulating import run_seeds

Noted = TypeVar("Noted", Mitigation, Comparison)


@dataclass(frozen=True, eq=False)
class Workspace:
    """Data, with whatever was saved beside it. `dataset`, `runs` and `models` are public."""

    dataset: Dataset
    settings: Settings = field(default_factory=Settings)
    runs: tuple[Change, ...] = ()
    # The dashboard's other settings, as they stand in its URL.
    view: Mapping[str, str] = field(default_factory=dict)
    # Of a comparison: every model by name, `dataset` first, and the one whose likeness is used.
    models: Mapping[str, Dataset] = field(default_factory=dict)
    likeness_of: str | None = None

    @classmethod
    def of(cls, result: Audit | Change | Comparison) -> "Workspace":
        """The one that holds this result, to be saved or shown."""
        if isinstance(result, Comparison):
            first = next(iter(result.sources.values()))
            return cls(first, result.first.settings, models=result.sources, likeness_of=result.likeness_of)
        before, runs = (result, ()) if isinstance(result, Audit) else (result.before, (result,))
        return cls(before.dataset.whole, before.settings, runs)

    def request(self, **given: Any) -> Request:
        """What is given wins over what was saved, and that over the defaults."""
        return Request(settings=self.settings).but(**given)

    def audit(self, request: Request, progress: Progress = silent) -> Audit:
        return run_audit(self.dataset, request.settings, progress)

    def fix(self, request: Request, progress: Progress = silent) -> Mitigation:
        (request, notes), maker = self._on_lists(request), request.maker
        return _noted(cached_fix(self.audit(request, progress), maker, progress), *request.notes_on_method(), *notes)

    def draft(self, request: Request, lists: Array) -> Mitigation:
        """For the `draft` of a step that `fix` reported."""
        return as_draft(self.audit(self._on_lists(request)[0]), request.maker, lists)

    def change(self, request: Request, progress: Progress = silent) -> Change:
        """The fix, or the change to the lists of the data's other model."""
        if request.method != COMPARISON:
            return self.fix(request, progress)
        _require_no_options(request)
        return as_change(self.compare(request, progress=progress))

    def subject(self, request: Request, progress: Progress = silent) -> Audit | Change:
        """What a report, or a result by groups, is about."""
        is_of_log = self.dataset.log and request.settings.reach != LISTS and not (request.method or request.options)
        if request.method != NO_FIX and not is_of_log:
            return self.change(request, progress)
        _require_no_options(request)
        return self.audit(request, progress)

    def groups(self, request: Request, progress: Progress = silent, *, of: Audit | Change | None = None) -> Groups:
        """Of the request's own subject, unless a result is at hand."""
        subject = of or self.subject(request, progress)
        if not request.own:
            return find_groups(subject, request.item_group_by, request.user_group_by)
        found = find_groups(subject, request.item_group_by or own_column(request.own), request.user_group_by)
        return replace(found, advantage=self._advantage(request.own, subject, progress))

    def _advantage(self, own: str, subject: Audit | Change, progress: Progress) -> Advantage:
        """Of today's lists, and not of a fix's. Of two models it is the later one's, with the earlier as a witness."""
        if isinstance(subject, Change) and subject.method == COMPARISON:
            return advantage_of(subject.after, own, subject.before)
        audit = subject if isinstance(subject, Audit) else subject.before
        if audit.alike_by == TITLE and not audit.across:
            # A brand's name is in its titles, and would keep its rivals from looking like it.
            audit = run_audit(audit.dataset.whole, audit.settings.but({"across": own_column(own)}), progress)
        return advantage_of(audit, own)

    def dossier(
        self, request: Request, of: Audit | Change, runs: Sequence[Change] = (), progress: Progress = silent
    ) -> Dossier:
        """For a report. `runs` are set beside its fix."""
        return dossier_of(self.groups(request, progress, of=of), request, runs, progress)

    @staticmethod
    def gate(request: Request, of: object) -> Ruling:
        return rule_on(of, request.gate)

    def served_gain(self, of: Change, progress: Progress = silent) -> ServedGain | None:
        return served_gain_of(of, progress)

    def intake(self) -> Intake:
        return intake_report(self.dataset)

    def alike(self, request: Request, progress: Progress = silent) -> Alike:
        return alike_in(self.audit(request, progress))

    def reach(self, request: Request, progress: Progress = silent) -> Reach:
        """It needs no vectors, as an audit does."""
        return request.settings.reach_in(audience_view(self.dataset, request.settings), progress)

    def measures(self, request: Request, progress: Progress = silent) -> Measures:
        request, unused = request.without("rank_weight", why="each measure has its own weights")
        if request.settings.across:
            item_labels(self.dataset, request.settings.across)
        request.settings.merit_in(self.dataset)
        if not request.vocd:
            why = "VoCD counts all pairs, unless α or β is given"
            request, of_pairs = request.without(
                "merit", "merit_trials", "likeness", "within", "across", "recommended_only", why=why
            )
            unused += of_pairs
        reach = self.reach(request, progress)
        if reach.traffic is not None:
            unused += ("The measures count each list once, whatever its weight.",)
        found = measure_lists(reach, self._vocd_rule(request, progress), progress)
        return replace(
            found, notes=(*reach.dataset.notes, *reach.notes, *catalogue_caveat(self.dataset), *found.notes, *unused)
        )

    def measures_around(self, request: Request, of: Change) -> tuple[Measures, Measures]:
        """Before and after a change, which may be about some of the users only."""
        rule = self._vocd_rule(request)
        return measure_lists(of.before.reach, rule), measure_lists(of.after.reach, rule)

    def measures_by_k(self, request: Request, ks: Sequence[int]) -> dict[int, Measures]:
        """At those of these lengths that the data can give."""
        is_of_log = self.dataset.log and request.settings.reach != LISTS
        longest = self.reach(request if is_of_log else request.but(k=min(max(ks), longest_k(self.dataset))))
        possible = tuple(sorted({k for k in ks if 0 < k <= longest.k}))
        return measures_by_k(longest, self._vocd_rule(request), possible)

    def _vocd_rule(self, request: Request, progress: Progress = silent) -> PairRule | None:
        return self.audit(request, progress).rule if request.vocd else None

    def own_models(self) -> Models:
        """Those that it was saved with, else those within its data."""
        return dict(self.models or models_within(self.dataset.whole))

    def compare(self, request: Request, models: Models | None = None, progress: Progress = silent) -> Comparison:
        """Of its own models, unless others are given. Its runs stand in where it holds no other model."""
        models = models or self.own_models()
        if len(models) == 1:
            models = named([*models.items(), *((run.title, run_as_model(run)) for run in self.runs)])
        alike_by = request.likeness_of or (self.likeness_of if self.likeness_of in models else None)
        request, notes = self._on_lists(request)
        return _noted(_compared(self.dataset, tuple(models.items()), request.settings, alike_by, progress), *notes)

    def explain(self, request: Request, progress: Progress = silent) -> Explanation:
        return explanation_of(self.audit(request, progress), request.item, request.against)

    def timeline(self, request: Request, progress: Progress = silent) -> Timeline:
        return timeline_of(
            self.audit(request, progress), Option(name="every", choices=(*PERIOD_DAYS,)).read(request.every)
        )

    def arms(self, request: Request, models: Models | None = None, progress: Progress = silent) -> Arms:
        """By a column of its log, or with each of these data sets' logs as one arm."""
        audit = self.audit(request, progress)
        if not models:
            return arms_by_column(audit, request.arms)
        views = {name: audience_view(model, request.settings) for name, model in models.items()}
        logs = {name: replace(request.settings, reach=LOG).log_in(view) for name, view in views.items()}
        return arms_of_logs(audit, {name: log for name, log in logs.items() if log})

    def plan(self, request: Request, progress: Progress = silent) -> Plan:
        """Of an A/B test of the fix, on traffic like that of the log."""
        click_loss = Option(low=0.0001, high=1, kind=float, name="click_loss").read(request.click_loss)
        log = replace(request.settings, reach=LOG).log_in(audience_view(self.dataset, request.settings))
        assert log is not None
        fix = self.fix(request.but(reach=LISTS), progress)
        return plan_test(fix if fix.why_no_boosts else as_served(fix), log, click_loss, progress)

    def simulate(
        self, request: Request, progress: Progress = silent, scheduler: str | None = None
    ) -> Iterator[Simulation]:
        """As it grows. The last is the whole."""
        (request, notes), scenario = self._on_lists(request), request.scenario
        if self.dataset.context != USER or self.dataset.traffic is not None:
            raise InputError(
                "The simulation is of users who each see one list. These lists have other contexts or weights."
            )
        audit = self.audit(request, progress)
        names = scenario.policy_names
        policies = {name: name if name in PLAIN_POLICIES else request.but(method=name).maker for name in names}
        makers = [policy for policy in policies.values() if not isinstance(policy, str)]
        if any(maker.held_out_share for maker in makers):
            raise InputError("--holdout would leave users out of the simulation. Leave it out.")
        unused = [name for name, _ in request.options if not any(name in maker.options() for maker in makers)]
        notes += tuple(f"No policy has {Option(name=name).flag}, so it is not used." for name in unused)
        for runs in run_seeds(audit, scenario, policies, progress, scheduler):
            yield Simulation(scenario, notes, world_of(audit, scenario.twins, scenario.twin_history), runs)

    def _on_lists(self, request: Request) -> tuple[Request, tuple[str, ...]]:
        """For a change of lists, with a note on what it cannot take from the request."""
        request, notes = request.without(
            "recommended_only", why="a change of lists would change the pairs that are counted"
        )
        if self.dataset.log is None or request.settings.reach == LISTS:
            return request, notes
        return request.but(reach=LISTS), (*notes, "This is about the model's lists, so reach is not that of the log.")

    def sweep(
        self, requests: Sequence[Request], progress: Progress = silent, scheduler: str | None = None
    ) -> Iterator[tuple[Request, Mitigation]]:
        """Results as they arrive: in order in this process, in any order from a Dask scheduler."""
        if scheduler is not None:
            audits = {request: self.audit(self._on_lists(request)[0]) for request in requests}
            yield from fixes_on_dask(self.dataset, audits, scheduler, progress)
            return
        for done, request in enumerate(requests):
            report = within(progress, f"Run {done + 1} of {len(requests)}, {request.maker.label}", done / len(requests))
            report(Step("Starting", 0))
            yield request, self.fix(request, report)


def as_change(result: Change | Comparison) -> Change:
    if not isinstance(result, Change):
        raise InputError(f"This takes two models, and there are {len(result.audits)}. `fairviz compare` takes more.")
    return result


@kept(8)
def _compared(
    _: Dataset, models: tuple[tuple[str, Dataset], ...], settings: Settings, likeness_of: str | None, progress: Progress
) -> Comparison:
    return compare_models(dict(models), settings, likeness_of, progress)


def _require_no_options(request: Request) -> None:
    for name, _ in request.options:
        raise InputError(f"{Option(name=name).flag} is for a fix. Name one, as with --method boost.")


def _noted(result: Noted, *notes: str) -> Noted:
    """Notes on the request join afterwards, since the result is shared with other requests."""
    return replace(result, notes=(*result.notes, *notes)) if notes else result
