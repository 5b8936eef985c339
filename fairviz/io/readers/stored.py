"""The tables of a saved analysis. They were settled when it was made, so nothing is guessed or asked again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.group_cells import PIPE, Separator, separator_of, settled
from fairviz.core.schema import BIAS, RANK, SCORE
from fairviz.core.table import Table
from fairviz.io.assemble import GROUPS_BY_COLUMN, assemble
from fairviz.io.readers.catalogue.details import with_answers
from fairviz.io.readers.catalogue.rules import read_rules
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.files.parquet import read_parquet
from fairviz.io.readers.files.sources import Source, reading
from fairviz.io.readers.logs.impressions import read_log
from fairviz.io.readers.part import Part
from fairviz.io.readers.vectors.embeddings import Vectors, as_table

_MEMBERS = {f"tables/{role}.parquet": role for role in schema.ROLES}


def are_stored(sources: Sequence[Source]) -> bool:
    """No user's files have such names alone: a folder that all of them share is dropped from their names."""
    return bool(sources) and all(source.name in _MEMBERS for source in sources)


def open_stored(name: str, sources: Sequence[Source], choices: Choices) -> Dataset:
    """Of `choices`, only the answers on groups apply, since that question may come up after the saving."""
    files = {_MEMBERS[source.name]: source for source in sources}
    tables = {}
    old = []
    for role in (role for role in schema.ROLES if role in files):
        with reading(files[role].name):
            part = read_parquet(files[role].name, files[role].content())
            tables[role] = _checked(role, part)
        if role in (schema.ITEMS, schema.USERS):
            tables[role].frame = with_answers(tables[role].frame.fillna(""), role, choices)
            old += [] if GROUPS_BY_COLUMN.items() <= part.frame.attrs.items() else [role]
    dataset = assemble(name, tables)
    details = {schema.ITEMS: dataset.items.drop(columns=schema.TITLE), schema.USERS: dataset.users}
    changed = [(role, header) for role in old for header, cells in details[role].items() if _reads_anew(cells)]
    for role, header in changed:
        tables[role].frame[header] = settled(tables[role].frame[header], PIPE)
    return assemble(name, tables) if changed else dataset


def _reads_anew(cells: pd.Series) -> bool:
    """Whether today's reading differs from that of the first release, which split at every | and nowhere else."""
    return separator_of(cells) != Separator(PIPE if cells.str.contains(PIPE, regex=False).any() else None)


def _checked(role: str, part: Part) -> Table:
    if role == schema.IMPRESSIONS:
        return read_log(Cells(part, role, Choices()), pd.Index([]), is_settled=True)
    keys = list(schema.ID_COLUMNS[role])
    frame = part.frame.astype("str" if role in (schema.ITEMS, schema.USERS) else dict.fromkeys(keys, "str"))
    numbers = [RANK, SCORE][: 1 + (role == schema.CANDIDATES)] if role in schema.LIST_ROLES else []
    is_damaged = (
        frame.empty or frame[keys].isna().any(axis=None) or not np.isfinite(frame[numbers].to_numpy(float)).all()
    )
    if is_damaged:
        raise part.error("it is damaged. Save the analysis again.")
    if role == schema.RULES:
        return read_rules(Cells(part, role, Choices()))
    if role in schema.VECTOR_ROLES:
        values = frame.drop(columns=[*keys, BIAS], errors="ignore").to_numpy()
        bias = frame[BIAS].to_numpy(float) if BIAS in frame else None
        return as_table(Vectors(part, keys[0], frame[keys[0]], values.astype(np.result_type(values, np.float32)), bias))
    return Table(frame if role == schema.KNOWLEDGE_GRAPH else frame.drop_duplicates(keys), part.source)
