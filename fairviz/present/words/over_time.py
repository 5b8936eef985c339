"""A log's periods in plain words."""

import pandas as pd

from fairviz.core.table import count, short
from fairviz.fairness.logs.timeline import Timeline
from fairviz.present.words.figures import amount, percent, percent_range
from fairviz.present.words.findings import among

METHOD = (
    "Fewer impressions look less fair, so each period is thinned to the volume of the quietest. Intervals are 95%, "
    "over users where the log names them, and a change is clear at 99%. Days are in UTC, and weeks begin on Monday."
)


def headline(timeline: Timeline) -> str:
    change, last = timeline.change, timeline.periods["start"].iloc[-1]
    when = f"On {last}" if timeline.every == "day" else f"In the {timeline.every} from {last}"
    verdict = {"worse": "That is clearly worse.", "better": "That is clearly better."}
    return (
        f"{among(timeline.audit.audience)}{when}, the shortfall share is {percent(change['after'])}, against "
        f"{percent(change['before'])} in the {count(len(timeline.periods) - 1, timeline.every)} before. "
        + verdict.get(change["verdict"], "Chance could explain that.")
    )


def opened(timeline: Timeline) -> str:
    if timeline.pairs_opened.empty:
        return "No single pair opened by more than chance explains."
    pair = timeline.pairs_opened.iloc[0]
    return (
        f"{count(len(timeline.pairs_opened), 'pair')} opened. “{short(pair['other_title'])}” went from "
        f"{amount(pair['other_before'])} impressions a {timeline.every} to {amount(pair['other_after'])}, and its "
        f"look-alike “{short(pair['title'])}” from {amount(pair['before'])} to {amount(pair['after'])}."
    )


def table(timeline: Timeline) -> pd.DataFrame:
    rows = timeline.periods
    return pd.DataFrame(
        {
            "from": rows["start"],
            "impressions": rows["impressions"].map("{:,}".format),
            "shortfall share": rows["shortfall_share"].map(percent),
            "interval": [*map(percent_range, rows["low"], rows["high"])],
            "as logged": rows["shortfall_share_as_logged"].map(percent),
        }
    )
