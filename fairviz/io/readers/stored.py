"""The tables of a saved analysis. They were settled when it was made, so nothing is guessed or asked again."""

from collections.abc import Sequence

import numpy as np

from fairviz.core import schema
from fairviz.core.schema import BIAS, RANK, SCORE
from fairviz.core.table import Table
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.parquet import read_parquet
from fairviz.io.readers.part import Part
from fairviz.io.readers.rules import read_rules
from fairviz.io.readers.sources import Source, reading
from fairviz.io.readers.vectors import Vectors, as_table

_MEMBERS = {f"tables/{role}.parquet": role for role in schema.ROLES}


def are_stored(sources: Sequence[Source]) -> bool:
    """No user's files have such names alone: a folder that all of them share is dropped from their names."""
    return bool(sources) and all(source.name in _MEMBERS for source in sources)


def read_stored(sources: Sequence[Source]) -> dict[str, Table]:
    tables = {}
    for source in sources:
        with reading(source.name):
            tables[_MEMBERS[source.name]] = _checked(_MEMBERS[source.name], read_parquet(source.name, source.content()))
    return {role: tables[role] for role in schema.ROLES if role in tables}


def _checked(role: str, part: Part) -> Table:
    keys = list(schema.ID_COLUMNS[role])
    frame = part.frame.astype("str" if role in (schema.ITEMS, schema.USERS) else dict.fromkeys(keys, "str"))
    numbers = [RANK, SCORE][: 1 + (role == schema.CANDIDATES)] if role in schema.LIST_ROLES else []
    if frame.empty or frame[keys].isna().any(axis=None) or not np.isfinite(frame[numbers].to_numpy(float)).all():
        raise part.error("it is damaged. Save the analysis again.")
    if role == schema.RULES:
        return read_rules(Cells(part, role, Choices()))
    if role in schema.VECTOR_ROLES:
        values = frame.drop(columns=[*keys, BIAS], errors="ignore").to_numpy()
        bias = frame[BIAS].to_numpy(float) if BIAS in frame else None
        return as_table(Vectors(part, keys[0], frame[keys[0]], values.astype(np.result_type(values, np.float32)), bias))
    return Table(frame if role == schema.KNOWLEDGE_GRAPH else frame.drop_duplicates(keys), part.source)
