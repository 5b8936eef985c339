"""The exposure measures, and the relevance-aware ones."""

from fairviz.api.opening import Data, analysis_of
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit
from fairviz.fairness.measuring import measure_dataset, measure_lists
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.settings import Settings


def measures(
    data: Data | Audit,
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
) -> Measures:
    """The measures of a data set, or of an audit's lists such as `result.after`.

    The relevance-aware ones join the nine where there is `test`.
    VoCD counts all pairs at β = 0, unless a data set comes with a setting for α or β.
    """
    settings, analysis = Settings.among(locals()), analysis_of(data)
    if not isinstance(data, Audit):
        return measure_dataset(analysis.dataset, settings.over(Settings(k=analysis.settings.k)), progress)
    if settings != Settings():
        raise InputError("An audit's lists are measured as they are, so it takes no settings.")
    return measure_lists(data.exposure, progress=progress)
