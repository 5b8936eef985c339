"""Why a user is shown an item, in words, where `candidates` holds the path that reached it."""

import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.schema import CANDIDATES, ITEM_ID, PATH_COLUMNS, TRAIN, USER_ID

NO_PATH = "The search found no path to it. It tops up a short list by its score."
# The relations of PGPR's own graph, whose entities begin with their kind. Any other is shown by its name.
_SHARED = {
    TRAIN: "as did user {}, who also bought this",
    "produced_by": "by the same brand ({})",
    "belongs_to": "in the same category ({})",
}
_KINDS = {"produced_by": "brand:", "belongs_to": "category:"}


def reasons(dataset: Dataset, user: int, items: Array) -> dict[int, str]:
    """A sentence for each item, or nothing if the data has no paths."""
    table = dataset.tables.get(CANDIDATES)
    if table is None or not set(PATH_COLUMNS) <= set(table.columns):
        return {}
    own = table[table[USER_ID] == dataset.user_ids[user]].set_index(ITEM_ID)
    paths = own.reindex(dataset.item_ids[items])[list(PATH_COLUMNS)].fillna("").astype("str").to_numpy()
    titles = pd.Series(dataset.titles, dataset.item_ids)
    return {
        int(item): _sentence(titles, *path) if all(path) else NO_PATH for item, path in zip(items, paths, strict=True)
    }


def _sentence(titles: pd.Series, item_id: str, out: str, node: str, back: str) -> str:
    opening = f"You bought “{titles.get(item_id, item_id)}”"
    if out == back and out in _SHARED:
        return f"{opening}, {_SHARED[out].format(node.removeprefix(_KINDS.get(out, '')))}."
    links = ", then ".join(dict.fromkeys(relation.replace("_", " ") for relation in (out, back)))
    return f"{opening}. Both are linked to “{titles.get(node, node)}” ({links})."
