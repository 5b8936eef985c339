"""What each relevance-aware measure says, and where it misleads on the data at hand."""

import numpy as np
import pandas as pd

from fairviz.fairness.measuring import JointMeasures
from fairviz.fairness.metrics.accuracy import discounts
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.metrics.relevance import RELEVANCE_KEYS, Judged
from fairviz.present.words.measures import direction, undefined
from fairviz.present.words.numbers import percent

# The name, the keys of the original and the correction, and the question. Lower is fairer, but for IBO.
ROWS = (
    ("DPFR", "DPFR", None, "How far are NDCG and Gini from the middle of their frontier?"),
    ("IAA", "IAA_ori", "IAA_our", "How far is attention from relevance?"),
    ("IFD÷", "IFD_div_ori", None, "How unequally are a user's relevant items ranked?"),
    ("IFD÷ (top k)", "IFD_div_cut", "IFD_div_our", "The same, within the list"),
    ("IFD×", "IFD_mul_ori", "IFD_mul_our", "How unequal is exposure times relevance?"),
    ("HD", "HD_ori", None, "How far are simulated clicks from relevance?"),
    ("MME", "MME_ori", None, "How much would an item gain in another's places?"),
    ("IBO", "IBO_ori", "IBO_our", "What share of items does 10% better than in random lists?"),
    ("IWO", "IWO_ori", "IWO_our", "What share does 10% worse?"),
    ("II-F", "II-F_ori", "II-F_our", "How far is each user's attention from what relevance earns?"),
    ("AI-F", "AI-F_ori", None, "How far is each item's total attention from that?"),
)
AXES = {"ndcg": "NDCG", "precision": "precision", "recall": "recall", "map": "MAP"}
AXES |= {f"{name}_our": f"corrected {name}" for name in ("Gini", "Jain", "Ent")}
# Of IBO, from the share of items with a hit.
NEAR = 0.02


def relevance_table(before: Measures, after: Measures | None = None) -> pd.DataFrame:
    """Empty without test."""

    def shown(measures: Measures, key: str | None) -> str:
        if key is None or (value := measures[key]) is None:
            return "undefined" if key else "none exists"
        return f"{value:.4g}"

    rows = []
    for name, original, corrected, asks in ROWS if isinstance(before, JointMeasures) else ():
        cells = {"measure": name, "fairer is": "higher" if name == "IBO" else "lower"}
        for column, key in (("original", original), ("corrected", corrected)):
            cells |= {column: shown(before, key)} | ({f"{column}, after": shown(after, key)} if after else {})
        if after is not None:
            key = corrected if corrected and before[corrected] is not None else original
            cells["verdict"] = direction(before[key], after[key], higher_is_fairer=name == "IBO")
        rows.append(cells | {"asks": asks})
    return pd.DataFrame(rows)


def share_with_a_hit(judged: Judged) -> float:
    """Of the items that are relevant to someone."""
    return len(np.unique(judged.lists[judged.hits])) / np.count_nonzero(judged.demand)


def relevance_limits(measures: Measures) -> list[str]:
    if not isinstance(measures, JointMeasures):
        return []
    judged = measures.judged
    found = [*measures.left_out, *undefined(measures, (*RELEVANCE_KEYS, "DPFR"))]
    if measures["HD_ori"] is None:
        return found
    k = judged.k
    no_hit = ~judged.hits.any(axis=1)
    ndcg = 1 - judged.missed(discounts(k))
    iaa = judged.missed(np.arange(k, 0, -1))
    if np.ptp(ndcg) and np.ptp(iaa):
        tie = f"{np.corrcoef(ndcg, iaa)[0, 1]:.2f}".replace("-", "−")
        found.append(f"IAA and II-F are accuracy in disguise. Over these users, IAA's correlation with NDCG is {tie}.")
    if no_hit.any():
        found.append(
            f"{percent(no_hit.mean(), 0)} of the users have no hit, which IFD× and IFD÷ (top k) call perfectly fair. "
            "More accurate lists will look less fair."
        )
    lone = np.mean(judged.sizes == 1)
    if lone > 0:
        found.append(
            f"{percent(lone, 0)} of the users have one relevant item, and so score 0 on IFD÷ whatever they see."
        )
    if measures["IFD_div_ori"] is not None:
        found.append("The original IFD÷ ignores k: it moves when nothing in any list does.")
    hit = share_with_a_hit(judged)
    if abs((measures["IBO_our"] or 0) - hit) <= NEAR:
        found.append(
            f"IBO is little more than the share of relevant items with a hit ({percent(hit)}), and IWO the rest."
        )
    unwanted = int((judged.demand == 0).sum())
    if unwanted:
        found.append(f"MME counts the items that are relevant to no one ({unwanted:,} here) as free of envy.")
    found.append(
        f"MME and the original IAA, IFD× and II-F shrink as 1/n, and AI-F faster: at n = {judged.n_items:,}, a small "
        "value is no sign of fairness. AI-F also lets errors cancel across users."
    )
    found.append(
        "HD sees only a user's first hit, and changes when items get other ids. "
        "It is not comparable with published values."
    )
    if measures.frontier is not None:
        found.append(
            "DPFR's frontier is greedy, not optimal, and knows the test items: no model can expect to reach it."
        )
    return found
