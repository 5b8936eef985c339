"""A part of a log, such as a week or an arm of a test, in the lots that are drawn for its intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array

LOTS = 128
# A part with fewer lots than this is too small to judge.
FEWEST_LOTS = 25


def lot_of(hashes: Array) -> Array:
    """The last byte is enough."""
    return hashes.astype(np.uint8) % LOTS


@dataclass(frozen=True, eq=False)
class Lots:
    """One part. `reach` and `clicks` are items × lots, and leave out the items that the catalogue lacks."""

    reach: sparse.csr_array
    clicks: sparse.csr_array
    # By lot, and of all items.
    impressions: Array
    all_clicks: Array
    stray_reach: float
    # The hash of each user's id, where users were asked for and the log names them.
    users: Array | None = None

    @property
    def users_by_lot(self) -> Array | None:
        return None if self.users is None else np.bincount(lot_of(self.users), minlength=LOTS)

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
