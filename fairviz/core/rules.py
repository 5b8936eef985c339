"""Business rules, with one entry for each item."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.schema import BLOCKED, ITEM_ID, MAX_REACH, MIN_REACH, PINNED, RULE_COLUMNS


class Rules(NamedTuple):
    """A blocked item is offered to no one. A pinned one keeps exactly the slots that it has."""

    blocked: Array
    pinned: Array
    min_reach: Array
    max_reach: Array

    @classmethod
    def of(cls, table: pd.DataFrame | None, item_ids: pd.Index) -> "Rules":
        given = pd.DataFrame(columns=list(RULE_COLUMNS)) if table is None else table.set_index(ITEM_ID)
        frame = given.reindex(item_ids).astype(float)
        least = frame[MIN_REACH].fillna(0).to_numpy()
        most = frame[MAX_REACH].fillna(np.inf).to_numpy()
        return cls(frame[BLOCKED].eq(1).to_numpy(), frame[PINNED].eq(1).to_numpy(), least, most)

    @property
    def bounded(self) -> Array:
        return (self.min_reach > 0) | (self.max_reach < np.inf)

    @property
    def is_empty(self) -> bool:
        return not (self.blocked | self.pinned | self.bounded).any()

    def for_share_of_users(self, share: float) -> "Rules":
        return self._replace(min_reach=np.floor(self.min_reach * share), max_reach=np.ceil(self.max_reach * share))
