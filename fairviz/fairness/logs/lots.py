"""A log split into parts, such as weeks or the arms of a test. Each is dealt into lots, which are what is drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.log import Log
from fairviz.core.schema import CLICKED, REQUEST_ID, USER_ID
from fairviz.fairness.logs.counting import rows_in, weighted_rows
from fairviz.fairness.reach import Reach

LOTS = 128
# A part with fewer lots than this is too small to judge.
FEWEST_LOTS = 25
LOT_OF_USER = f"(hash({USER_ID}::VARCHAR) % {LOTS})::INT"


@dataclass(frozen=True, eq=False)
class Lots:
    """One part. `reach` and `clicks` are items × lots, and leave out the items that the catalogue lacks."""

    reach: sparse.csr_array
    clicks: sparse.csr_array
    # By lot, and of all items.
    impressions: Array
    all_clicks: Array
    stray_reach: float

    @cached_property
    def totals(self) -> Array:
        return self.reach.sum(axis=1)

    @property
    def size(self) -> int:
        return int(self.impressions.sum())

    @property
    def is_too_small(self) -> bool:
        return int(np.count_nonzero(self.reach.sum(axis=0))) < FEWEST_LOTS

    def share_on(self, is_chosen: Array) -> float:
        """Of its reach, with that of stray items."""
        return float((self.totals[is_chosen].sum() + self.stray_reach) / (self.totals.sum() + self.stray_reach))

    @cached_property
    def volume(self) -> float:
        """The independent impressions that would be as noisy. Showing one user the same list again adds none."""
        total = self.totals.sum()
        by_lot = self.reach.sum(axis=0)
        shares = self.totals / total
        squares = (self.reach.data**2).sum()
        noise = squares - 2 * (shares @ self.reach) @ by_lot + (shares @ shares) * (by_lot @ by_lot)
        return float(total**2 / max(noise, 0.1 * total))


def dealt(reach: Reach, log: Log, part: str) -> dict[str, Lots]:
    """By the value of the SQL `part`, where it has one. Users are dealt, else requests, else single impressions."""
    units = [f"{name}::VARCHAR" for name in (USER_ID, REQUEST_ID) if name in log.has]
    unit = f"coalesce({', '.join(units)})" if units else "NULL"
    lot = f"CASE WHEN {unit} IS NULL THEN -1 ELSE (hash({unit}) % {LOTS})::INT END"
    found = weighted_rows(log, reach.k, reach.rank_weight).fetch(
        f"SELECT {part} AS part, item, {lot} AS lot, sum(weight)::DOUBLE AS reach, sum(n)::BIGINT AS n, "
        f"coalesce(sum(n) FILTER ({CLICKED} > 0), 0)::BIGINT AS clicks FROM {{rows}} WHERE weight > 0 GROUP BY ALL"
    )
    cells = found.to_pandas(strings_to_categorical=True, date_as_object=False)
    cells["item"] = rows_in(reach.dataset, log)[cells["item"].to_numpy()]
    random = np.random.default_rng(0)
    parts = {str(name): own for name, own in cells.groupby("part")}
    return {name: _lots(_all_dealt(parts[name], random), reach.dataset.n_items) for name in sorted(parts)}


def _all_dealt(cells: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Impressions of no user or request are dealt from their totals, so a log and its counts are dealt alike."""
    loose = cells[cells["lot"] < 0].sort_values("item")
    if loose.empty:
        return cells
    even = np.full(LOTS, 1 / LOTS)
    clicks = random.multinomial(loose["clicks"].to_numpy(), even)
    counts = clicks + random.multinomial((loose["n"] - loose["clicks"]).to_numpy(), even)
    rows, lots = np.nonzero(counts)
    mean_weight = (loose["reach"] / loose["n"]).to_numpy()
    spread = {
        "item": loose["item"].to_numpy()[rows],
        "lot": lots,
        "reach": counts[rows, lots] * mean_weight[rows],
        "n": counts[rows, lots],
        "clicks": clicks[rows, lots],
    }
    return pd.concat([cells[cells["lot"] >= 0], pd.DataFrame(spread)])


def _lots(cells: pd.DataFrame, n_items: int) -> Lots:
    items = cells["item"].to_numpy()
    lots = cells["lot"].to_numpy()

    def matrix(column: str) -> sparse.csr_array:
        values = cells[column].to_numpy(float)
        chosen = (items >= 0) & (values > 0)
        return sparse.csr_array((values[chosen], (items[chosen], lots[chosen])), (n_items, LOTS))

    return Lots(
        reach=matrix("reach"),
        clicks=matrix("clicks"),
        impressions=np.bincount(lots, cells["n"], LOTS),
        all_clicks=np.bincount(lots, cells["clicks"], LOTS),
        stray_reach=float(cells["reach"][items < 0].sum()),
    )
