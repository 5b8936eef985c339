"""Several models laid over one catalogue, one likeness and the users that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array
from fairviz.core.dataset import Dataset, Embeddings
from fairviz.core.errors import InputError
from fairviz.core.lists import longest_k, resolve_k, top_lists
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.core.table import Table, are_among
from fairviz.core.text import count, examples
from fairviz.core.views import with_users
from fairviz.fairness.audit import Audit, judge, rule_for, run_audit
from fairviz.fairness.comparing.entrants import is_new_lists_of
from fairviz.fairness.merit.merit import NONE
from fairviz.fairness.reach import Reach, model_reach
from fairviz.fairness.settings import LISTS, Settings, resolve_alpha
from fairviz.fairness.similarity.pairs import Pairs
from fairviz.io.assemble import CATALOGUE_ROLES, NO_TRAIN, assemble


class Churn(NamedTuple):
    """What a model has and the first has not, and the reverse."""

    users_came: int
    users_went: int
    items_came: int
    items_went: int


@dataclass(frozen=True, eq=False)
class Lineup:
    """Each model's lists over the same rows of users and items."""

    reaches: Mapping[str, Reach]
    # The items in every catalogue, which alone have reach.
    shared: Array
    churn: Mapping[str, Churn]
    # The share of each model's slots whose item has a vector in no model.
    unjudged: Mapping[str, float]
    # The share of the first model's users to whom each gives no list.
    missing: Mapping[str, float]
    notes: tuple[str, ...]


def audit_models(
    models: Mapping[str, Dataset], settings: Settings, likeness_of: str | None, progress: Progress = silent
) -> tuple[str, Lineup, dict[str, Audit]]:
    """The name of the model whose likeness is used, the lineup, and an audit of each model on the same pairs."""
    first = next(iter(models.values()))
    if likeness_of not in (None, *models):
        raise InputError(f"--likeness-of is '{likeness_of}'. The models are {examples(models, 12)}.")
    judges = [name for name, model in models.items() if model.similarity_vectors is not None]
    judges += [name for name, model in models.items() if settings.likeness_in(model)]
    alike_by = likeness_of or next(iter(judges or models))
    wanted = resolve_k(first, settings.k)
    (k, limiter) = min((longest_k(model), name) for name, model in models.items())
    notes = [f"The lists of {limiter} hold {k} items, so all are compared at k = {k}."] if k < wanted else []
    judged = run_audit(models[alike_by], settings.but({"k": min(wanted, k), "merit": NONE, "reach": LISTS}), progress)
    lineup = _line_up(judged.reach, tuple(models.items()), judged.settings.device, progress)
    some = next(iter(lineup.reaches.values()))
    pairs = judged.all_pairs
    rows = some.dataset.item_ids.get_indexer(judged.dataset.item_ids).astype(np.int32)
    pairs = Pairs(pairs.alpha, rows[pairs.first], rows[pairs.second], pairs.distance, len(lineup.shared))
    # The first model's evidence holds for all, so that they are judged by one rule.
    resolved = replace(judged.settings, merit=settings.merit, merit_trials=settings.merit_trials)
    pairs = pairs.among(lineup.shared)
    rule = rule_for(some, pairs, resolved)
    on_alpha = resolve_alpha(judged.dataset, settings)[1]
    audits = {
        name: replace(
            judge(reach, rule, pairs, resolved),
            witness=some.dataset,
            pair_recall=judged.pair_recall,
            notes=reach.dataset.notes + on_alpha * (name == alike_by),
        )
        for name, reach in lineup.reaches.items()
    }
    return alike_by, replace(lineup, notes=(*notes, *lineup.notes)), audits


@kept(4)
def _line_up(judged: Reach, entrants: tuple[tuple[str, Dataset], ...], device: str, progress: Progress) -> Lineup:
    models = dict(entrants)
    first = entrants[0][1]
    k = judged.k
    notes = list[str]()
    known = {name: _known_items(model) for name, model in models.items()}
    item_ids = reduce(pd.Index.union, known.values(), first.item_ids)
    catalogues = [model.item_ids for model in models.values() if _has_catalogue(model)]
    shared = are_among(item_ids, reduce(pd.Index.intersection, catalogues))
    _require_overlap(models, known)

    widened = {name: _widened(name, models, item_ids, notes) for name in models}
    lists = {name: model_reach(model, k, device, "flat", progress).lists for name, model in widened.items()}
    served = {name: model.user_ids[lists[name][:, 0] != EMPTY] for name, model in widened.items()}
    user_ids = reduce(pd.Index.intersection, served.values(), judged.dataset.user_ids)
    if user_ids.empty:
        raise InputError("No user has a list from every one of the models. Compare fewer of them at a time.")
    rows = {name: model.user_ids.get_indexer(user_ids) for name, model in widened.items()}
    views = _on_one_test({name: with_users(model, rows[name]) for name, model in widened.items()}, notes)

    common = _common_parts(models, judged.dataset, item_ids)
    likeness = Embeddings(common["similarity_vectors"], common["similarity_vectors"].any(axis=1))
    has_vector = np.any(
        [are_among(item_ids, model.item_ids[model.has_vector]) for model in (*models.values(), judged.dataset)], axis=0
    )
    # The first model's holds for all, so that their reach can be compared.
    common["traffic"] = next(iter(views.values())).traffic
    first_users = next(iter(served.values()))
    reaches = {}
    churn = {}
    unjudged = {}
    for name, view in views.items():
        own_notes = (*view.notes, *top_lists(widened[name], k, device).notes)
        scorer = replace(view.model, item_vectors=view.item_vectors or likeness)
        dataset = replace(view, **common, model=scorer, notes=own_notes, log=models[name].log, view_of=models[name])
        listed = lists[name][rows[name]]
        reaches[name] = Reach.of_lists(dataset, listed, judged.rank_weight, shared)
        unjudged[name] = float(np.mean(~has_vector[listed[listed != EMPTY]]))
        churn[name] = Churn(
            len(served[name].difference(first_users)),
            len(first_users.difference(served[name])),
            len(known[name].difference(first.item_ids)) * _has_catalogue(first),
            len(first.item_ids.difference(known[name])) * _has_catalogue(first) * _has_catalogue(models[name]),
        )
    wanted = (
        first_users.intersection(judged.dataset.user_ids)
        if judged.dataset.n_users < judged.dataset.whole.n_users
        else first_users
    )
    missing = {name: float(np.mean(~are_among(wanted, users))) for name, users in served.items()}
    return Lineup(
        reaches,
        shared,
        churn,
        unjudged,
        missing,
        (*_churn_notes(reaches, shared, churn, unjudged), *notes, *_unused(models)),
    )


def _require_overlap(models: Mapping[str, Dataset], known: Mapping[str, pd.Index]) -> None:
    (first_name, first), *others = models.items()
    for name, model in others:
        for noun, ids, own in (("user", model.user_ids, first.user_ids), ("item", known[name], first.item_ids)):
            if model.has_lists and ids.intersection(own).empty:
                raise InputError(
                    f"{name} shares no {noun} with {first_name}: its ids are {examples(ids, 3)}, against "
                    f"{examples(own, 3)}. Export every model with the same ids."
                )


def _unused(models: Mapping[str, Dataset]) -> list[str]:
    return [
        f"The new_recommendations of {name} are not among the models."
        for name, model in models.items()
        if model.new_lists is not None and not any(is_new_lists_of(model, other) for other in models.values())
    ]


def _has_catalogue(model: Dataset) -> bool:
    return any(role in model.tables for role in CATALOGUE_ROLES)


def _known_items(model: Dataset) -> pd.Index:
    """Lists alone do not say that an item has gone, so they name only the items that they hold."""
    listed = [table[schema.ITEM_ID] for role, table in model.tables.items() if role in schema.LIST_ROLES]
    return model.item_ids if _has_catalogue(model) or not listed else pd.Index(pd.concat(listed).unique()).sort_values()


def _widened(name: str, models: Mapping[str, Dataset], item_ids: pd.Index, notes: list[str]) -> Dataset:
    """The model over all these items. It borrows a train or test that it lacks from the first model that has one."""
    model = models[name]
    borrowed = {}
    for role in (schema.TRAIN, schema.TEST):
        lender = next((each for each in models if role in models[each].tables), name)
        table = None if role in model.tables else models[lender].tables.get(role)
        if table is not None and are_among(table[schema.USER_ID], model.user_ids).any():
            borrowed[role] = Table(table, f"The {role} of {lender}")
            if role == schema.TRAIN and model.supplied_lists is None:
                notes.append(f"{name} has no train, so that of {lender} keeps seen items out of its lists.")
    if not borrowed and model.item_ids.equals(item_ids):
        return model
    tables = {role: Table(table, f"{name}, {model.sources[role]}") for role, table in model.tables.items()}
    own_notes = tuple(note for note in model.notes if note != NO_TRAIN or schema.TRAIN not in borrowed)
    return replace(assemble(name, tables | borrowed, item_ids), notes=own_notes)


def _on_one_test(views: Mapping[str, Dataset], notes: list[str]) -> Mapping[str, Dataset]:
    """Each snapshot is judged by its own test, but accuracy is paired only for users who are in all of them."""
    tests = [view.relevant for view in views.values()]
    if all(test is None for test in tests) or all(test is not None and not (test != tests[0]).nnz for test in tests):
        return views
    tested = np.all([view.relevant_counts > 0 for view in views.values()], axis=0)
    notes.append(
        f"The test tables differ, so each model is judged by its own, on the {count(int(tested.sum()), 'user')} "
        "that all of them hold. A change of accuracy may come from the test and not from the model."
    )

    def masked(view: Dataset) -> Dataset:
        relevant = None if view.relevant is None else (view.relevant * tested[:, None]).tocsr() > 0
        return replace(view, relevant=relevant, relevant_counts=view.relevant_counts * tested)

    return {name: masked(view) for name, view in views.items()}


def _common_parts(models: Mapping[str, Dataset], judge: Dataset, item_ids: pd.Index) -> dict[str, Any]:
    assert judge.similarity_vectors is not None
    vectors = np.zeros((len(item_ids), judge.similarity_vectors.shape[1]), judge.similarity_vectors.dtype)
    vectors[item_ids.get_indexer(judge.item_ids)] = judge.similarity_vectors
    described = sorted(models.values(), key=lambda model: schema.ITEMS not in model.tables)
    details = pd.concat([model.items.set_axis(model.item_ids) for model in described])
    items = details[~details.index.duplicated()].reindex(item_ids).reset_index(drop=True)
    first, *others = dict.fromkeys(model.arguments for model in models.values())
    words = (*first, *(each[0] for each in others)) if first and all(others) else ()
    if words and (place := list(models.values()).index(judge.whole)):
        words += ("--likeness-of", list(models)[place])
    return {"similarity_vectors": vectors, "items": items, "arguments": words}


def _churn_notes(
    reaches: Mapping[str, Reach], shared: Array, churn: Mapping[str, Churn], unjudged: Mapping[str, float]
) -> list[str]:
    (first_name, first), *_ = reaches.items()
    notes = []
    if any(each.users_came or each.users_went for each in churn.values()):
        notes.append(f"Only the {count(first.dataset.n_users, 'user')} with a list from every model are compared.")
    if not shared.all():
        notes.append(
            f"Fairness is compared on the {count(int(shared.sum()), 'item')} in every catalogue. "
            "The others still count for accuracy."
        )
    for name, reach in reaches.items():
        changes = [f"{count(n, key[:4])} {key[6:]}" for key, n in churn[name]._asdict().items() if n]
        if changes:
            notes.append(f"From {first_name} to {name}, {', '.join(changes)}.")
        apart = float(np.mean(~shared[reach.lists[reach.lists != EMPTY]]))
        if apart:
            notes.append(f"In {name}, {apart * 100:.3g}% of the slots hold an item that another catalogue lacks.")
        if unjudged[name]:
            notes.append(f"In {name}, {unjudged[name] * 100:.3g}% of the slots hold an item without a vector.")
        uneven = int(((reach.lists != EMPTY).sum(axis=1) != (first.lists != EMPTY).sum(axis=1)).sum())
        if uneven:
            notes.append(f"The lists of {first_name} and {name} differ in length for {count(uneven, 'user')}.")
    return notes
