"""Setting lists against each other."""

from fairviz.api.opening import Data, for_change
from fairviz.auditing.audit import run_audit
from fairviz.auditing.settings import Settings
from fairviz.base.progress import Progress, silent
from fairviz.mitigation.result import Mitigation
from fairviz.mitigation.run import run_comparison


def compare(
    data: Data,
    *,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    recommended_only: bool | None = None,
    rank_weight: str | None = None,
    likeness: str | None = None,
    across: str | None = None,
    audience: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Mitigation:
    """Set the data's lists (before) against its `new_recommendations` (after)."""
    settings = Settings.among(locals())
    return run_comparison(run_audit(*for_change(data, settings), progress), progress)
