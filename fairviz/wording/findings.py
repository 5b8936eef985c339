"""Audits and mitigations in plain words. Everything here is plain text; whoever shows it escapes it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairviz.auditing.audit import Audit
from fairviz.data.table import count
from fairviz.mitigation.method import COMPARISON
from fairviz.mitigation.options import Option
from fairviz.mitigation.problem import problem_of
from fairviz.mitigation.result import Mitigation

MANY_HIDDEN = 0.05
MODEST_COST = 0.05


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str
    meaning: str


def percent(share: float | None, digits: int = 1) -> str:
    """Never rounds a share that is short of all, or more than none, to all or none."""
    if share is None:
        return "undefined"
    step = 10**-digits / 100
    if 0 < share < step / 2 or 1 - step / 2 <= share < 1:
        return f"<{step:.{digits}%}" if share < 0.5 else f">{1 - step:.{digits}%}"
    return f"{share:z.{digits}%}".replace("-", "−")


def short(title: str, length: int = 60) -> str:
    return title if len(title) <= length else title[: length - 1].rstrip() + "…"


def audience(coverage: int) -> str:
    return "no one" if coverage == 0 else "1 person" if coverage == 1 else f"{coverage:,} people"


def run_label(result: Mitigation) -> str:
    options, words = (
        result.maker.options(),
        [result.maker.label, *[f"λ = {result.lam or 0:.3g}"] * (result.lam is not None)],
    )
    for name, value in result.maker.changed_options().items():
        if name in options and name not in ("lam", "max_score_loss"):
            words.append(options[name].label if value is True else short(f"{options[name].label} {value}", 30))
    return ", ".join(words)


def rule(audit: Audit) -> str:
    tolerance = f"β = {audit.beta:g}" if audit.lipschitz is None else f"L = {audit.lipschitz:g}"
    return f"α = {audit.alpha:.3g}, {tolerance}, k = {audit.k}"


def headline(audit: Audit) -> str:
    if not audit.similar_pairs:
        return "No two items are alike enough to compare. Raise α to count more pairs as look-alikes."
    if not audit.violating_pairs:
        return f"No violation: in {count(audit.similar_pairs, 'look-alike pair')}, reach is as even as the rule asks."
    (more,), (less,) = audit.sides(audit.worst_pairs(1))
    titles, coverage = audit.dataset.titles, audit.coverage
    return (
        f"“{short(titles[more], 80)}” is shown to {audience(coverage[more])}, "
        f"but its look-alike “{short(titles[less], 80)}” to {audience(coverage[less])}."
    )


def neighbourhood(audit: Audit, item: int, near: pd.DataFrame) -> str:
    opening = f"“{short(audit.dataset.titles[item], 80)}” is shown to {audience(audit.coverage[item])}"
    if near.empty:
        return f"{opening}, and has no look-alike at this α."
    return f"{opening}. That is unfairly far from {near['violates'].sum():,} of its {count(len(near), 'look-alike')}."


def cluster_sentence(cluster: pd.Series) -> str:
    return (
        f"Among {cluster['items']} items that all look like “{short(cluster['name'])}”, one is shown to "
        f"{audience(cluster['most'])} and another to {audience(cluster['least'])}."
    )


def violation_split(audit: Audit) -> str:
    both = audit.violating_pairs - audit.violating_never_shown
    return f"{audit.violating_never_shown:,} one never shown · {both:,} both shown"


def audit_figures(audit: Audit) -> list[Figure]:
    accuracy = audit.accuracy
    return [
        Figure(
            "Bias",
            percent(audit.bias),
            f"of {count(audit.similar_pairs, 'look-alike pair')} get unequal reach",
            "Violating pairs as a share of the α-similar pairs. Undefined when no pair is similar.",
        ),
        Figure(
            "Violating pairs",
            f"{audit.violating_pairs:,}",
            violation_split(audit),
            "Look-alikes whose coverage, the number of lists that hold an item, differs by more than is allowed.",
        ),
        Figure(
            "Items shown",
            f"{audit.items_shown:,}",
            f"of {audit.n_items:,}, to {count(audit.n_users, 'user')}",
            "Items that are in at least one user's list.",
        ),
        Figure(
            f"Accuracy (NDCG@{audit.k})",
            f"{accuracy.ndcg:.4f}" if accuracy else "unknown",
            f"precision {accuracy.precision:.3f} · recall {accuracy.recall:.3f}"
            if accuracy
            else "there is no test data",
            "How well the lists find the items that users went on to choose. 1 is perfect.",
        ),
    ]


def verdict(result: Mitigation) -> str:
    before, after, label = result.before, result.after, result.maker.label
    if not before.violating_pairs and not after.violating_pairs:
        return "There is nothing to mend. " + headline(before)
    change = after.violating_pairs - before.violating_pairs
    counts = f"from {before.violating_pairs:,} to {after.violating_pairs:,}"
    subject = "The new lists take" if result.method == COMPARISON else f"{label} {'cuts' if change < 0 else 'raises'}"
    effect = (
        f"{subject} the unfair pairs {counts}"
        if change
        else f"{label}: the unfair pairs stay at {after.violating_pairs:,}"
    )
    if result.cost is None:
        return f"{effect}."
    what = "accuracy" if result.accuracy_loss else "the model's score"
    return f"{effect}, and {what} {'rises' if result.cost < 0 else 'falls'} by {percent(abs(result.cost))}."


def mitigation_figures(result: Mitigation) -> list[Figure]:
    before, after, loss, interval = result.before, result.after, result.accuracy_loss, result.ndcg_loss_interval
    spread = f"95% interval {percent(interval[0])} to {percent(interval[1])}" if interval else "there is no test data"
    return [
        Figure(
            "Bias reduction",
            percent(result.bias_reduction),
            f"still unfair: {violation_split(after)}",
            "The fall in violating pairs, as a share of those before. Negative means more bias.",
        ),
        Figure(
            "Items hidden",
            f"{result.items_hidden:,}",
            f"shown {before.items_shown:,} → {after.items_shown:,} · "
            f"Gini {before.exposure.gini:.2f} → {after.exposure.gini:.2f}",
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
            f"{result.seconds:.1f} s on {result.device}",
            "How far the lists moved from the model's best (0%) toward random ones (100%). It needs no test data.",
        ),
    ]


def why_it_moved(result: Mitigation, item: int, near: pd.DataFrame) -> str:
    """`near` is the item's table from `binding_neighbours`."""
    title, old, new = (
        short(result.before.dataset.titles[item]),
        result.before.coverage[item],
        result.after.coverage[item],
    )
    if old == new:
        return f"“{title}” is still shown to {audience(old)}."
    moved, binding = f"“{title}” went from {old:,} to {count(new, 'list')}.", near[near["binds"]]
    if len(binding):
        first = binding.iloc[0]
        return (
            f"{moved} At {old:,} it would violate with {count(len(binding), 'look-alike')} that it now matches, "
            f"such as “{short(first['title'])}” at {first['after']:,}."
        )
    if near.empty:
        change = "took slots that others gave up" if new > old else "gave slots to others"
        return f"{moved} It has no look-alike: it {change}."
    return f"{moved} No pair of its own became fair by that: it narrowed a gap, or balanced moves elsewhere."


def best_trade_off(results: Sequence[Mitigation]) -> str:
    helpful = [result for result in results if result.cost is not None and (result.bias_reduction or 0) > 0]
    if not helpful:
        return "Which method gives the most fairness for the least cost? Results appear as they arrive."
    modest = [result for result in helpful if (result.cost or 0) <= MODEST_COST]
    best = max(modest, key=lambda r: r.bias_reduction or 0) if modest else min(helpful, key=lambda r: r.cost or 0)
    loss = "accuracy loss" if best.accuracy_loss else "score loss"
    opening = (
        f"Within {MODEST_COST:.0%} {loss}, the best"
        if modest
        else f"No run stays within {MODEST_COST:.0%} {loss}. The cheapest"
    )
    return (
        f"{opening} is {run_label(best)}: {percent(best.bias_reduction)} less bias at {percent(best.cost)}, "
        f"with {count(best.items_hidden, 'item')} hidden."
    )


def reduction_range(label: str, reductions: Sequence[float | None]) -> str:
    if not (known := [reduction for reduction in reductions if reduction is not None]):
        return f"How does {label} do at other α and β?"
    return f"Across α and β, {label} reduces the bias by {percent(min(known))} to {percent(max(known))}."


def warnings(result: Mitigation) -> list[str]:
    found = list(result.notes)
    unchanged = np.array_equal(result.before.coverage, result.after.coverage)
    if unchanged and result.before.violating_pairs and result.lam and result.maker.max_score_loss is None:
        found.append("At this λ, no change that was found is worth its cost. A larger λ accepts more cost.")
    if result.items_hidden > MANY_HIDDEN * result.before.items_shown:
        found.append(
            f"{count(result.items_hidden, 'item')} lost every showing. Two items that no one sees count as fair, "
            "so part of this gain is levelling down."
        )
    if result.after.violating_pairs:
        found += filter(None, [result.maker.explain(problem_of(result.before), result.after.exposure.lists)])
    return found


def caveats(audit: Audit) -> list[str]:
    own_space = "similarity_embeddings" not in audit.dataset.tables
    found = [
        "Items count as look-alikes by the model's own vectors, which can hide its bias: it may place a neglected "
        "item far from its popular twin. Text or image vectors give an independent view."
        if own_space
        else "Look-alikes come from the separate similarity vectors, and the finding is only as good as they are.",
        "Coverage counts lists, not clicks or sales, and every position in a list counts alike.",
        "Equal reach for look-alikes is not equal reach for all: a best-seller with no look-alike is left alone.",
    ]
    if audit.accuracy is None:
        found.append("There is no test data, so score loss stands in for accuracy loss.")
    return found


def repeat_command(audit: Audit, result: Mitigation | None) -> str:
    """The command line that gives the same figures. DATA stands for data that has no path."""
    words = [*(audit.dataset.arguments or ["DATA"]), "--alpha", repr(audit.alpha)]
    words += ["--beta", repr(audit.beta)] if audit.lipschitz is None else ["--lipschitz", repr(audit.lipschitz)]
    words += ["--k", str(audit.k), *["--recommended-only"] * audit.settings.recommended_only]
    if result is None or result.method == COMPARISON:
        return shlex.join(["fairviz", "audit" if result is None else "compare", *words])
    words += ["--method", result.method]
    for name, value in result.maker.changed_options().items():
        flag = Option(name=name).flag
        words += [flag] if value is True else [f"--no-{flag[2:]}"] if value is False else [flag, str(value)]
    return shlex.join(["fairviz", "mitigate", *words])
