"""Whether the tables' ids meet. Ids that do not would look like fairness, since unmatched items have no reach."""

import re
from collections.abc import Mapping

import pandas as pd

from fairviz.core import schema
from fairviz.core.schema import ITEM_ID
from fairviz.core.table import Table, distinct_ids
from fairviz.core.text import examples
from fairviz.io.readers.choices import Settleable

_ROUNDED = r"\d[.,]\d+[eE]\+\d\d|\d[eE]\+[1-9]\d"
_AS_TEXT = "Export it again with the ids as text."


def _rounded(ids: pd.Series) -> pd.Series:
    signed = ids[ids.str.contains("+", regex=False)].unique()
    return pd.Series([each for each in signed if re.fullmatch(_ROUNDED, each)], dtype="str")


def _rounding(ids: pd.Series, rounded: pd.Series) -> str:
    return f"{ids.name} holds numbers that a spreadsheet rounded, so ids may have merged: {examples(rounded, 3)}."


def require_unrounded_users(table: Table, ids: pd.Series) -> None:
    rounded = _rounded(distinct_ids(ids))
    if rounded.size:
        raise table.error(f"{_rounding(ids, rounded)} {_AS_TEXT}", (ids == rounded.iloc[0]).idxmax())


def require_joins(tables: Mapping[str, Table]) -> None:
    """Listed items join the catalogue whatever their ids, so nothing later would notice that none match."""
    catalogues = [tables[role] for role in (schema.ITEM_EMBEDDINGS, schema.SIMILARITY_EMBEDDINGS) if role in tables]
    catalogues = catalogues or [tables[role] for role in (schema.ITEMS,) if role in tables]
    for role, table in tables.items():
        if ITEM_ID not in table.frame:
            continue
        used = distinct_ids(table.frame[ITEM_ID])
        rounded = _rounded(used)
        for catalogue in catalogues if role in (*schema.LIST_ROLES, schema.IMPRESSIONS) else []:
            known = pd.Index(catalogue.frame[ITEM_ID])
            theirs = f"those of {catalogue.source} ({examples(known, 3)})"
            strangers = rounded[known.get_indexer(rounded) < 0]
            if strangers.size:
                raise table.error(f"{_rounding(used, strangers)} They do not match {theirs}. {_AS_TEXT}")
            if (known.get_indexer(used) < 0).all():
                problem = table.error(
                    f"none of its item ids ({examples(used, 3)}) match {theirs}. Export every file with the same "
                    "ids, as text, or name the right column."
                )
                raise Settleable(problem, flag=f"--column {role}.{ITEM_ID}=HEADER")
        # Well-known public logs hold a few such ISBNs, the same in every table.
        if rounded.size:
            table.note(_rounding(used, rounded))
