"""All that a report is about, worked out before anything is drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairviz.core.errors import InputError
from fairviz.core.progress import Progress
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation, explain_item, explanation_of
from fairviz.fairness.changes.change import Change
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.intake import Intake, intake_report
from fairviz.fairness.measuring import measure_lists
from fairviz.fairness.metrics.exposure import Measures, exposure_measures
from fairviz.workspace.request import Request
from fairviz.workspace.served_gain import ServedGain, served_gain_of


class Dossier(NamedTuple):
    audit: Audit
    result: Change | None
    # Each once, with the result among them.
    runs: list[Change]
    groups: Groups
    gain: ServedGain | None
    example: Explanation | None
    is_example_chosen: bool
    measures_before: Measures
    measures_after: Measures | None
    intake: Intake


def dossier_of(groups: Groups, request: Request, others: Sequence[Change], progress: Progress) -> Dossier:
    """About the audit or the change that these groups are of."""
    audit = groups.before
    result = groups.result
    runs = [*others, result] if result else others
    return Dossier(
        audit=audit,
        result=result,
        runs=list({(run.title, run.before.settings): run for run in runs}.values()),
        groups=groups,
        gain=served_gain_of(result, progress) if result else None,
        example=_example(audit, request),
        is_example_chosen=bool(request.item),
        measures_before=_nine_measures(audit),
        measures_after=_nine_measures(result.after) if result else None,
        intake=intake_report(audit.dataset),
    )


def _nine_measures(audit: Audit) -> Measures:
    return measure_lists(audit.reach) if audit.reach.log else exposure_measures(audit.lists, audit.n_items)


def _example(audit: Audit, request: Request) -> Explanation | None:
    if request.item:
        return explanation_of(audit, request.item, request.against)
    if request.against:
        raise InputError("--against needs --example, the item to set against it.")
    if audit.leading_pair is None:
        return None
    (more,), (less,) = audit.sides(np.array([audit.leading_pair]))
    return explain_item(audit, int(less), int(more))
