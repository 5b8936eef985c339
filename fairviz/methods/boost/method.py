"""Boost, and Boost followed by Flow."""

from typing import Annotated, Any

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.options import Lambda, Option
from fairviz.core.progress import Progress
from fairviz.methods.boost.handover import boosted_problem, within_bounds
from fairviz.methods.boost.look_alikes import among_look_alikes
from fairviz.methods.boost.programme import objective, pair_costs, penalty
from fairviz.methods.boost.search import Solution, gap, mend_named, solve_at
from fairviz.methods.boost.terms import Safeguards, Terms, terms_of
from fairviz.methods.boost.trials import ahead_of_stand_ins
from fairviz.methods.boost.tuning import FLOW_SHARE, ROOM_LISTS, ROOM_SHARE
from fairviz.methods.flow.method import Flow, mend_within
from fairviz.methods.limits import Limits, limits_of
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import PENALTY_SCALE, Problem

_CAP = "By default, no item loses more than its look-alikes gain, or over half of its reach."
UNGUARDED = "No lists were found that keep both the rules and the closest pairs, so those may end wider apart."
IDLE = (
    "No lists were found that keep the rules without an idle cut, so an item may lose more than its look-alikes gain."
)
# The options that lift every guard.
UNCAPPED: dict[str, Any] = {"max_item_loss": 1.0, "keep_closest": 0, "allow_idle_cuts": True}


def _limit(help_text: str, lifted: float | None = None) -> Option:
    return Option(help_text, 0, 1, promise=True, lifted=lifted)


class Boost(Method):
    name = "boost"
    label = "Boost"
    mark = ("#D55E00", "hexagon")
    summary = "Boost adds one number to each item's scores, to narrow the gaps at the least cost. " + _CAP
    version = 5
    weighs_rank = True
    meets_bounds = True
    lam: Lambda = 1.0
    focus: Annotated[float, Option("How much more the widest pairs count: from 0, no more, to 1.", 0, 1)] = 0.5
    max_item_loss: Annotated[
        float | None, _limit("No item loses more than this share of its reach. Default: half. 1 lifts it.", 1)
    ] = None
    allow_idle_cuts: Annotated[
        bool,
        Option("Any cut that narrows a gap will do, whoever gains. New listings and copies then count as any item."),
    ] = False
    keep_closest: Annotated[
        int,
        Option(
            "Copies, and this many closest pairs, end at most one list wider. 0 lifts it.",
            0,
            10**6,
            promise=True,
            lifted=0,
        ),
    ] = 100
    max_user_loss: Annotated[float | None, _limit("No user's own score loss passes this.")] = None
    group_by: Annotated[
        str,
        Option("The column of items that --min-group-share is about.", promise=True, lifted="", placeholder="COLUMN"),
    ] = ""
    min_group_share: Annotated[
        float | None, _limit("Each group gets at least this times its share of the catalogue in reach.")
    ] = None
    holdout: Annotated[
        float | None, _limit("Keep this share of users out of the fit, and report what the boosts give them.")
    ] = None

    @property
    def why_no_boosts(self) -> str:
        reason = "One boost for all users cannot cap each user's loss. Leave out --max-user-loss to serve the fix."
        return "" if self.max_user_loss is None else reason

    def in_words(self) -> tuple[str, ...]:
        if any(getattr(self, name) != lifted for name, lifted in UNCAPPED.items()):
            return super().in_words()
        return "uncapped", *self.but(**{name: getattr(Boost, name) for name in UNCAPPED}).in_words()

    @property
    def minds_listings(self) -> bool:
        return not self.allow_idle_cuts

    @property
    def held_out_share(self) -> float | None:
        return self.holdout

    @property
    def idle_options(self) -> tuple[str, ...]:
        note = "--group-by changes nothing without --min-group-share. `fairviz groups` reports on the groups."
        return (note,) if self.group_by and self.min_group_share is None else ()

    def for_boosts(self) -> Method:
        # Flow's step changes the lists and not the boosts, so only a budget, which is met by the lists, needs it.
        return (Boost if self.max_score_loss is None else type(self))(**self.all_options()).but(holdout=None)

    def limits(self, problem: Problem) -> Limits:
        if self.min_group_share is not None and not self.group_by:
            raise InputError("--min-group-share needs --group-by, a column of the items such as their brand.")
        return limits_of(problem, self.max_item_loss, self.group_by, self.min_group_share, self.max_user_loss)

    @property
    def uses_lambda(self) -> bool:
        return not self.pairs

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        # A bound on reach may be about an item that is like none.
        has_bounds = problem.rules.bounded.any() or self.min_group_share is not None
        offers_only_look_alikes = self.minds_listings and problem.has_lists_alone and not has_bounds
        if offers_only_look_alikes:
            problem = among_look_alikes(problem)
        limits = self.limits(problem)
        has_nothing_to_gain = not problem.violations_before or (self.lam == 0 and not self.pairs)
        if has_nothing_to_gain and not limits.broken_by(problem.lists):
            return Outcome(problem.lists, extras={"optimality_gap": 0.0})
        tries = self._safeguards()
        for safeguards in tries:
            terms = terms_of(limits, safeguards)
            found = mend_named(terms, progress) if self.pairs else solve_at(terms, self.lam, self.focus, progress)
            if found.objective < np.inf:
                break
        boosts = ahead_of_stand_ins(problem, found)
        found, notes = self._finish(terms, found, progress)
        notes += tries[safeguards]
        # No objective is below 0, so a bound that is says no more than that.
        certificate = {"optimality_gap": gap(found.objective, max(found.bound, 0)), "lower_bound": found.bound}
        return Outcome(found.lists, notes, certificate if self.max_user_loss is None else {}, boosts=boosts)

    def _safeguards(self) -> dict[Safeguards, tuple[str, ...]]:
        """Those to try in turn, until the rules are kept. Each comes with notes on what it gives up."""
        # A named pair keeps its joint reach instead, and at λ = 0 only the rules cut anything.
        is_trading = self.lam > 0 and not self.pairs
        wanted = Safeguards(self.keep_closest, is_trading and not self.allow_idle_cuts)
        tries: dict[Safeguards, tuple[str, ...]] = {wanted: ()}
        notes = (UNGUARDED,) if wanted.n_closest else ()
        tries.setdefault(wanted._replace(n_closest=0), notes)
        tries.setdefault(Safeguards(), (*notes, IDLE))
        return tries

    def _finish(self, terms: Terms, found: Solution, progress: Progress) -> tuple[Solution, tuple[str, ...]]:
        return found, ()

    def unfairness(self, problem: Problem, lists: Array) -> float:
        return problem.violations_before and penalty(problem, pair_costs(problem, 1, self.focus), lists)

    def explain(self, problem: Problem, lists: Array) -> str:
        remedy = " Boost + Flow mends those too, by plain count." if problem.rule.is_even else ""
        return f"Boost weighs gaps by their size, so small ones remain.{remedy}"


class BoostThenFlow(Boost):
    name = "boost-flow"
    label = "Boost + Flow"
    mark = ("#009E73", "star-diamond")
    summary = "Boost narrows the wide gaps, then Flow mends the many small ones. " + _CAP
    version = Boost.version + Flow.version

    def _finish(self, terms: Terms, found: Solution, progress: Progress) -> tuple[Solution, tuple[str, ...]]:
        problem, limits = terms.problem, terms.limits
        has_no_flow_step = self.pairs or not (self.lam and problem.violations_before) or found.objective == np.inf
        if has_no_flow_step:
            return found, ()
        if not problem.baseline.is_plain or limits.user_loss is not None:
            return found, ("Flow's step is left out, as it would ignore the weights or the cap on users' loss.",)
        if not problem.rule.is_even:
            return found, ("Flow's step is left out, as it cannot follow a merit. These are Boost's lists.",)
        boosted = boosted_problem(problem, found)
        # Flow knows no groups, so the items of a group near its floor keep what Boost gave them.
        is_tight = boosted.coverage @ limits.groups.members < 2 * limits.group_floors
        least = np.where(limits.groups.members @ is_tight.astype(int) > 0, boosted.coverage, limits.least)
        room = (ROOM_SHARE * boosted.coverage + ROOM_LISTS).astype(np.int64)
        flow_lam = self.lam * FLOW_SHARE * boosted.violations_before / problem.violations_before
        low, high = terms.room(boosted.coverage)
        # Flow knows nothing of trials or spare copies either.
        is_settled = ~problem.listings.is_owed
        low = np.where(is_settled, boosted.coverage, low)
        high = np.where(is_settled, boosted.coverage, high)
        low = np.minimum(np.maximum.reduce([low, least, problem.least_coverage]), boosted.coverage)
        high = np.maximum(np.minimum(high, limits.most), boosted.coverage)
        mended = mend_within(boosted, flow_lam, room, (low, high), progress).copy()
        doubled = problem.listings.with_added_copy(problem.lists, mended)
        mended[doubled] = found.lists[doubled]
        mended = within_bounds(mended, found.lists, low, high)
        if limits.broken_by(mended):
            return found, ("Flow's step is left out, as it would have broken a limit.",)
        # Flow sees shortfall only through the boosts, so its lists are judged by the whole objective.
        lists = min(
            found.lists,
            mended,
            key=lambda lists: problem.baseline.standardised_loss(lists) + self.lam * self.unfairness(problem, lists),
        )
        costs = pair_costs(problem, self.lam, self.focus)
        return found._replace(lists=lists, objective=objective(problem, costs, lists)), ()

    def unfairness(self, problem: Problem, lists: Array) -> float:
        left = problem.violations(lists).count / max(problem.violations_before, 1)
        return super().unfairness(problem, lists) + FLOW_SHARE * PENALTY_SCALE * left

    def explain(self, problem: Problem, lists: Array) -> str:
        return ""
