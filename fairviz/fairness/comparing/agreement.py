"""Whether the measures put the models in the same order."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairviz.fairness.comparing.differences import SIGNS

# 1 where more is better. The endings are the papers': `_ori` is a measure as first defined, `_our` its correction, and
# `_def` a form that is always defined. An exposure measure and its correction give one order, so each stands once.
DIRECTIONS = {
    **{name: SIGNS[name] for name in ("ndcg", "precision", "recall", "shortfall", "bias")},
    **dict.fromkeys(("Jain_ori", "QF_ori", "Ent_def", "FSat_ori"), 1),
    **dict.fromkeys(("Gini_ori", "Gini-w_ori", "VoCD_ori", "AI-D_ori"), -1),
    "IBO_our": 1,
    **dict.fromkeys(("IWO_our", "IAA_our", "II-F_our", "HD_ori", "AI-F_ori", "MME_ori"), -1),
    **dict.fromkeys(("IFD_div_our", "IFD_mul_our", "DPFR"), -1),
}


def rank_correlations(models: Sequence[Mapping[str, float | None]]) -> pd.DataFrame:
    """Kendall's τ-b between the measures, each turned so that better is higher.

    A measure is left out if it is undefined for a model, or the same for all.
    """
    values = pd.DataFrame(list(models), columns=list(DIRECTIONS), dtype=float).dropna(axis="columns")
    ones, others = np.triu_indices(len(values), 1)
    first = values.to_numpy()[ones]
    second = values.to_numpy()[others]
    # Pairs of models × measures: 1 where the first model is better, −1 where it is worse, and 0 for a tie.
    orders = np.sign(first - second) * [DIRECTIONS[name] for name in values]
    orders[np.isclose(first, second, rtol=1e-12, atol=0)] = 0
    is_telling = orders.any(axis=0)
    names = values.columns[is_telling]
    orders = orders[:, is_telling]
    n_untied = np.abs(orders).sum(axis=0)
    return pd.DataFrame(orders.T @ orders / np.sqrt(np.outer(n_untied, n_untied)), names, names)
