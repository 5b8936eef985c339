"""What the file's script counts and draws. Nothing here is about a user."""

import base64
from typing import Any

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.text import short
from fairviz.fairness.audit import Audit
from fairviz.fairness.merit.desert import DESERVED, UNDESERVED, UNKNOWN, weigh
from fairviz.fairness.merit.merit import Merit
from fairviz.fairness.metrics.disparity import PairRule, find_violations
from fairviz.methods.mitigation import Mitigation
from fairviz.present.words import explorer as words
from fairviz.present.words.merit import record_of
from fairviz.present.words.verdicts import largest_loss
from fairviz.workspace.exploring import Exploration

TITLE_LENGTH = 120
_SCRIPT_TYPES = {"<u2": "Uint16", "<u4": "Uint32", "<f4": "Float32", "<f8": "Float64"}


def _packed(values: Array, *, is_rough: bool = False) -> dict[str, str]:
    """In the smallest type that holds it exactly, unless it is only drawn."""
    kind = "<f4" if is_rough else "<f8"
    if values.dtype.kind in "iu" and values.max(initial=0) < 2**32:
        kind = "<u2" if values.max(initial=0) < 2**16 else "<u4"
    return {"type": _SCRIPT_TYPES[kind], "bytes": base64.b64encode(values.astype(kind).tobytes()).decode()}


def contents(found: Exploration) -> dict[str, Any]:
    audit = found.audit
    return {
        "alphas": found.alphas,
        "betas": found.betas,
        "start": {"alpha": audit.alpha, "beta": audit.settings.beta, "pair": _leading_pair(found)},
        "follows_merit": audit.merit is not None,
        "items": _items(found),
        "pairs": _pairs(found),
        "totals": None if found.is_complete else _totals(found),
        "runs": [_run(run, found.items) for run in found.runs],
        "before_runs": _packed(found.runs[0].before.coverage[found.items], is_rough=True) if found.runs else None,
        "words": words.templates(found),
    }


def _leading_pair(found: Exploration) -> int:
    """Pairs are in order of distance, so the audit's own have the same numbers at a wider α."""
    return int(np.searchsorted(found.pairs, found.audit.leading_pair or 0))


def _items(found: Exploration) -> dict[str, Any]:
    dataset = found.audit.dataset
    merit = found.audit.desert.merit
    return {
        "ids": dataset.item_ids[found.items].tolist(),
        "titles": [short(title, TITLE_LENGTH) for title in dataset.titles[found.items]],
        "reach": _packed(found.audit.coverage[found.items]),
        "records": [record_of(merit, item) for item in found.items] if merit else None,
        "x": _packed(found.layout[:, 0], is_rough=True),
        "y": _packed(found.layout[:, 1], is_rough=True),
        "clusters": [_packed(np.unique(each, return_inverse=True)[1]) for each in found.clusters],
    }


def _pairs(found: Exploration) -> dict[str, Any]:
    """Nearest first. The bounds are on the lesser item's merit over the greater's."""
    wide = found.wide
    more, less = wide.sides(found.pairs)
    columns = {
        "more": np.searchsorted(found.items, more),
        "less": np.searchsorted(found.items, less),
        "distance": wide.pairs.distance[found.pairs],
    }
    if wide.pairs.own_reach is not None:
        columns["high"], columns["low"] = wide.reach_of(found.pairs)
    if wide.desert.merit is not None:
        is_second_less = less == wide.pairs.second[found.pairs]
        for name, bounds in zip(("least_merit", "most_merit"), wide.desert.merit.bounds(wide.pairs), strict=True):
            columns[name] = np.where(is_second_less, bounds.to_second[found.pairs], bounds.to_first[found.pairs])
    return {name: _packed(values) for name, values in columns.items()}


def _totals(found: Exploration) -> list[list[dict[str, Any]]]:
    """For each α and β of the sliders, over all pairs, in the shape that the script's own count has."""
    wide = found.wide
    merit = wide.desert.merit
    rows = []
    for alpha in found.alphas:
        pairs = wide.pairs.within(alpha)
        rows.append([_total(wide, PairRule.constant(pairs, beta), merit) for beta in found.betas])
    return rows


def _total(wide: Audit, paper_rule: PairRule, merit: Merit | None) -> dict[str, Any]:
    desert = weigh(wide.coverage, paper_rule, merit)
    n_unfair = find_violations(wide.coverage, paper_rule).count
    if wide.merit is not None:
        n_unfair = int(desert.pairs[[UNKNOWN, UNDESERVED]].sum())
    return {
        "pairs": len(paper_rule.pairs),
        "unfair": n_unfair,
        "verdicts": desert.pairs[[DESERVED, UNKNOWN, UNDESERVED]].tolist(),
        "parts": [desert.explained, desert.unknown, desert.unexplained],
    }


def _run(run: Mitigation, items: Array) -> dict[str, Any]:
    return {
        "method": run.method,
        "label": run.label,
        "about": f"{run.label} {words.METHODS[run.method]}",
        "colour": run.mark[0],
        "lambda": run.lam,
        "alpha": run.before.alpha,
        "beta": run.before.beta,
        "bias_reduction": run.bias_reduction,
        "shortfall_reduction": run.shortfall_reduction,
        "cost": run.cost,
        "sentence": words.run_sentence(run),
        "loser": largest_loss(run),
        "warning": words.run_warning(run),
        "reach": _packed(run.after.coverage[items], is_rough=True),
    }
