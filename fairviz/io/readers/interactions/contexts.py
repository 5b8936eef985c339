"""Which column says whom or what a list is for, and which says how often it is shown."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.schema import ITEM_ID, USER_ID, WEIGHT
from fairviz.core.table import are_among
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells


class Ends(NamedTuple):
    """The headers of the contexts' and the items' ids."""

    context: str
    item: str


def ends_of(cells: Cells) -> Ends:
    def first(meaning: str) -> str | None:
        return next(iter(names.matching(cells.headers, meaning)), None)

    context = cells.find(USER_ID)
    similar = first(schema.SIMILAR_ITEM_ID)
    if context is None:
        context = first(schema.QUERY) or first(names.PAGE_ITEM) or (first(ITEM_ID) if similar else None)
    context = cells.take(USER_ID, context) or cells.require(USER_ID, position=0)
    is_page = context == first(ITEM_ID) or first(ITEM_ID) is None
    if similar and is_page and not cells.answer(ITEM_ID):
        cells.take(ITEM_ID, similar)
        return Ends(context, similar)
    return Ends(context, cells.require(ITEM_ID, position=1))


def kind_of_context(header: str, ids: pd.Index, catalogue: pd.Index) -> str:
    """Under any header, ids that are all items' are pages. Whole numbers may just happen to be both."""
    if names.matching([header], schema.QUERY):
        return schema.QUERY
    if names.matching([header], ITEM_ID) or names.matching([header], names.PAGE_ITEM):
        return schema.PAGE
    are_items = len(ids) > 1 and are_among(ids, catalogue).all()
    return schema.PAGE if are_items and not ids.str.fullmatch(r"\d+").all() else schema.USER


def weights_of(cells: Cells, contexts: Array, spare: list[str]) -> tuple[str, Array] | None:
    """The header and the value for each row. A column that varies within a list is no weight of that list."""
    header = cells.find(WEIGHT, ask=False)
    if header is None or header not in spare or header in (cells.find(schema.SCORE), cells.find(schema.RANK)):
        cells.take(WEIGHT, None)
        return None
    values = pd.Series(cells.numbers(cells.part.frame[header], f"'{header}'"), dtype=float)
    is_steady = (values.groupby(contexts).nunique(dropna=False) == 1).all()
    has_long_list = len(np.unique(contexts)) < len(contexts)
    is_named = bool(cells.answer(WEIGHT)) or names.plain(header) != WEIGHT
    is_weight = is_steady and (has_long_list or is_named)
    if is_weight:
        return header, values.to_numpy()
    if is_named:
        raise cells.ask(WEIGHT, f"'{header}' differs within a list, so it cannot say how often that list is shown.")
    cells.take(WEIGHT, None)
    return None
