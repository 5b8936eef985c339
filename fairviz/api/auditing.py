"""The audit."""

from dataclasses import replace

from fairviz.api.opening import Data, analysis_of
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.settings import Settings


def audit(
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
) -> Audit:
    """Count the look-alike pairs that get unequal reach. A saved analysis supplies the settings that are not given."""
    analysis = analysis_of(data)
    shown_only = analysis.settings.recommended_only if recommended_only is None else recommended_only
    settings = replace(Settings.among(locals()), recommended_only=shown_only)
    return run_audit(analysis.dataset, settings.over(analysis.settings), progress)
