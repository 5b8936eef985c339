"""Groups in plain words. Everything here is plain text; whoever shows it escapes it."""

from collections.abc import Callable, Mapping

import pandas as pd

from fairviz.core.text import short
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.grouping.rows import judged
from fairviz.present.words import merit
from fairviz.present.words.findings import among
from fairviz.present.words.numbers import lists, percent, percent_range

SHORTFALL = (
    "Shortfall sums each pair's unfair gap, so an item counts once for each look-alike: it is no count of lists. "
    "The lesser item's group suffers it, and the greater's causes it."
)
INTERVALS = "Intervals are bootstrapped over users, and hold for all the groups together at 95%."


def headline(groups: Groups) -> str:
    return among(groups.before.audience) + _finding(groups)


def _finding(groups: Groups) -> str:
    """Names a group only if it stands out from chance."""
    found = _item_finding(groups) or winner(groups) or _user_finding(groups)
    if found:
        return found
    if groups.item_groups.empty and groups.user_groups.empty:
        return "This data names no groups of items or of users."
    is_compared = any(len(rows) > 1 and judged(rows).any() for rows in (groups.item_groups, groups.user_groups))
    return f"No group {_harm(groups)}." if is_compared else "There are no two groups to compare."


def details(groups: Groups) -> list[str]:
    """What the headline leaves to say of each side."""
    items = _item_finding(groups)
    users = _user_finding(groups)
    of_items = _shortfall(groups) if items else _no_item_finding(groups)
    sentences = [winner(groups), of_items, users or _no_user_finding(groups)]
    return [sentence for sentence in sentences if sentence and sentence != _finding(groups)]


def _harm(groups: Groups) -> str:
    return ("is further behind" if groups.result is None else "loses more") + " than chance would explain"


def _name(row: pd.Series) -> str:
    return f"“{short(row['group'])}”"


def _item_finding(groups: Groups) -> str:
    rows = groups.item_groups
    if rows.empty or rows["stands_out"].isna().all():
        return ""
    verb = "is worst off" if groups.result is None else "loses most"
    return f"By {groups.group_by}, {_name(rows.iloc[0])} {verb}: {_reach(groups, rows.iloc[0])}."


def winner(groups: Groups) -> str:
    """Of those that stand out, the one with most reach to show for it."""
    rows = groups.item_groups
    if rows.empty or not rows["is_ahead"].any():
        return ""
    rows = rows[rows["is_ahead"]]
    if groups.result is None:
        leads = rows["reach_share"] - rows.get("merit_share", rows["catalogue_share"])
    else:
        leads = rows["reach_after"] - rows["reach"]
    row = rows.loc[leads.idxmax()]
    verb = "is furthest ahead" if groups.result is None else "gains most"
    return f"By {groups.group_by}, {_name(row)} {verb}: {_reach(groups, row)}."


def in_comparison(by_model: Mapping[str, Groups]) -> list[str]:
    found = [
        (name, sentence) for name, groups in by_model.items() for sentence in (winner(groups), _item_finding(groups))
    ]
    return [f"In “{short(name)}”: {sentence}" for name, sentence in found if sentence]


def _reach(groups: Groups, row: pd.Series) -> str:
    if groups.result is not None:
        old, new = (lists(row[key], groups.before.reach.unit) for key in ("reach", "reach_after"))
        return f"it goes from {old} to {new} with {groups.result.label}"
    reach = f"get {percent(row['reach_share'], 2)} of the reach" if row["reach"] else "are shown to no one"
    share = f"are {percent(row['catalogue_share'], 2)} of the catalogue"
    if "merit_share" in row:
        share = f"are due {percent(row['merit_share'], 2)} {merit.label(groups.before.settings.merit)}"
    return f"its {row['size']:,} items {share}, and {reach}"


def _no_item_finding(groups: Groups) -> str:
    rows = groups.item_groups
    if rows.empty:
        return ""
    if len(rows) == 1:
        return f"By {groups.group_by}, all items are in one group, so there is none to set it against."
    if not judged(rows).any():
        return f"By {groups.group_by}, no group of items is large enough to judge."
    worst = rows.iloc[0]
    role = "lowest" if groups.result is None else "largest loser"
    opening = f"By {groups.group_by}, no group of items {_harm(groups)}."
    return f"{opening} The {role} is {_name(worst)}: {_reach(groups, worst)}."


def _shortfall(groups: Groups) -> str:
    rows = groups.item_groups[~groups.item_groups["missing"]]
    ending = "" if groups.result is None else "_after"
    loser, winner = (rows.loc[rows[f"shortfall_{side}{ending}"].idxmax()] for side in ("suffered", "caused"))
    if not loser[f"shortfall_suffered{ending}"]:
        return ""
    share = loser[f"shortfall_suffered{ending}"] / (groups.result.after if groups.result else groups.before).shortfall
    opening = ("Afterwards, " if ending else "") + f"{_name(loser)} suffers the most shortfall"
    return f"{opening} ({percent(share, 0)} of all), and {_name(winner)} causes the most."


def _user_finding(groups: Groups) -> str:
    rows, result = groups.user_groups, groups.result
    if rows.empty or rows["stands_out"].isna().all():
        return ""
    figure = min(rows["stands_out"].dropna())
    row = rows[rows["stands_out"] == figure].sort_values(figure, ascending=result is None).iloc[0]
    opening = f"By {groups.user_group_by}, the {row['size']:,} {_name(row)} users"
    if result is None:
        assert groups.before.accuracy is not None
        overall = groups.before.accuracy.ndcg
        return f"{opening} are served worst: their NDCG is {row['ndcg']:.3g}, against {overall:.3g} for all."
    what, whole = ("NDCG", result.cost) if figure == "ndcg_loss" else ("score", result.score_loss)
    return (
        f"{opening} pay most for {result.label}: they lose {percent(row[figure])} of their {what}, "
        f"against {percent(whole)} for all."
    )


def _no_user_finding(groups: Groups) -> str:
    rows = groups.user_groups
    if rows.empty or rows[["ndcg", "score_loss"] if groups.result else ["ndcg"]].isna().all(axis=None):
        return ""
    if len(rows) == 1:
        return f"By {groups.user_group_by}, these users are all {_name(rows.iloc[0])}: no group is compared."
    if not judged(rows).any():
        return f"By {groups.user_group_by}, no group of users is large enough to judge."
    return f"By {groups.user_group_by}, no group of users {_harm(groups)}."


def tables(groups: Groups, most: int) -> dict[str, pd.DataFrame]:
    """The first rows of each side as text, under their captions."""

    def caption(noun: str, column: str | None, rows: pd.DataFrame, legend: str) -> str:
        return f"{noun} by {column}" + (f", {most} of {len(rows):,} groups" if len(rows) > most else "") + f". {legend}"

    found = {}
    if len(groups.item_groups):
        legend = f"Worst off first. {SHORTFALL}"
        found[caption("Items", groups.group_by, groups.item_groups, legend)] = item_table(groups, most)
    if len(groups.user_groups):
        found[caption("Users", groups.user_group_by, groups.user_groups, INTERVALS)] = user_table(groups, most)
    return found


def item_table(groups: Groups, most: int) -> pd.DataFrame:
    """The first rows as text, with a change as before → after."""
    rows = groups.item_groups.head(most)

    def change(column: str, show: Callable[[float], str] = "{:,.0f}".format) -> pd.Series:
        text = rows[column].map(show)
        return text if groups.result is None else text + " → " + rows[f"{column}_after"].map(show)

    columns = {
        "items": rows["size"].map("{:,}".format),
        "reach": change("reach"),
        "of reach": change("reach_share", _share),
        "of catalogue": rows["catalogue_share"].map(_share),
        "of interactions": rows["interaction_share"].map(_share),
        "shortfall suffered": change("shortfall_suffered"),
        "shortfall caused": change("shortfall_caused"),
    }
    return _table(rows, columns)


def user_table(groups: Groups, most: int) -> pd.DataFrame:
    """As text. Those that stand out come first, and small ones last."""
    rows = groups.user_groups
    rows = rows.loc[(rows["stands_out"].isna() + 2 * rows["small"]).sort_values(kind="stable").index[:most]]
    columns = {"users": rows["size"].map("{:,}".format)}
    for name, label in {"ndcg": "NDCG", "ndcg_loss": "NDCG loss", "score_loss": "score loss"}.items():
        if name in rows:
            columns[label] = rows.apply(with_interval, axis=1, args=(name,))
    return _table(rows, columns)


def with_interval(row: pd.Series, figure: str) -> str:
    value, low, high = (row[figure + end] for end in ("", "_low", "_high"))
    if pd.isna(value):
        return "unknown"
    if figure == "ndcg":
        return f"{value:.4f}" + ("" if pd.isna(low) else f" ({low:.4f} to {high:.4f})")
    return percent(value) + ("" if pd.isna(low) else f" ({percent_range(low, high)})")


def _share(share: float) -> str:
    return "" if pd.isna(share) else percent(share, 2)


def marks(rows: pd.DataFrame) -> pd.Series:
    cases = [(rows["missing"], "no label"), (rows["small"], "small"), (rows["stands_out"].notna(), "beyond chance")]
    if "is_ahead" in rows:
        cases.append((rows["is_ahead"], "ahead, beyond chance"))
    return pd.Series("", rows.index).case_when(cases)


def _table(rows: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame({"group": rows["group"].map(short), **columns, "note": marks(rows)})
