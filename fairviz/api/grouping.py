"""Who is hurt."""

from fairviz.api.opening import Data, Run, for_change
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.comparing.result import Comparison
from fairviz.fairness.grouping.result import Groups, find_groups
from fairviz.fairness.settings import Settings
from fairviz.methods.result import Mitigation


def groups(
    data: Data | Audit | Run,
    *,
    group_by: str | None = None,
    user_group_by: str | None = None,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    rank_weight: str | None = None,
    likeness: str | None = None,
    across: str | None = None,
    audience: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Groups:
    """Reach and shortfall by a column of `items`, and accuracy by a column of `users`, 'activity' or 'taste'.

    Given the result of `mitigate` or `compare`, it has the figures both before and after.
    """
    settings = Settings.among(locals())
    data = data.change if isinstance(data, Comparison) else data
    if not isinstance(data, Audit | Mitigation):
        data = run_audit(*for_change(data, settings), progress)
    elif settings != Settings():
        raise InputError("A result is grouped as it is, so it takes no settings.")
    return find_groups(data, group_by, user_group_by)
