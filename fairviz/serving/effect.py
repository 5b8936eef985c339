"""What boosts do on the export that they are served to. They belong to one model, and go stale as it changes."""

from dataclasses import replace

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress
from fairviz.fairness.audit import run_audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.settings import LISTS, Settings
from fairviz.serving.batch import Effect, Served, serve_all
from fairviz.serving.table import Boosts, BoostSource, read_boosts

# Boosts are stale once they keep less than this share of what they did, and have lost more than noise.
STILL_KEPT = 0.7
NOISE = 0.05


def apply_boosts(dataset: Dataset, source: BoostSource, k: int | None, device: str, progress: Progress) -> Served:
    table = read_boosts(source)
    served = serve_all(dataset, table, k, device, progress)
    try:
        return replace(served, effect=_effect(served, table, device, progress))
    except InputError as error:
        return replace(served, notes=(*served.notes, f"What the boosts do here could not be measured. {error}"))


def _effect(served: Served, table: Boosts, device: str, progress: Progress) -> Effect:
    """Under the settings of the fit. A table from before those were stored is judged under the data's defaults."""
    settings = table.fit.settings if table.fit else Settings()
    before = run_audit(served.dataset, replace(settings, k=served.k, reach=LISTS, device=device), progress)
    lists = served.lists[served.dataset.user_ids.get_indexer(before.dataset.user_ids)]
    change = Change(before=before, after=before.recount(lists))
    now = change.shortfall_reduction
    then = table.fit.shortfall_reduction if table.fit else None
    is_stale = now is not None and then is not None and now < min(STILL_KEPT * then, then - NOISE)
    ndcg_loss = change.accuracy_loss.ndcg if change.accuracy_loss else None
    return Effect(now, then, change.bias_reduction, ndcg_loss, is_stale)
