"""What the tables of item groups and of user groups share."""

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels

MISSING = "(missing)"


def group_rows(labels: Labels, least_size: int, counted: Array | None = None) -> tuple[pd.DataFrame, sparse.csr_array]:
    """A row for each group and a last one for what has no label, with a column of members for each row."""
    members = labels.members
    names = list(labels.names)
    blank = members.sum(axis=1) == 0
    if blank.any():
        members = sparse.hstack([members, sparse.csr_array(blank[:, None])], format="csr")
        names = [*names, MISSING]
    if counted is not None:
        members = sparse.csr_array(members * counted[:, None])
    sizes = members.sum(axis=0)
    is_missing = np.arange(len(names)) >= len(labels.names)
    rows = pd.DataFrame({"group": names, "size": sizes, "small": sizes < least_size, "missing": is_missing})
    return rows[sizes > 0].reset_index(drop=True), members[:, sizes > 0].astype(np.int64)


def judged(rows: pd.DataFrame) -> pd.Series:
    """Small groups, and what has no label, are shown but never named as a finding."""
    return ~(rows["small"] | rows["missing"])
