"""The page that opens a report. It names no setting, and no term that it does not explain."""

from fairviz.core.errors import InputError
from fairviz.core.lists import scores_are_estimated
from fairviz.core.log import Log
from fairviz.core.text import count, short
from fairviz.core.times import day_of
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.causes.shapley import why_no_causes
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.fairness.merit.desert import DESERVED
from fairviz.present.words import causes, findings, likeness, merit, serving, verdicts
from fairviz.present.words.numbers import count_change, percent, percent_range, shown
from fairviz.workspace.served_gain import ServedGain

ITEMS_NAMED = 3
WHY = "Why"


def summary(
    audit: Audit, result: Change | None, gain: ServedGain | None, example: Explanation | None
) -> dict[str, str]:
    """A paragraph under each heading."""
    paragraphs = {
        "What was found": _found(audit),
        "Is it deserved": (
            [merit.whole_gap(audit), merit.caveat(audit.desert.merit)] if merit.whole_gap(audit) else []
        ),
        WHY: _why(audit, example) if example else [],
        "Who is hurt": _hurt(audit),
        "What the fix gains": _gains(result, example)
        if result
        else (["No fix is chosen here."] if audit.violating_pairs else []),
        "What it costs": _costs(result) if result else [],
        "What to expect when it is live": [serving.to_expect(gain)] if gain else [],
        "What is uncertain": _uncertain(audit, result),
    }
    return {heading: " ".join(filter(None, sentences)) for heading, sentences in paragraphs.items() if sentences}


def _found(audit: Audit) -> list[str]:
    if not audit.similar_pairs:
        return []
    log = audit.reach.log
    offered = (
        f"in {count(log.n_rows, 'impression')}{_dates(log)}"
        if log
        else f"in the lists of {count(audit.n_users, audit.dataset.context)}"
    )
    return [
        f"Among {count(audit.n_items, 'item')} {offered}, we compared "
        f"{count(audit.similar_pairs, 'pair')} of items that are much alike.",
        f"In {audit.violating_pairs:,} of them ({percent(audit.bias, 0)}), one item is recommended {_less(audit)} "
        "than the other."
        if audit.violating_pairs
        else _no_gap(audit),
        likeness.splits(audit),
    ]


def _less(audit: Audit) -> str:
    return "to unfairly fewer people" if audit.reach.unit in ("list", "impression") else "unfairly less often"


def _no_gap(audit: Audit) -> str:
    if not audit.merit:
        return "In each, the two are recommended to about as many people."
    n_unequal = int(audit.desert.pairs[DESERVED:].sum())
    return (
        f"None is unfair if reach is to be {merit.label(audit.merit)}. "
        f"By the paper's rule of equal reach, {n_unequal:,} of them would be."
    )


def _dates(log: Log) -> str:
    try:
        span = log.span()
    except InputError:
        return ", whose dates are not known"
    return f" from {day_of(span.start)} to {day_of(span.stop - 1)}"


def _why(audit: Audit, example: Explanation) -> list[str]:
    if why_no_causes(audit.reach):
        return [
            "Only the model's own vectors of users and items could show why, and this report does not rest on them."
        ]
    of_example = causes.why(example)
    whole = causes.whole_gap(audit)
    if of_example:
        # Both would open with this.
        whole = whole.removeprefix(causes.strays(audit)).strip()
    return [*filter(None, [of_example, whole and f"Over all pairs, {whole[0].lower()}{whole[1:]}"])]


def _hurt(audit: Audit) -> list[str]:
    if not audit.violating_pairs:
        return []
    behind = audit.harm.dues > 0
    unseen = int((behind & (audit.coverage == 0)).sum())
    named = [
        f"“{short(item['title'], 45)}”, shown {shown(item['coverage'], audit.reach.unit)}" for item in audit.most_due
    ]
    return [
        f"The makers of {count(int(behind.sum()), 'item')} with a better shown look-alike, and people who would have "
        "liked them.",
        f"Of these items, {unseen:,} {'is' if unseen == 1 else 'are'} shown to no one." if unseen else "",
        f"Furthest behind: {'; '.join(named[:ITEMS_NAMED])}.",
    ]


def _gains(result: Change, example: Explanation | None) -> list[str]:
    before = result.before
    after = result.after
    fall = result.shortfall_reduction
    subject = "the new lists" if result.method == COMPARISON else f"the lists re-ranked by {result.label}"
    return [
        f"With {subject}, the unfair pairs {count_change(before.violating_pairs, after.violating_pairs)}.",
        verdicts.moves("The reach that the neglected items lack, their shortfall,", fall) + "."
        if fall is not None
        else "",
        verdicts.pair_story(result, example.pair if example else None) if before.violating_pairs else "",
        verdicts.trials(result),
    ]


def _costs(result: Change) -> list[str]:
    what = "Accuracy on held-out data" if result.accuracy_loss else "The model's own score for the lists"
    return [
        "The cost in accuracy is unknown." if result.cost is None else verdicts.moves(what, result.cost) + ".",
        verdicts.largest_loss(result),
        verdicts.idle_cuts(result),
        f"{count(result.items_hidden, 'item')} would no longer be shown to anyone."
        if result.items_hidden
        else "Every item that was shown still is.",
    ]


def _uncertain(audit: Audit, result: Change | None) -> list[str]:
    dataset = audit.dataset
    interval = result.ndcg_loss_interval if result else None
    unjudged = audit.reach.share_without_vector
    return [
        f"What is alike is judged by {likeness.judge(audit)}, not by people"
        + (
            ", and some of the pairs are hardly alike."
            if findings.hardly_alike(audit.pairs, audit.alike_by) or likeness.doubt(audit)
            else "."
        ),
        f"Chance alone would leave {percent(audit.chance_bias, 0)} of the pairs unfair."
        if audit.violating_pairs and audit.chance_bias is not None
        else "",
        f"Items in {percent(unjudged, 0)} of the slots could not be judged." if unjudged else "",
        f"With other users, the accuracy lost would likely be {percent_range(*interval)}." if interval else "",
        "There is no test data to check the cost against." if result and not audit.accuracy else "",
        "The model's scores had to be estimated." if result and scores_are_estimated(dataset) else "",
        "All of this counts recommendations, not clicks or sales.",
    ]
