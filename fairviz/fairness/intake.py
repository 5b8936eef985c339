"""The intake report: what was read from where, what did not line up, and what that leaves possible."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, listed_in
from fairviz.core.compute.device import backend
from fairviz.core.compute.factors import Factors
from fairviz.core.dataset import Dataset
from fairviz.core.lists import resolve_k, score_factors, scores_are_estimated
from fairviz.core.memo import kept
from fairviz.core.progress import silent
from fairviz.fairness.settings import Settings
from fairviz.fairness.similarity.pairs import pair_finder

USERS_CHECKED = 5000


@dataclass(frozen=True)
class Intake:
    tables: pd.DataFrame
    notes: tuple[str, ...]
    # The share of the supplied top-k that the vectors reproduce, where there are both.
    reproduced: float | None
    # For each feature, what it lacks; empty where it works.
    features: dict[str, str]

    reproduction_note: str | None

    def to_dict(self) -> dict[str, object]:
        return {
            "tables": self.tables.to_dict("records"),
            "notes": list(self.notes),
            "lists_reproduced": self.reproduced,
            "features": {name: {"available": not lack, "lacks": lack or None} for name, lack in self.features.items()},
        }


@kept()
def intake_report(dataset: Dataset) -> Intake:
    def matched(table: pd.DataFrame, column: str, ids: pd.Index) -> str:
        if column not in table:
            return ""
        distinct = table[column].unique()
        return f"{(ids.get_indexer(distinct) >= 0).sum():,} of {len(distinct):,}"

    # Every listed item joins the catalogue, so for lists a match means having a vector.
    judged = dataset.item_ids
    if dataset.similarity_vectors is not None:
        judged = judged[dataset.has_vector]
    rows = [
        {
            "role": role,
            "source": dataset.sources[role],
            "rows": len(table),
            "users_matched": matched(table, schema.USER_ID, dataset.user_ids),
            "items_matched": matched(table, schema.ITEM_ID, judged if role in schema.LIST_ROLES else dataset.item_ids),
        }
        for role, table in dataset.tables.items()
    ]
    log = dataset.log
    if log:
        found = matched(pd.DataFrame({schema.ITEM_ID: log.item_ids}), schema.ITEM_ID, judged)
        rows.append(
            {
                "role": schema.IMPRESSIONS,
                "source": log.source,
                "rows": log.n_rows,
                "users_matched": "",
                "items_matched": found,
            }
        )
    lists = "" if dataset.has_lists else "recommendations, or user_embeddings with item_embeddings"
    vectors = "" if Settings().likeness_in(dataset) else schema.ITEM_EMBEDDINGS

    def lacking(role: str) -> str:
        return "" if role in dataset.tables else role

    features = {
        "audit": vectors or ("" if log else lists),
        "mitigate": vectors or lists,
        "exact_scores": vectors or lists or (schema.USER_EMBEDDINGS if scores_are_estimated(dataset) else ""),
        "measures": "" if log else lists,
        "accuracy": lists or lacking(schema.TEST),
        "compare": vectors or lists or lacking(schema.NEW_RECOMMENDATIONS),
        "train": lacking(schema.TRAIN),
        "train_with_graph": lacking(schema.TRAIN) or lacking(schema.KNOWLEDGE_GRAPH),
    }
    for name, column in {"clicks": schema.CLICKED, "over_time": schema.TIMESTAMP}.items() if log else ():
        features[name] = vectors or ("" if log and column in log.has else f"{column} in {schema.IMPRESSIONS}")
    copies = () if dataset.similarity_vectors is None else pair_finder(dataset, "cpu").copies.notes(dataset.titles)
    return Intake(
        pd.DataFrame(rows), dataset.notes + copies, _reproduced(dataset), features, reproduction_note(dataset)
    )


def reproduction_note(dataset: Dataset) -> str | None:
    share = _reproduced(dataset)
    if share is None:
        return None
    return f"The vectors reproduce {share:.1%} of the supplied lists. The supplied lists are audited."


@kept()
def _reproduced(dataset: Dataset) -> float | None:
    if dataset.supplied_lists is None or dataset.user_vectors is None:
        return None
    users = np.flatnonzero(dataset.user_vectors.present)
    users = users[:: -(-len(users) // USERS_CHECKED)]
    k = resolve_k(dataset, None)
    all_users = score_factors(dataset)
    factors = Factors(all_users.users[users], all_users.items, all_users.seen[users], all_users.offered)
    supplied = dataset.supplied_lists[users, :k]
    return float(listed_in(supplied, backend("cpu").top_items(factors, k, silent)[0])[supplied != EMPTY].mean())
