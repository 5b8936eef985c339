"""One item beside a rival: the verdict, the causes, its near misses, and the price of more lists."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import scores_are_estimated
from fairviz.core.memo import kept
from fairviz.core.search import best_matches, exact_matches
from fairviz.core.table import Table
from fairviz.core.text import short
from fairviz.fairness.audit import ITEMS_NAMED, Audit, named_items
from fairviz.fairness.causes.near_misses import NearMisses, near_misses
from fairviz.fairness.causes.price import Price, price_of
from fairviz.fairness.causes.shapley import causes_of, history_of, why_no_causes
from fairviz.fairness.changes.baseline import baseline_of
from fairviz.fairness.merit.desert import VERDICTS, closest_of_widest
from fairviz.fairness.reach import model_reach
from fairviz.io.assemble import assemble, tables_of

# The price runs up to the rival's reach, and at least this many lists further.
FEWEST_MORE = 20
PRICE_POINTS = 12


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `fairviz.explain`. `causes`, `look_alikes` and `price` are as in `to_dict`, with rows as tables."""

    causes: dict[str, float] | None
    look_alikes: pd.DataFrame = field(repr=False)
    near_misses: NearMisses
    notes: tuple[str, ...]
    # Internal. `pair` is None unless the two are look-alikes.
    audit: Audit = field(repr=False)
    item: int
    rival: int | None
    pair: int | None
    steps: Price | None = field(repr=False)
    # The lists that hold it, whatever the rank weight.
    n_lists: int

    @property
    def reaches(self) -> tuple[Any, Any]:
        """The item's and its rival's, while both were on offer."""
        both = self.audit.reach.beside(
            np.array([self.item]), np.array([self.item if self.rival is None else self.rival])
        )
        return both[0][0].item(), both[1][0].item()

    @property
    def price(self) -> pd.DataFrame:
        """For each number of lists, the standardised loss, and the item that gives way for the last of them."""
        nothing = np.empty(0, np.int64)
        _, displaced, losses = self.steps or Price(nothing, nothing, nothing)
        columns = {"lists": self.n_lists + 1 + np.arange(len(losses)), "standardised_loss": losses}
        return pd.DataFrame(columns | {"displaced_item_id": self.audit.dataset.item_ids[displaced]})

    def giving_way(self, n_lists: int) -> list[dict[str, Any]]:
        assert self.steps is not None
        lost = np.bincount(self.steps.displaced[: max(n_lists - self.n_lists, 0)], minlength=self.audit.n_items)
        return named_items(self.audit.dataset, lost, lists_lost=lost)

    def rules(self, n_lists: int) -> pd.DataFrame:
        """The data's rules, with this min_reach for the item."""
        dataset = self.audit.dataset.whole
        rules = dataset.tables.get(schema.RULES, pd.DataFrame(columns=[schema.ITEM_ID, *schema.RULE_COLUMNS]))
        rules = rules.set_index(schema.ITEM_ID).astype(float)
        rules.loc[dataset.item_ids[self.item], schema.MIN_REACH] = n_lists
        return rules.reset_index().astype({schema.ITEM_ID: "str"})

    def with_rule(self, n_lists: int) -> Dataset:
        dataset = self.audit.dataset.whole
        ruled = assemble(dataset.name, tables_of(dataset) | {schema.RULES: Table(self.rules(n_lists), schema.RULES)})
        return replace(ruled, default_alpha=dataset.default_alpha, description=dataset.description)

    def to_dict(self) -> dict[str, object]:
        dataset = self.audit.dataset
        price = self.price
        (reach, rival_reach) = self.reaches

        def named(item: int, reach: float) -> dict[str, object]:
            interactions = int(history_of(dataset)[item]) if dataset.has_train else None
            return {
                "item_id": dataset.item_ids[item],
                "title": dataset.titles[item],
                "reach": reach,
                "interactions": interactions,
            }

        points = price.iloc[
            np.unique(np.linspace(0, len(price) - 1, min(len(price), PRICE_POINTS)).round().astype(int))
        ]
        table = self.look_alikes.head(ITEMS_NAMED)
        merit = self.audit.desert.merit
        return named(self.item, reach) | {
            "against": None if self.rival is None else named(self.rival, rival_reach),
            "gap": None if self.rival is None else rival_reach - reach,
            "in_common": None if self.rival is None else self.audit.grounds(self.item, self.rival)._asdict(),
            "causes": self.causes,
            "evidence": merit and merit.name,
            "verdict": None if self.pair is None else VERDICTS[self.audit.desert.verdicts[self.pair]],
            "n_look_alikes": len(self.look_alikes),
            "look_alikes": table.astype(object).where(table.notna(), None).to_dict("records"),
            **self.near_misses._asdict(),
            "price": [
                {"lists": n, "standardised_loss": loss, "giving_way": self.giving_way(n)[:3]}
                for n, loss in zip(points["lists"].tolist(), points["standardised_loss"].tolist(), strict=True)
            ],
            "notes": list(self.notes),
        }


def explanation_of(audit: Audit, item: str, against: str = "") -> Explanation:
    return explain_item(audit, _find_item(audit, item), _find_item(audit, against) if against else None)


def _find_item(audit: Audit, query: str) -> int:
    """By its id, else by words of its title. Where several fit equally well, none is guessed."""
    dataset = audit.dataset
    query = query.strip()
    if query in dataset.item_ids:
        return int(dataset.item_ids.get_loc(query))
    found = best_matches(dataset, query, audit.coverage, 6)
    fitting = exact_matches(dataset, query, found) or found
    if len(fitting) == 1:
        return fitting[0]
    if not found:
        raise InputError(f"No item has the id '{short(query)}', or all of those words in its title.")
    named = "; ".join(f"{dataset.item_ids[item]} is “{short(dataset.titles[item])}”" for item in fitting[:5])
    raise InputError(f"Several titles fit '{short(query)}'. Give one's id: {named}{'; …' if len(fitting) > 5 else ''}.")


@kept(8)
def explain_item(audit: Audit, item: int, rival: int | None) -> Explanation:
    """Without a rival, it is the look-alike that it lacks most beside, else the best shown."""
    if item == rival:
        raise InputError("--against names the item itself. Name another, or leave it out.")
    pairs = audit.pairs
    dataset = audit.dataset
    device = audit.settings.device
    chosen = np.flatnonzero((pairs.first == item) | (pairs.second == item))
    others = pairs.first[chosen] + pairs.second[chosen] - item
    is_behind = audit.sides(chosen)[1] == item
    lacks = audit.shortfalls(chosen) * is_behind
    if rival is None and len(chosen):
        believed = lacks * audit.believed[chosen]
        lacks_most = believed if believed.any() else lacks
        rival = int(others[closest_of_widest(lacks_most if lacks.any() else audit.coverage[others]) or 0])
    notes = [why_no_causes(audit.reach), _why_no_price(audit, item)]
    causes = None if rival is None or notes[0] else causes_of(audit.reach, device, item, rival)
    steps = None
    n_lists = 0
    if not notes[1]:
        flat = model_reach(dataset, audit.k, device, "flat")
        n_lists = int(flat.coverage[item])
        goal = flat.coverage[item if rival is None else rival]
        most = min(max(goal - n_lists, FEWEST_MORE), dataset.rules.max_reach[item] - n_lists)
        steps = price_of(baseline_of(flat, device, False, False), item, int(most), dataset.rules.min_reach)
        notes.append("The price counts whole lists, whatever the rank weight." if audit.rank_weight else "")
    if causes and dataset.supplied_lists is not None:
        notes.append("Ranks are by the model's scores, which the supplied lists need not follow.")
    pair = next(iter(chosen[others == rival].tolist()), None)
    notes.append("These two are not look-alikes at this α." if rival is not None and pair is None else "")
    return Explanation(
        causes,
        _look_alikes(audit, chosen, others, is_behind).iloc[np.lexsort((-audit.coverage[others], -lacks))],
        near_misses(audit.reach, item, np.empty(0, np.int64) if steps is None else steps.users),
        tuple(filter(None, notes)),
        audit,
        item,
        rival,
        pair,
        steps,
        n_lists,
    )


def _look_alikes(audit: Audit, chosen: np.ndarray, others: np.ndarray, is_behind: np.ndarray) -> pd.DataFrame:
    rows = audit.verdict_table(chosen)
    theirs = {
        name: rows[name].where(is_behind, rows[f"other_{name}"]) for name in ("item_id", "title", "coverage", "merit")
    }
    return (
        pd.DataFrame(theirs).rename(columns={"coverage": "reach"}).join(rows[["distance", "verdict"]]).set_axis(others)
    )


def _why_no_price(audit: Audit, item: int) -> str:
    dataset = audit.dataset
    if audit.reach.log:
        return "Near misses and the price of more lists need the model's lists."
    if audit.reach.traffic is not None:
        return "The price is counted in lists, and cannot follow their weights."
    if scores_are_estimated(dataset):
        return "The price of more lists needs the model's own scores: user_embeddings, or candidates."
    for rule in (schema.BLOCKED, schema.PINNED):
        if getattr(dataset.rules, rule)[item]:
            return f"The rules say that it is {rule}, so it can enter no further list."
    return ""
