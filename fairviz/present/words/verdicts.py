"""Mitigations in plain words. Everything here is plain text; whoever shows it escapes it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairviz.core.text import count, short, short_pair
from fairviz.fairness.changes.change import COMPARISON, WIDEST, Change
from fairviz.fairness.changes.listings import listings_of
from fairviz.present.words.findings import among, headline
from fairviz.present.words.numbers import Figure, amount, lists, percent, percent_range, shown
from fairviz.present.words.serving import on_new_users
from fairviz.workspace.fronts import is_free

MANY_HIDDEN = 0.05
MODEST_COST = 0.05
# A little under the ½ of handing slots over. A pair that closes from 0 with 85% of its reach is just above it.
LEVELLING_UP = 0.4
MANY_IDLE = 0.25
ROUNDING_ERROR = 1e-9
COSTS = {
    "cost": "accuracy loss",
    "score_loss": "score loss",
    "standardised_loss": "loss of standardised score",
    "worst_off_loss": "score loss for the worst-off tenth of users",
}
STANDARDISED = "A standardised score says how much more the model expects a user to like an item than an average one."
BENEFITS = {"shortfall_reduction": "shortfall", "bias_reduction": "bias"}


def followed_pair(result: Change, chosen: int | None = None) -> int | None:
    """The pair that the run was to mend, else the chosen one, else the one that the audit's headline names."""
    return next(
        (pair for pair in (*result.named_pairs[:1], chosen, result.before.leading_pair) if pair is not None), None
    )


def pair_story(result: Change, chosen: int | None = None) -> str:
    """What became of one pair."""
    pair = followed_pair(result, chosen)
    if pair is None:
        return verdict(result)
    return f"{pair_moves(result, pair)} {pair_outcome(result, pair)}"


def pair_moves(result: Change, pair: int) -> str:
    before = result.before
    (more,), (less,) = before.sides(np.array([pair]))

    titles = dict(
        zip((more, less), short_pair(before.dataset.titles[more], before.dataset.titles[less], 50), strict=True)
    )

    def move(item: int) -> str:
        title = titles[item]
        was = before.coverage[item]
        now = result.after.coverage[item]
        if was == now:
            return f"“{title}” stays at {lists(now, before.reach.unit)}"
        return f"“{title}” goes from {amount(was)} to {lists(now, before.reach.unit)}"

    opening = among(before.audience)
    if before.rank_weight:
        opening += "Weighted by rank, "
    return f"{opening}{move(more)}, and its look-alike {move(less)}."


def pair_outcome(result: Change, pair: int) -> str:
    one = np.array([pair])
    old = result.before.shortfalls(one)[0]
    new = result.after.shortfalls(one)[0]
    if new and new >= old:
        return "This pair is no better."
    outcome = f"has {percent(1 - new / old, 0)} less shortfall" if new else "is fair"
    if new < old and (result.closed_by_lifting(one) or 0) < LEVELLING_UP:
        outcome += ", but mostly because the first is cut"
    return f"This pair {outcome}."


def moves(what: str, fall: float) -> str:
    if abs(fall) < ROUNDING_ERROR:
        return f"{what} stays the same"
    return f"{what} {'rises' if fall < 0 else 'falls'} by {percent(abs(fall))}"


def verdict(result: Change) -> str:
    before = result.before
    after = result.after
    label = result.label
    if not before.violating_pairs and not after.violating_pairs:
        return "There is nothing to mend. " + headline(before)
    if len(result.named_pairs):
        label += f", on {count(len(result.named_pairs), 'named pair')} alone,"
    change = after.violating_pairs - before.violating_pairs
    counts = f"from {before.violating_pairs:,} to {after.violating_pairs:,}"
    subject = "The new lists take" if result.method == COMPARISON else f"{label} {'cuts' if change < 0 else 'raises'}"
    parts = [
        f"{subject} the unfair pairs {counts}"
        if change
        else f"{label.removesuffix(',')}: the unfair pairs stay at {after.violating_pairs:,}"
    ]
    if result.shortfall_reduction is not None:
        parts.append(moves("the shortfall", result.shortfall_reduction))
    if result.cost is not None:
        parts.append("and " + moves("accuracy" if result.accuracy_loss else "the model's score", result.cost))
    return ", ".join(parts) + "."


def helps(result: Change) -> bool:
    return max(result.shortfall_reduction or 0, result.bias_reduction or 0) > 0


def levelling(result: Change) -> str:
    """Judged on the pairs that the run was about: those named, else all that were unfair."""
    is_named = len(result.named_pairs) > 0
    chosen = result.named_pairs if is_named else np.flatnonzero(result.before.violating)
    pairs = "the named pair" + ("s" if len(chosen) > 1 else "") if is_named else "the unfair pairs"
    if np.array_equal(result.before.coverage, result.after.coverage) or not len(chosen):
        return ""
    lifted = result.closed_by_lifting(chosen)
    if lifted is None:
        return f"It does not narrow the summed gap of {pairs}."
    cuts_idly = lifted >= LEVELLING_UP and not is_named and (result.idle_cut_share or 0) > MANY_IDLE
    if cuts_idly:
        return f"It lifts some and only cuts others: {percent(lifted, 0)} of the gap that {pairs} closed is a gain."
    if lifted >= LEVELLING_UP:
        even = " Handing slots over gives 50%." if round(lifted, 2) < 0.5 else ""
        return f"It levels up: {percent(lifted, 0)} of the gap that {pairs} closed is the lesser item's gain.{even}"
    return (
        f"It mostly levels down: {percent(1 - lifted, 0)} of the gap that {pairs} closed is the better shown "
        "item's loss."
    )


def mitigation_figures(result: Change) -> list[Figure]:
    before = result.before
    after = result.after
    loss = result.accuracy_loss
    interval = result.ndcg_loss_interval
    spread = f"95% interval {percent_range(*interval)}" if interval else "there is no test data"
    chance = f" · chance {percent(before.chance_bias, 0)} → {percent(after.chance_bias, 0)}"
    gap = result.optimality_gap
    proof = f" · proven within {percent(gap)} of the best" if gap is not None and gap < 1 else ""
    return [
        Figure(
            "Shortfall reduction",
            percent(result.shortfall_reduction),
            f"in the {min(WIDEST, before.violating_pairs)} widest pairs: {percent(result.widest_reduction)}",
            "The fall in what the less shown items lack, summed over pairs. It weighs a pair by its gap.",
        ),
        Figure(
            "Bias reduction",
            percent(result.bias_reduction),
            f"bias {percent(before.bias, 0)} → "
            f"{percent(after.bias, 0)}{chance if before.reach.is_dealt_singly else ''}",
            "The fall in violating pairs, as a share of those before. It counts a wide gap and a small one alike.",
        ),
        Figure(
            "Lifted share",
            percent(result.lifted_share),
            "no reach was moved" if result.lifted_share is None else "of moved reach went where it was due",
            "The share of gained reach that went to an item that was short of a look-alike, up to what it lacked.",
        ),
        Figure(
            "Items hidden",
            f"{result.items_hidden:,}",
            f"shown {before.items_shown:,} → {after.items_shown:,} · Gini {before.gini:.2f} → {after.gini:.2f}",
            "Items shown to someone before and to no one now. Gini runs from 0, equal exposure, towards 1, all to one.",
        ),
        Figure(
            "Accuracy loss",
            percent(loss.ndcg) if loss else "unknown",
            spread,
            "The relative fall in NDCG on held-out data, with a paired bootstrap over users.",
        ),
        Figure(
            "Score loss",
            percent(result.score_loss),
            f"{result.seconds:.1f} s on {result.device}{proof}",
            "How far the lists moved from the model's best (0%) toward random ones (100%). It needs no test data.",
        ),
    ]


def figures_named(result: Change, *labels: str) -> list[Figure]:
    figures = {figure.label: figure for figure in mitigation_figures(result)}
    return [figures[label] for label in labels]


def main_figures(result: Change) -> list[Figure]:
    cost = "Accuracy loss" if result.accuracy_loss else "Score loss"
    budget = result.options.get("max_score_loss")
    if budget is None:
        return figures_named(result, "Shortfall reduction", "Bias reduction", cost, "Items hidden")
    # A budget is of score, so that figure stands beside it.
    gain, fewer, spent, hidden = figures_named(
        result, "Shortfall reduction", "Bias reduction", "Score loss", "Items hidden"
    )
    detail = f"of a budget of {percent(budget)}"
    if result.accuracy_loss:
        detail += f" · accuracy loss, which has no budget: {percent(result.cost)}"
    return [gain, fewer, replace(spent, detail=detail), hidden]


def largest_loss(result: Change) -> str:
    if not result.largest_losers:
        return ""
    loser = result.largest_losers[0]
    other = loser["cut_for"]
    title, other_title = short_pair(loser["title"], other["title"] if other else "")
    opening = (
        f"The largest loser is “{title}”, from {lists(loser['before'], result.before.reach.unit)} to "
        f"{amount(loser['after'])}"
    )
    if other is None:
        return f"{opening}. It left no look-alike short, and only made room for others."
    move = f"goes from {amount(other['before'])} to {amount(other['after'])}"
    if other["before"] == other["after"]:
        move = f"stays at {amount(other['after'])}"
    return f"{opening}. It was cut for its look-alike “{other_title}”, which {move}."


def idle_cuts(result: Change) -> str:
    share = result.idle_cut_share
    if share is None:
        return ""
    if share < ROUNDING_ERROR:
        return "No item lost more than its lesser look-alikes gained together."
    return f"Of what was cut from the better shown items, {percent(share, 0)} reached no look-alike."


def trials(result: Change) -> str:
    if not result.has_trials:
        return ""
    listings = listings_of(result.before)
    is_due = listings.trial_dues > 0
    if not is_due.any():
        return ""
    n_shown = int((result.after.coverage[is_due] > 0).sum())
    have = "has" if n_shown == 1 else "have"
    return (
        f"Of {count(int(is_due.sum()), 'new listing')} behind a look-alike, {n_shown:,} now {have} a trial, in "
        f"{lists(result.after.coverage[is_due].sum(), result.before.reach.unit)}. No item was cut for resembling "
        "a new listing."
    )


def why_it_moved(result: Change, item: int, near: pd.DataFrame) -> str:
    """`near` is the item's table from `binding_neighbours`."""
    title = short(result.before.dataset.titles[item])
    old = result.before.coverage[item]
    new = result.after.coverage[item]
    if old == new:
        return f"“{title}” is still shown {shown(old, result.before.reach.unit)}."
    moved = f"“{title}” went from {amount(old)} to {lists(new, result.before.reach.unit)}."
    binding = near[near["binds"]]
    if len(binding):
        first = binding.iloc[0]
        return (
            f"{moved} At {amount(old)} it would violate with {count(len(binding), 'look-alike')} that it now matches, "
            f"such as “{short(first['title'])}” at {amount(first['after'])}."
        )
    if near.empty:
        change = "took slots that others gave up" if new > old else "gave slots to others"
        return f"{moved} It has no look-alike: it {change}."
    return f"{moved} No pair of its own became fair by that: it narrowed a gap, or balanced moves elsewhere."


def best_run(results: Sequence[Change], benefit: str, cost: str = "cost") -> Change | None:
    """The most benefit at a modest cost, else the cheapest that helps. The uncapped front is a yardstick alone."""
    helpful = [run for run in results if getattr(run, cost) is not None and (getattr(run, benefit) or 0) > 0]
    helpful = [run for run in helpful if not is_free(run)] or helpful
    modest = [result for result in helpful if getattr(result, cost) <= MODEST_COST]
    if modest:
        return max(modest, key=lambda result: (getattr(result, benefit), -getattr(result, cost)))
    return min(helpful, key=lambda result: getattr(result, cost), default=None)


def best_trade_off(results: Sequence[Change], benefit: str, cost: str = "cost") -> tuple[str, str]:
    """The finding, and what qualifies it."""
    best = best_run(results, benefit, cost)
    if best is None:
        return "Which method gives the most fairness for the least cost?", "Results appear as they arrive."
    loss = COSTS["score_loss" if cost == "cost" and not best.accuracy_loss else cost]

    def point(run: Change) -> tuple[float, float]:
        return getattr(run, benefit) or 0, getattr(run, cost) or 0

    def figures(run: Change) -> str:
        return f"{percent(point(run)[0])} less {BENEFITS[benefit]} at {percent(point(run)[1])}"

    gain, paid = point(best)
    no_worse = [run for run in results if point(run)[0] >= gain and point(run)[1] <= paid]
    better = [run for run in no_worse if is_free(run) and point(run) != point(best)]
    kind = " that keeps its guards" if any(is_free(run) for run in results) and not is_free(best) else ""
    if paid <= MODEST_COST:
        opening = f"Within {MODEST_COST:.0%} {loss}, the best run{kind}"
    else:
        opening = f"No run{kind} stays within {MODEST_COST:.0%} {loss}. The cheapest"
    evidence = f"It gives {figures(best)}, with {count(best.items_hidden, 'item')} hidden."
    if better:
        unguarded = max(better, key=lambda run: point(run)[0])
        evidence += f" With every guard lifted, Boost gives {figures(unguarded)}, but an item may then lose any share."
    return f"{opening} is {best.title}.", evidence


def reduction_range(label: str, reductions: Sequence[float | None]) -> str:
    known = [reduction for reduction in reductions if reduction is not None]
    if not known:
        return f"How does {label} do at other α and β?"
    return f"Across α and β, {label} reduces the bias by {percent_range(min(known), max(known))}."


def warnings(result: Change) -> list[str]:
    found = [
        *filter(None, [on_new_users(result)]),
        *result.notes,
        *filter(None, [f"{levelling(result)} {idle_cuts(result)}".strip(), largest_loss(result), trials(result)]),
    ]
    if result.pairs_left_open:
        found.append(f"Not mended: {count(result.pairs_left_open, 'named pair')}.")
    unchanged = np.array_equal(result.before.coverage, result.after.coverage)
    is_lambda_too_low = (
        unchanged and result.before.violating_pairs and result.lam and "max_score_loss" not in result.options
    )
    if is_lambda_too_low:
        found.append("At this λ, no change that was found is worth its cost. A larger λ accepts more cost.")
    if result.items_hidden > MANY_HIDDEN * result.before.items_shown:
        found.append(
            f"{count(result.items_hidden, 'item')} lost every showing. Two items that no one sees count as fair, "
            "so part of this gain is levelling down."
        )
    return [*found, *filter(None, [result.remark])]
