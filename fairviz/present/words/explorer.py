"""All that the file with sliders says. The script fills in what stands in braces, and adds no word of its own."""

from typing import NamedTuple

from fairviz.core.text import count
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.merit.desert import DESERVED, UNDESERVED, UNKNOWN
from fairviz.fairness.merit.merit import Demand
from fairviz.fairness.similarity.likeness import MODEL, TASTE
from fairviz.present.words import findings, likeness, merit, verdicts
from fairviz.present.words.numbers import percent
from fairviz.workspace.exploring import Exploration

TITLE = "Does this recommender treat look-alike items alike?"


class Screen(NamedTuple):
    name: str
    tab: str
    task: str


SCREENS = (
    Screen(
        "pair", "Two items", "Search for an item that you know, and see how it fares beside one that is much like it."
    ),
    Screen("map", "The map", "Move α, and watch the families of look-alikes grow and merge. Click a dot to follow it."),
    Screen("gaps", "The gaps", "Raise β. How wide a gap must you allow before this pair counts as fair?"),
    Screen("desert", "Deserved?", "Choose a kind of gap below, and read what is known of its two items."),
    Screen("fix", "The fix", "Raise λ, and see what each further step buys and costs. Then try another method."),
)
METHODS = {
    "boost-flow": "nudges each item's score up or down, at the least cost. It is the default.",
    "boost": "nudges each item's score up or down, at the least cost.",
    "gs": "swaps a much shown item for a look-alike, one list at a time. It has no λ.",
    "er": "learns to reorder each list.",
}
_SHOWN = {"list": "to {n} people", "page": "on {n} pages", "result list": "for {n} queries"}
_SHOWN_ONCE = {"list": "to 1 person", "page": "on one page", "result list": "for one query"}
_SHOWN_NEVER = {"page": "on no page", "result list": "for no query"}


def templates(found: Exploration) -> dict[str, object]:
    audit = found.audit
    unit = audit.reach.unit
    evidence = audit.desert.merit
    names = merit.verdict_names(evidence)
    weighted = ", with a lower place counted for less" if audit.rank_weight else ""
    in_proportion = f", with reach taken {merit.label(audit.merit)}" if audit.merit else ""
    return {
        "shown": [_SHOWN_NEVER.get(unit, "to no one"), _SHOWN_ONCE.get(unit, "once"), _SHOWN.get(unit, "{n} times")],
        "pair": "“{more}” is recommended {high}, and its look-alike “{less}” {low}.",
        "pair_apart": "“{more}” is recommended {high}, and “{less}” {low}. At this α they are not look-alikes.",
        "alone": "“{more}” is recommended {high}. This file holds no look-alike of it.",
        "reach": f"An item's reach is how often it is recommended{weighted}. {_alike(audit)}",
        "unfair": "The gap is {gap} of the greater reach, and β allows {beta}: this pair is unfair.",
        "fair": "The gap is {gap} of the greater reach, and β allows {beta}: this pair is fair.",
        "excused": "The gap is {gap} of the greater reach. Their merit excuses it, so this pair is fair.",
        "fair_line": "fair from about",
        "map": "At this α, {pairs} pairs of items count as look-alikes.",
        "map_key": "Each dot is an item, and near ones are alike. A colour is a family in which all are look-alikes of "
        "each other (an α-cluster). The largest {families} are coloured.",
        "gaps": f"Of {{pairs}} pairs of look-alikes, {{unfair}} ({{bias}}) are unfair{in_proportion}.",
        "no_pairs": "At this α, no two items count as look-alikes. Move α to the right.",
        "gaps_key": "“{more}” and its nearest look-alikes. A darker cell is a wider gap, × is unfair, and a blank is "
        "not a pair of look-alikes.",
        "widest": "The widest unfair gaps. Choose one to follow it.",
        "cell": "{more} and {less}: a gap of {gap}",
        "desert": _desert(audit),
        "no_gap": "At this α and β no pair has a gap to explain.",
        "verdicts": [names[DESERVED], names[UNKNOWN], names[UNDESERVED]],
        "part": "{verdict}: {share} of the gap",
        "example": "Show a gap that is {verdict}",
        "verdict": "For this pair, the gap is {verdict}.",
        "within_rule": "This pair has no gap to explain.",
        "record": "“{title}” {record}.",
        "desert_key": merit.caveat(evidence),
        "no_runs": " ".join(found.without_runs),
        "run": "This is a real run at α = {alpha} and β = {beta}. Nothing between the dots was run.",
        "run_elsewhere": "This run is for α = {alpha} and β = {beta}, the nearest to your sliders that was run.",
        "moves": "“{title}” goes from {before} to {after}.",
        "of_lists": "These runs are of the model's own lists, and not of the log." if audit.reach.log else "",
        "cost": "accuracy lost" if any(run.accuracy_loss for run in found.runs) else "model's score lost",
        "benefits": {"bias_reduction": "unfair pairs removed", "shortfall_reduction": "missing reach made up"},
        "unknown_item": "The address names an item that this file lacks.",
        "no_match": "No title has all of those words.",
    }


def _alike(audit: Audit) -> str:
    if audit.alike_by in (MODEL, TASTE):
        return "Two items are look-alikes if the recommender takes them to suit the same people."
    return f"Items are alike by {likeness.judge(audit)}."


def _desert(audit: Audit) -> str:
    evidence = audit.desert.merit
    if evidence is None:
        return merit.CANNOT_TELL
    if isinstance(evidence, Demand):
        return "Of the whole gap, {deserved} follows past demand, and the recommender adds {undeserved}."
    return f"Of the whole gap, {{deserved}} is explained by {merit.subject(evidence)}, and {{undeserved}} is not."


def run_sentence(run: Change) -> str:
    if not run.before.violating_pairs:
        return "At this α and β no pair is unfair, so there is nothing to fix."
    what = "accuracy" if run.accuracy_loss else "the model's score"
    pairs = verdicts.moves("the number of unfair pairs", run.bias_reduction or 0)
    lack = verdicts.moves("the reach that they lack", run.shortfall_reduction or 0)
    return f"With {run.label}, {pairs}, {lack}, and {verdicts.moves(what, run.cost or 0)}."


def run_warning(run: Change) -> str:
    if not run.items_hidden:
        return ""
    return f"It hides {count(run.items_hidden, 'item')} from everyone, and two hidden items count as fair."


def limits(found: Exploration) -> list[str]:
    """None of the data's own notes, which may name users."""
    audit = found.audit
    sentences = [
        f"What is alike is judged by {likeness.judge(audit)}, and not by people. The further α goes, the less alike "
        "the pairs are.",
        "All of this counts recommendations, and not clicks or sales.",
        "Two items that no one is shown count as fair, and a best-seller with no look-alike is left alone.",
        "The map is for the eye alone. No figure is worked out from it.",
        "Accuracy is how well the lists find what people went on to choose, in data that the model never saw."
        if any(run.accuracy_loss for run in found.runs)
        else "There is no test data, so the cost of a fix is in the model's own scores.",
        *findings.hardly_alike(audit.pairs, audit.alike_by),
        likeness.doubt(audit),
        *found.without_runs,
        "This file holds no user, no one's list and no user's vector, and it contacts no server.",
    ]
    if audit.violating_pairs and audit.chance_bias is not None:
        sentences.insert(
            2,
            f"At the α and β that this file opens on, chance alone would leave {percent(audit.chance_bias, 0)} of the "
            "pairs unfair.",
        )
    return list(filter(None, sentences))


def cut_short(found: Exploration) -> str:
    if found.is_complete and len(found.items) == found.audit.n_items:
        return ""
    return (
        f"To stay small, this file holds {len(found.pairs):,} of {found.wide.similar_pairs:,} pairs, the nearest and "
        f"the most unequal, and {len(found.items):,} of {found.audit.n_items:,} items. The totals count all of them."
    )
