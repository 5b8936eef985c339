"""An interaction log in, a data set with embeddings out."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import pandas as pd

from fairviz.base.errors import InputError
from fairviz.base.progress import Progress, silent
from fairviz.compute.device import choose_device, explain_full_device, own_gradients
from fairviz.data import schema
from fairviz.data.assemble import assemble_frames
from fairviz.data.dataset import Dataset
from fairviz.data.lists import DEFAULT_K, top_lists
from fairviz.data.schema import ITEM_ID, USER_ID
from fairviz.data.table import vector_table
from fairviz.metrics.accuracy import Accuracy, per_user_accuracy
from fairviz.recommenders.dates import DATE_ORDERS
from fairviz.recommenders.splitting import SPLITS, filter_log, split_log


@dataclass(frozen=True)
class Model:
    label: str
    max_epochs: int
    needs_graph: bool = False


MODELS = {
    "bpr": Model("BPR", 200),
    "lightgcn": Model("LightGCN", 200),
    "cke": Model("CKE", 120, needs_graph=True),
    "kgat": Model("KGAT", 120, needs_graph=True),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    model: str = "lightgcn"
    seed: int = 0
    epochs: int | None = None
    split: str = "random"
    # For a time split whose dates, such as 01/02/2024, could be read either way.
    date_order: str | None = None
    min_rating: float | None = None
    core: int = 1
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"Unknown model '{self.model}'. Choose one of {', '.join(MODELS)}.")
        if self.split not in SPLITS:
            raise InputError(f"Unknown split '{self.split}'. Choose {' or '.join(SPLITS)}.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"Unknown date order '{self.date_order}'. Choose {' or '.join(DATE_ORDERS)}.")
        if self.core < 1 or not 0 <= self.seed < 2**31 or (self.epochs is not None and self.epochs < 1):
            raise InputError("The k-core and the epochs must be 1 or more, and the seed from 0 to 2147483647.")


@dataclass(frozen=True, eq=False)
class Training:
    """The result of `fairviz.train`. `dataset` is ready to audit; `accuracy` is at k = 10, on test."""

    model: str
    dataset: Dataset
    epochs: int
    validation_ndcg: float | None
    accuracy: Accuracy | None
    device: str
    seconds: float
    notes: tuple[str, ...]
    curve: tuple[Mapping[str, float], ...] = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        keys = ("model", "epochs", "validation_ndcg", "device", "seconds")
        return {key: getattr(self, key) for key in keys} | {
            "n_users": self.dataset.n_users,
            "n_items": self.dataset.n_items,
            "accuracy": self.accuracy and asdict(self.accuracy),
            "notes": list(self.notes),
        }


def train_model(dataset: Dataset, recipe: Recipe, progress: Progress = silent) -> Training:
    from fairviz.recommenders.fitting import fit
    from fairviz.recommenders.graphs import KnowledgeGraph

    started, model, device = time.perf_counter(), MODELS[recipe.model], choose_device(recipe.device)
    if model.needs_graph and schema.KNOWLEDGE_GRAPH not in dataset.tables:
        raise InputError(f"{model.label} needs a knowledge_graph table (head, relation, tail). Or train LightGCN.")
    tables, notes = _split_tables(dataset, recipe)
    item_ids = pd.Index(pd.concat([table[ITEM_ID] for table in tables.values()]).unique()).sort_values()
    log = assemble_frames(
        dataset.name, {schema.TRAIN: tables[schema.TRAIN], schema.ITEMS: item_ids.to_frame(name=ITEM_ID)}
    )
    graph = None
    if model.needs_graph:
        graph = KnowledgeGraph.from_table(dataset.tables[schema.KNOWLEDGE_GRAPH], log.item_ids)
        if not (graph.triples[:, [0, 2]] < log.n_items).any():
            raise InputError("No head or tail of the knowledge graph is an item id. Export both with the same ids.")
        left_out = len(dataset.tables[schema.KNOWLEDGE_GRAPH]) - len(graph.triples)
        notes.append(f"{left_out:,} facts name an entity that occurs only once, and are left out.")
    with explain_full_device(device), own_gradients(device):
        epochs = recipe.epochs or model.max_epochs
        fitted = fit(
            recipe.model, log.seen, graph, seed=recipe.seed, device=device, max_epochs=epochs, progress=progress
        )

    tables[schema.ITEM_EMBEDDINGS] = vector_table(ITEM_ID, log.item_ids, fitted.item_vectors)
    tables[schema.USER_EMBEDDINGS] = vector_table(USER_ID, log.user_ids, fitted.user_vectors)
    if (items := dataset.tables.get(schema.ITEMS)) is not None and (used := items[ITEM_ID].isin(item_ids)).any():
        tables[schema.ITEMS] = items[used]
        notes += [f"{(~used).sum():,} items have no interaction, and get no vector."] * (not used.all())
    trained = replace(assemble_frames(f"{dataset.name} · {model.label}", tables), description=dataset.description)
    accuracy = None
    if trained.relevant is not None:
        with explain_full_device(device):
            lists = top_lists(trained, DEFAULT_K, device).items
        accuracy = Accuracy(*per_user_accuracy(lists, trained.relevant, trained.relevant_counts).mean(axis=0).tolist())
    seconds = time.perf_counter() - started
    return Training(
        recipe.model,
        trained,
        fitted.epochs,
        fitted.validation_ndcg,
        accuracy,
        device,
        seconds,
        tuple(notes),
        fitted.curve,
    )


def _split_tables(dataset: Dataset, recipe: Recipe) -> tuple[dict[str, pd.DataFrame], list[str]]:
    if schema.TRAIN not in dataset.tables:
        raise InputError(f"{dataset.name} lacks train, the interactions (user_id, item_id) to learn from.")
    train, notes = filter_log(dataset.tables[schema.TRAIN], recipe.min_rating, recipe.core)
    test = dataset.tables.get(schema.TEST)
    if test is None:
        train, test = split_log(train, recipe.split, recipe.seed, recipe.date_order)
        notes.append(f"Split 70/30 for each user ({recipe.split}): {len(train):,} to train, {len(test):,} to test.")
    else:
        notes.append("The supplied split is kept" + (", and only train is filtered." if notes else "."))
    if schema.RATING in test:
        # Whoever reads the folder must not take a rating of 0 for an irrelevant item.
        test = test.assign(relevance=1)
    return {schema.TRAIN: train} | ({schema.TEST: test} if len(test) else {}), notes
