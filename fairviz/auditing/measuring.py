"""The nine exposure measures of a data set's lists."""

from dataclasses import replace

from fairviz.auditing.audit import Audit, original_exposure, run_audit
from fairviz.auditing.settings import Settings
from fairviz.base.progress import Progress, silent
from fairviz.compute.device import choose_device
from fairviz.data import schema
from fairviz.data.dataset import Dataset
from fairviz.data.lists import resolve_k, top_lists
from fairviz.metrics.exposure import Measures, exposure_measures


def measure_dataset(dataset: Dataset, settings: Settings, progress: Progress = silent) -> Measures:
    """VoCD takes the authors' α = 2 and β = 0, unless the settings name an α, a β or a slope."""
    k, device = resolve_k(dataset, settings.k), choose_device(settings.device)
    if any(value is not None for value in (settings.alpha, settings.similar_share, settings.beta, settings.lipschitz)):
        measures = measure_audit(run_audit(dataset, settings, progress))
    else:
        measures = exposure_measures(original_exposure(dataset, k, device, progress).lists, dataset.n_items)
    notes = (*dataset.notes, *top_lists(dataset, k, device).notes, *catalogue_caveat(dataset), *measures.notes)
    return replace(measures, notes=notes)


def measure_audit(audit: Audit) -> Measures:
    """With VoCD at the audit's α and β."""
    return exposure_measures(audit.exposure.lists, audit.n_items, (audit.pairs, audit.tolerance))


def catalogue_caveat(dataset: Dataset) -> tuple[str, ...]:
    if dataset.similarity_vectors is not None or schema.ITEMS in dataset.tables:
        return ()
    return ("With no items table, the catalogue is only the items that occur somewhere, which flatters the measures.",)
