"""A log's periods in plain words."""

import pandas as pd

from fairviz.core.text import count, short
from fairviz.fairness.logs.timeline import NOT_JUDGED, Timeline
from fairviz.present.words.findings import among
from fairviz.present.words.numbers import amount, percent, percent_range

METHOD = (
    "Fewer impressions look less fair, so each period is thinned to the volume of the quietest. Intervals are 95%, "
    "over users where the log names them, and a change is clear at 99%. Days are in UTC, and weeks begin on Monday."
)


def headline(timeline: Timeline) -> str:
    change = timeline.change
    if change["verdict"] == NOT_JUDGED:
        return f"{among(timeline.audit.audience)}There is no verdict. {timeline.why_not_judged}"
    last = timeline.periods.iloc[-1]
    when = f"On {last['start']}" if timeline.every == "day" else f"In the {timeline.every} from {last['start']}"
    if last["is_part"]:
        when += f", of which the log has {count(last['days'], 'day')}"
    n_usual = int((~timeline.periods["is_bad"]).sum()) - 1
    kind = f"usual {timeline.every}" if timeline.periods["is_bad"].any() else timeline.every
    verdict = {"worse": "That is clearly worse.", "better": "That is clearly better."}
    return (
        f"{among(timeline.audit.audience)}{when}, the shortfall share is {percent(change['after'])}, against "
        f"{percent(change['before'])} in the {count(n_usual, kind)} before. "
        + verdict.get(change["verdict"], "Chance could explain that.")
    )


def details(timeline: Timeline) -> list[str]:
    sentences = []
    bad = timeline.periods[timeline.periods["is_bad"]]
    if len(bad):
        named = ", ".join(f"{row.start} ({percent(row.shortfall_share)})" for row in bad.head(5).itertuples())
        sentences.append(f"Clearly worse than usual, and left out of the mean: the {timeline.every} from {named}.")
    if timeline.change["verdict"] != NOT_JUDGED:
        sentences.append(opened(timeline))
    return sentences


def opened(timeline: Timeline) -> str:
    if timeline.pairs_opened.empty:
        return "No single gap widened by more than chance explains."
    pair = timeline.pairs_opened.iloc[0]
    scaled = f" Part of a {timeline.every} is scaled to a whole one." if timeline.periods["is_part"].any() else ""
    return (
        f"The gap clearly widened in {count(len(timeline.pairs_opened), 'pair')}. “{short(pair['other_title'])}” went "
        "from "
        f"{amount(pair['other_before'])} impressions a {timeline.every} to {amount(pair['other_after'])}, and its "
        f"look-alike “{short(pair['title'])}” from {amount(pair['before'])} to {amount(pair['after'])}.{scaled}"
    )


def table(timeline: Timeline) -> pd.DataFrame:
    rows = timeline.periods
    return pd.DataFrame(
        {
            "from": rows["start"],
            "days": rows["days"],
            "impressions": rows["impressions"].map("{:,}".format),
            "shortfall share": rows["shortfall_share"].map(percent),
            "interval": [*map(percent_range, rows["low"], rows["high"])],
            "as logged": rows["shortfall_share_as_logged"].map(percent),
        }
    )
