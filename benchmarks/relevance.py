"""The relevance-aware measures, DPFR and a comparison: `python -m benchmarks.relevance FOLDER [PART ...]`."""

import sys
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd

import fairviz
from benchmarks.engine import ALPHAS
from benchmarks.measuring import Table, fastest, fresh_run
from fairviz.core.lists import top_lists
from fairviz.core.progress import silent
from fairviz.fairness.comparing.differences import differences
from fairviz.fairness.metrics.frontier import build_frontier
from fairviz.fairness.metrics.relevance import Judged, relevance_measures
from fairviz.fairness.reach import Reach
from fairviz.fairness.relevant_ranks import relevant_ranks
from fairviz.io.assemble import assemble_frames

TRIALS = 200


def speed(folder: str) -> None:
    data = fairviz.load(folder)
    table = Table(data)
    lists = top_lists(data, 10, "cpu").items
    relevant = data.relevant
    assert relevant is not None
    users = np.flatnonzero(np.diff(relevant.indptr))
    print(f"A float32 users × items matrix would take {4 * data.n_users * data.n_items / 1e6:,.0f} MB")

    def row(name: str, work: Callable[[], object]) -> None:
        seconds = fastest(work)
        tracemalloc.start()
        work()
        table.row(name, seconds, f"its own arrays peak at {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()

    row("the top-k relevance measures", lambda: relevance_measures(Judged.of(lists, relevant)))
    row("full ranks, for IFD_div_ori", lambda: relevant_ranks(Reach.of_lists(data, lists, "flat")))
    row("DPFR's frontier, every swap", lambda: build_frontier(relevant[users], data.seen[users], 10))
    fixed = fresh_run(data, "gs", alpha=ALPHAS[1])
    row(
        f"intervals for two models, {fixed.before.similar_pairs:,} pairs",
        lambda: differences(fairviz.compare(data, fixed, alpha=ALPHAS[1]).audits, np.ones(data.n_items, bool), silent),
    )


def false_alarms(_folder: str) -> None:
    """A coin deals each user's LightGCN and BPR lists to two models, so that any verdict is false."""
    random = np.random.default_rng(0)
    verdicts = []
    movies = fairviz.load("movies")
    one, other = (audit.lists for audit in list(fairviz.compare(movies).audits.values())[:2])
    frame = pd.DataFrame({"user_id": movies.user_ids.repeat(10), "rank": np.tile(np.arange(10), movies.n_users)})
    for _ in range(TRIALS):
        heads = random.random((movies.n_users, 1)) < 0.5
        old, new = (
            frame.assign(item_id=movies.item_ids[np.where(side, one, other).ravel()]) for side in (heads, ~heads)
        )
        lists = {"recommendations": old, "new_recommendations": new}
        verdicts += fairviz.compare(assemble_frames("dealt", {**movies.tables, **lists})).differences
    rows = pd.DataFrame(verdicts)
    print(f"Better or worse, of {TRIALS}:", rows["verdict"].ne("unclear").groupby(rows["measure"]).sum().to_dict())


if __name__ == "__main__":
    for part in (speed, false_alarms):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(sys.argv[1])
