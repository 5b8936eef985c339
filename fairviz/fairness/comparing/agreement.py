"""Whether the measures put the models in the same order."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairviz.fairness.comparing.differences import SIGNS

# Accuracy, then fairness alone, then both at once; 1 where more is better. An exposure measure and its correction give
# one order, so each stands once.
RANKED = {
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
    values = pd.DataFrame(list(models), columns=list(RANKED), dtype=float).dropna(axis="columns")
    first, second = (values.to_numpy()[side] for side in np.triu_indices(len(values), 1))
    is_tie = np.isclose(first, second, rtol=1e-12, atol=0)
    orders = np.sign(first - second) * ~is_tie * [RANKED[name] for name in values]
    names = values.columns[orders.any(axis=0)]
    orders = orders[:, orders.any(axis=0)]
    sizes = np.abs(orders).sum(axis=0)
    return pd.DataFrame(orders.T @ orders / np.sqrt(np.outer(sizes, sizes)), names, names)
