"""One group's advantage, its place among the others, and what the witnesses say."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels, column_named, item_labels
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.text import examples, plain
from fairviz.fairness.audit import Audit
from fairviz.fairness.favouring.advantage import Rivalries, advantages, rivalries
from fairviz.fairness.favouring.served_slots import by_scores
from fairviz.fairness.favouring.witnesses import (
    EARLIER,
    FEWEST_OTHERS,
    Witness,
    beyond_others,
    by_clicks,
    by_growth,
    by_periods,
)
from fairviz.fairness.logs.counting import log_reach
from fairviz.fairness.merit.clicks import Clicks
from fairviz.fairness.merit.evidence import merit_names
from fairviz.fairness.merit.merit import CLICKS, DEMAND, NONE, RATING, Merit
from fairviz.fairness.reach import Reach
from fairviz.fairness.similarity.pairs import Pairs

PAIRS_NAMED = 10
# The answer is tried again on these shares of the pairs, the nearest first.
NEAREST = (0.25, 0.5)
_FIGURES = ("ratio", "low", "high", "n_items", "n_rivals", "n_pairs")


@dataclass(frozen=True, eq=False)
class Advantage:
    """`Groups.advantage`. The keys of `to_dict` are attributes too, with rows as tables. None cannot be told."""

    column: str
    group: str
    merit: str
    ratio: float | None
    low: float | None
    high: float | None
    n_items: int
    n_rivals: int
    n_pairs: int
    # The pairs that add most to it.
    pairs: pd.DataFrame
    # Every other group that has an interval, the surest advantage first.
    others: pd.DataFrame
    # The ratio at other α, under other merits, and with higher places counting for more.
    variants: pd.DataFrame
    witnesses: tuple[Witness, ...]
    audit: Audit = field(repr=False)

    @property
    def is_ahead(self) -> bool:
        return self.low is not None and self.low > 1

    @property
    def ahead_of(self) -> float | None:
        """The share of the other groups whose advantage is less sure, by the low ends of the intervals."""
        if self.low is None or len(self.others) < FEWEST_OTHERS:
            return None
        return float(np.mean(self.low > self.others["low"]))

    @property
    def stands_out(self) -> bool:
        return self.is_ahead and beyond_others(self.low or 0, self.others["low"].to_numpy())

    @property
    def can_be_cleared(self) -> bool:
        """Whether a witness speaks that could clear it. An earlier model or period cannot: the favour may be older."""
        return any(not witness.why_silent for witness in self.witnesses if witness.name != EARLIER)

    @property
    def favoured(self) -> bool | None:
        """By the witnesses, if any can speak. Else by its place among the other groups."""
        if any(witness.finds for witness in self.witnesses):
            return True
        if self.can_be_cleared:
            return False
        return None if self.ahead_of is None else self.stands_out

    def to_dict(self) -> dict[str, Any]:
        keys = ("column", "group", "merit", *_FIGURES, "ahead_of", "stands_out", "favoured")
        found = {key: getattr(self, key) for key in keys}
        for key in ("pairs", "others", "variants"):
            table = getattr(self, key)
            found[key] = table.astype(object).where(table.notna(), None).to_dict("records")
        return found | {"witnesses": [witness.to_dict() for witness in self.witnesses]}


def own_column(own: str) -> str:
    column, is_split, value = own.partition("=")
    is_malformed = not (is_split and column.strip() and value.strip())
    if is_malformed:
        raise InputError(f"--own takes COLUMN=VALUE, such as brand=Acme, not '{own}'.")
    return column.strip()


def _group_named(labels: Labels, column: str, value: str) -> int:
    found = np.flatnonzero(labels.names == value).tolist()
    found = found or [place for place, name in enumerate(labels.names) if plain(name) == plain(value)]
    if len(found) == 1:
        return found[0]
    near = [name for name in labels.names if plain(value) in plain(name)]
    raise InputError(f"No item has '{value}' as its {column}. There are {examples(near or labels.names, 12)}.")


@kept(2)
def advantage_of(audit: Audit, own: str, earlier: Audit | None = None) -> Advantage:
    """`earlier` has an earlier model's reach of the same items."""
    column = column_named(audit.dataset.items, own_column(own), "item")
    labels = item_labels(audit.dataset, column)
    group = _group_named(labels, column, own.partition("=")[2].strip())
    is_own = labels.members[:, [group]].toarray().ravel()
    found, table = _every_group(audit, column)
    if earlier is None:
        over_time = by_periods(audit.reach, labels, group)
    else:
        over_time = by_growth(earlier.coverage, audit.coverage, labels, group, "the earlier model")
    others = table.drop(index=group, errors="ignore").dropna()
    return Advantage(
        column=column,
        group=labels.names[group],
        merit=audit.settings.merit,
        **_figures(table, group),
        pairs=_carrying(audit, Rivalries(*(each[found.group == group] for each in found))),
        others=others.sort_values("low", ascending=False, kind="stable").reset_index(drop=True),
        variants=_variants(audit, is_own),
        witnesses=(by_scores(audit.reach, is_own, audit.settings.device), over_time, by_clicks(audit.reach, is_own)),
        audit=audit,
    )


@kept(2)
def _every_group(audit: Audit, column: str) -> tuple[Rivalries, pd.DataFrame]:
    labels = item_labels(audit.dataset, column)
    merit = audit.settings.merit_in(audit.witness)
    if isinstance(merit, Clicks) and not merit.basis:
        raise InputError("These clicks cannot show which items are of equal merit. Choose another merit.")
    found = rivalries(audit.reach, audit.pairs, labels.members, merit)
    return found, advantages(found, labels)


def _figures(table: pd.DataFrame, group: int) -> dict[str, Any]:
    if group not in table.index:
        return dict.fromkeys(_FIGURES[:3]) | dict.fromkeys(_FIGURES[3:], 0)
    cells = {key: table.loc[group, key].item() for key in _FIGURES}
    return {key: None if np.isnan(value) else value for key, value in cells.items()}


def _carrying(audit: Audit, found: Rivalries) -> pd.DataFrame:
    """Each of the group's items once, beside the rival that it leads, or trails, by most."""
    sign = 1 if found.top.sum() >= found.bottom.sum() else -1
    leads = pd.DataFrame({"own": found.own, "rival": found.rival, "lead": sign * (found.top - found.bottom)})
    leads["of_item"] = leads.groupby("own")["lead"].transform("sum")
    leads = leads[leads["of_item"] > 0].sort_values(["of_item", "lead"], ascending=False, kind="stable")
    own, rival = leads.drop_duplicates("own").head(PAIRS_NAMED)[["own", "rival"]].to_numpy(np.int64).T
    dataset = audit.dataset
    own_reach, rivals_reach = audit.reach.beside(own, rival)
    return pd.DataFrame(
        {
            "item_id": dataset.item_ids[own],
            "title": dataset.titles[own],
            "coverage": own_reach,
            "other_item_id": dataset.item_ids[rival],
            "other_title": dataset.titles[rival],
            "other_coverage": rivals_reach,
        }
    )


def _variants(audit: Audit, is_own: Array) -> pd.DataFrame:
    alone = Labels(np.array(["own"], object), sparse.csr_array(is_own[:, None]))
    pairs = audit.pairs.select(is_own[audit.pairs.first] != is_own[audit.pairs.second], audit.alpha)
    settings = audit.settings

    def row(among: Pairs, name: str, merit: Merit | None, reach: Reach = audit.reach) -> dict[str, Any]:
        table = advantages(rivalries(reach, among, alone.members, merit), alone)
        return {"alpha": among.alpha, "merit": name, "rank_weight": reach.rank_weight, **_figures(table, 0)}

    alphas = {float(pairs.distance[int(share * len(pairs))]) for share in NEAREST if len(pairs)} - {audit.alpha}
    rows = [row(pairs.within(alpha), settings.merit, settings.merit_in(audit.witness)) for alpha in sorted(alphas)]
    usual = [name for name in merit_names(audit.witness.whole) if name in (CLICKS, RATING, DEMAND)]
    for name in dict.fromkeys([settings.merit, NONE, *usual]):
        merit = (settings if name == settings.merit else settings.but({"merit": name})).merit_in(audit.witness)
        if not isinstance(merit, Clicks) or merit.basis:
            rows.append(row(pairs, name, merit))
    if audit.reach.rank_weight == "flat" and audit.reach.k > 1:
        rows.append(row(pairs, settings.merit, settings.merit_in(audit.witness), _by_place(audit.reach)))
    return pd.DataFrame(rows).astype(dict.fromkeys(_FIGURES[:3], float))


def _by_place(reach: Reach) -> Reach:
    """A favour may lie in the order alone."""
    if reach.log:
        return log_reach(reach.dataset, reach.log, reach.k, "log")
    return Reach.of_lists(reach.dataset, reach.lists, "log", reach.counted)
