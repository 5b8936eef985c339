"""Which models a comparison is about, and what each is called. A model is a data set of its own."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime

import pandas as pd

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import APP_ROOT
from fairviz.core.lists import under_user_ids
from fairviz.core.memo import kept
from fairviz.fairness.changes.change import Change
from fairviz.io.assemble import assemble_frames

NEW_LISTS = "new lists"
# For a sample that ships more models: the name of its own, and the name and file of each other.
SAMPLE_MODELS = {"movies": ("LightGCN", {"BPR": "bpr", "most popular": "most-popular"})}
_DATES = (
    (r"(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)", "%Y %m %d", ()),
    (r"(\d{4})[-_.]?[wW](\d\d?)", "%G %V %u", ("1",)),
    (r"(\d{4})[-_.](\d\d)", "%Y %m", ()),
)
Models = dict[str, Dataset]


def date_in(name: str) -> date | None:
    """A day, as 2025-03-17 or 20250317; a week, as 2025-W12; or a month, as 2025-03."""
    for pattern, layout, more in _DATES:
        found = re.search(rf"(?<!\d)(?=19|20){pattern}(?!\d)", name)
        if found:
            with suppress(ValueError):
                return datetime.strptime(" ".join((*found.groups(), *more)), layout).date()
    return None


def named(models: Iterable[tuple[str, Dataset]]) -> Models:
    """A name that is taken gets a number."""
    found = Models()
    for name, dataset in models:
        free = (name if number == 1 else f"{name} ({number})" for number in range(1, len(found) + 2))
        found[next(each for each in free if each not in found)] = dataset
    return found


def labels_of(datasets: Sequence[Dataset]) -> list[str]:
    """Their names, unless it takes the paths as typed to tell them apart or to date them."""
    names = [each.name for each in datasets]
    paths = [(each.arguments or (each.name,))[0] for each in datasets]
    is_telling = len(set(paths)) > len(set(names)) or (all(map(date_in, paths)) and not all(map(date_in, names)))
    return paths if is_telling else names


@kept()
def run_as_model(result: Change) -> Dataset:
    data = result.before.dataset.whole
    tables = {role: table for role, table in data.tables.items() if role != schema.NEW_RECOMMENDATIONS}
    model = assemble_frames(
        data.name, tables | {schema.RECOMMENDATIONS: under_user_ids(data, result.recommendations())}
    )
    return replace(model, default_alpha=data.default_alpha, notes=result.notes)


@kept()
def models_within(dataset: Dataset) -> Models:
    """Its own with its new_recommendations, or with those that a sample ships."""

    def of_lists(name: str, table: pd.DataFrame) -> Dataset:
        return replace(assemble_frames(name, {schema.RECOMMENDATIONS: table}), notes=(), arguments=dataset.arguments)

    table = dataset.tables.get(schema.NEW_RECOMMENDATIONS)
    if table is not None:
        return named([(dataset.name, dataset), (NEW_LISTS, of_lists(NEW_LISTS, table))])
    ships_no_models = (
        dataset.name not in SAMPLE_MODELS or not dataset.description or dataset.arguments != (dataset.name,)
    )
    if ships_no_models:
        return {dataset.name: dataset}
    (own, others) = SAMPLE_MODELS[dataset.name]
    folder = APP_ROOT / "sample_data" / f"{dataset.name}-models"
    tables = {name: pd.read_parquet(folder / f"{file}.parquet") for name, file in others.items()}
    return {own: dataset} | {name: of_lists(name, table) for name, table in tables.items()}


def is_new_lists_of(dataset: Dataset, model: Dataset) -> bool:
    table = dataset.tables.get(schema.NEW_RECOMMENDATIONS)
    return table is not None and table.equals(model.tables.get(schema.RECOMMENDATIONS))


def require_rivals(models: Mapping[str, Dataset]) -> None:
    if len(models) < 2:
        raise InputError(
            f"{next(iter(models), 'The data')} lacks new_recommendations, the second set of lists to compare. "
            "Add them, or name a second folder or saved analysis."
        )
