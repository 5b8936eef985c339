"""Setting models against each other."""

from collections.abc import Mapping

from fairviz.api.opening import Data, analysis_of, for_change
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent
from fairviz.fairness.comparing.entrants import Models, labels_of, models_within, named, run_as_model
from fairviz.fairness.comparing.result import Comparison, compare_models
from fairviz.fairness.settings import Settings
from fairviz.methods.result import Mitigation
from fairviz.present.words.verdicts import run_label
from fairviz.workspace.saved import Analysis

Entrant = Data | Mitigation


def compare(
    data: Entrant | Mapping[str, Entrant],
    *others: Entrant,
    likeness_of: str | None = None,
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
) -> Comparison:
    """Set each model against the first, on the users that they share and under one model's likeness.

    A model is a data set, a saved analysis or a fix, and a mapping gives them names. One data set alone is set against
    its `new_recommendations`.
    """
    settings = Settings.among(locals())
    if isinstance(data, Mapping) and (others or not data):
        raise InputError("Give the models either in one mapping, by name, or one after another.")
    given = [*data.values()] if isinstance(data, Mapping) else [data, *others]
    entrants = [each if isinstance(each, Mitigation) else analysis_of(each) for each in given]
    first = analysis_of(entrants[0])
    if isinstance(data, Mapping):
        models = named(zip(map(str, data), map(_model, entrants), strict=True))
    else:
        models = _several(entrants) if others else _alone(first)
    judge = likeness_of or (first.likeness_of if first.likeness_of in models else None)
    return compare_models(models, for_change(first, settings)[1], judge, progress)


def _model(entrant: Analysis | Mitigation) -> Dataset:
    return run_as_model(entrant) if isinstance(entrant, Mitigation) else entrant.dataset.whole


def _several(entrants: list[Analysis | Mitigation]) -> Models:
    """A saved comparison brings all its models."""
    labels, found = iter(labels_of([each.dataset for each in entrants if isinstance(each, Analysis)])), []
    for each in entrants:
        if isinstance(each, Mitigation):
            found.append((run_label(each), _model(each)))
        else:
            label = next(labels)
            found += each.models.items() or [(label, _model(each))]
    return named(found)


def _alone(analysis: Analysis) -> Models:
    """Its runs stand in where it holds no other model."""
    models = models_within(analysis)
    if len(models) > 1:
        return models
    return named([*models.items(), *((run_label(run), run_as_model(run)) for run in analysis.runs)])
