"""Interactions in, a data set with embeddings out."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.compute.device import choose_device, explain_full_device, own_gradients
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import DEFAULT_K, top_lists
from fairviz.core.options import Option, Seed, options_of
from fairviz.core.progress import Progress, silent
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.core.table import vector_table
from fairviz.core.text import count
from fairviz.fairness.metrics.accuracy import Accuracy, per_user_accuracy
from fairviz.fairness.settings import SETTINGS
from fairviz.io.assemble import assemble_frames, rows_of
from fairviz.training.dates import DATE_ORDERS
from fairviz.training.splitting import SPLITS, filter_interactions, split_interactions

if TYPE_CHECKING:
    from fairviz.training.fitting import Fit

# How many actions PGPR's search follows at each of its three steps.
BEAM = (25, 5, 4)
WIDEST_BEAM = 50
# What the user knows of their items and users holds for any model.
OF_ANY_MODEL = (schema.ITEMS, schema.SIMILARITY_EMBEDDINGS, schema.USERS, schema.RULES)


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
    "pgpr": Model("PGPR", 30, needs_graph=True),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    model: Annotated[str, Option("The recommender to train.", choices=tuple(MODELS))] = "lightgcn"
    seed: Seed = 0
    epochs: Annotated[int | None, Option("The most epochs before the finishing ones.", 1)] = None
    split: Annotated[str, Option("How to split, if there is no test.", choices=tuple(SPLITS))] = "random"
    date_order: Annotated[str | None, Option("For dates such as 01/02/2024.", choices=tuple(DATE_ORDERS))] = None
    min_rating: Annotated[float | None, Option("Keep only interactions rated this or higher.")] = None
    core: Annotated[int, Option("Keep only users and items with this many interactions.", 1)] = 1
    device: Annotated[str, SETTINGS["device"]] = "auto"
    beam: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        for name, option in RECIPE.items():
            value = getattr(self, name)
            if value is not option.default:
                option.read(value)
        if self.beam is not None and self.model != "pgpr":
            raise InputError("Only PGPR has a beam. Leave --beam out, or choose --model pgpr.")
        is_beam_malformed = self.beam is not None and (
            len(self.beam) != 3 or not set(self.beam) <= set(range(1, WIDEST_BEAM + 1))
        )
        if is_beam_malformed:
            raise InputError(f"The beam needs three whole numbers from 1 to {WIDEST_BEAM}, such as --beam 25 5 1.")


RECIPE = {name: option for name, option in options_of(Recipe).items() if name != "beam"}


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
    started = time.perf_counter()
    model = MODELS[recipe.model]
    device = choose_device(recipe.device)
    if model.needs_graph and schema.KNOWLEDGE_GRAPH not in dataset.tables:
        raise InputError(f"{model.label} needs a knowledge_graph table (head, relation, tail). Or train LightGCN.")
    tables, notes = _split_tables(dataset, recipe)
    item_ids = pd.Index(pd.concat([table[ITEM_ID] for table in tables.values()]).unique()).sort_values()
    history = assemble_frames(
        dataset.name, {schema.TRAIN: tables[schema.TRAIN], schema.ITEMS: item_ids.to_frame(name=ITEM_ID)}
    )
    with explain_full_device(device), own_gradients(device):
        fitted = _fit(history, dataset.tables.get(schema.KNOWLEDGE_GRAPH), replace(recipe, device=device), progress)

    notes += fitted.notes
    tables |= fitted.tables
    catalogue = dataset.item_ids.union(item_ids)
    vectors = np.zeros((len(catalogue), fitted.item_vectors.shape[1]), fitted.item_vectors.dtype)
    vectors[catalogue.get_indexer(history.item_ids)] = fitted.item_vectors
    cold = len(catalogue) - len(item_ids)
    if cold:
        notes.append(f"Without interactions to learn from, and so with a zero vector: {count(cold, 'item')}.")
    tables[schema.ITEM_EMBEDDINGS] = vector_table(ITEM_ID, catalogue, vectors)
    tables[schema.USER_EMBEDDINGS] = vector_table(USER_ID, history.user_ids, fitted.user_vectors)
    tables |= {role: dataset.tables[role] for role in OF_ANY_MODEL if role in dataset.tables}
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


def _fit(history: Dataset, table: pd.DataFrame | None, recipe: Recipe, progress: Progress) -> "Fit":
    from fairviz.training.fitting import fit
    from fairviz.training.graphs import KnowledgeGraph
    from fairviz.training.pgpr.fitting import fit_pgpr
    from fairviz.training.pgpr.graph import Facts

    model = MODELS[recipe.model]
    common: dict[str, Any] = {"seed": recipe.seed, "device": recipe.device, "progress": progress}
    common["max_epochs"] = recipe.epochs or model.max_epochs
    if table is None or not model.needs_graph:
        return fit(recipe.model, history.seen, None, **common)
    if all((rows_of(history.item_ids, table[end]) < 0).all() for end in (schema.HEAD, schema.TAIL)):
        raise InputError("No head or tail of the knowledge graph is an item id. Export both with the same ids.")
    if recipe.model == "pgpr":
        facts = Facts.from_table(table, history.item_ids, history.user_ids)
        fitted = fit_pgpr(history.seen, facts, beam=recipe.beam or BEAM, **common)
        note = f"{len(table) - len(facts.links):,} facts are repeated, or link no two items by a named entity"
    else:
        graph = KnowledgeGraph.from_table(table, history.item_ids)
        fitted = fit(recipe.model, history.seen, graph, **common)
        note = f"{len(table) - len(graph.triples):,} facts name an entity that occurs only once"
    return replace(fitted, notes=(f"{note}, and are left out.", *fitted.notes))


def _split_tables(dataset: Dataset, recipe: Recipe) -> tuple[dict[str, pd.DataFrame], list[str]]:
    if schema.TRAIN not in dataset.tables:
        raise InputError(f"{dataset.name} lacks train, the interactions (user_id, item_id) to learn from.")
    train, notes = filter_interactions(dataset.tables[schema.TRAIN], recipe.min_rating, recipe.core)
    test = dataset.tables.get(schema.TEST)
    if test is None:
        train, test = split_interactions(train, recipe.split, recipe.seed, recipe.date_order)
        notes.append(f"Split 70/30 for each user ({recipe.split}): {len(train):,} to train, {len(test):,} to test.")
    else:
        notes.append("The supplied split is kept" + (", and only train is filtered." if notes else "."))
    if recipe.split != Recipe.split and schema.TEST in dataset.tables:
        notes.append("--split is not used: there is a test table.")
    is_date_order_idle = recipe.date_order and (recipe.split != "time" or schema.TEST in dataset.tables)
    if is_date_order_idle:
        notes.append("--date-order is not used: nothing is split by time.")
    if schema.RATING in test:
        # Whoever reads the folder must not take a rating of 0 for an irrelevant item.
        test = test.assign(relevance=1)
    return {schema.TRAIN: train} | ({schema.TEST: test} if len(test) else {}), notes
