"""JSON and JSON Lines: records, columns, rows, or a mapping from each id to its list."""

import json
import re
from collections import ChainMap
from collections.abc import Iterable
from typing import Any

import pandas as pd

from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.io.readers import names
from fairviz.io.readers.part import NotATable, Part, from_frame, positions, require_filled, require_size

# Numbers stay text, so that an id keeps its spelling even when others in its column are missing. Arrow's and
# DuckDB's readers would make floats of such a column.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_FILLED = re.compile(r"\S")
_WRAPPERS = ("data", "records", "rows", "results", "recs")
_MAPPED = "values"
FEW_KEYS = 30


def read_json(name: str, text: str, *, is_lines: bool) -> Part:
    """One document, or a record on each line. `is_lines` says that even a single object is a record."""
    documents, rows = _documents(name, text)
    is_one_document = len(documents) == 1 and not (is_lines and isinstance(documents[0], dict))
    if is_one_document:
        return _table(name, documents[0])
    strays = [row for row, document in zip(rows, documents, strict=True) if not isinstance(document, dict)]
    if strays:
        raise InputError(f"{name}, row {strays[0]}: this is not a JSON object. Write one object a line.")
    documents = _unwrapped(documents)
    merged = {key: value for record in documents for key, value in record.items()}
    is_mapping_in_lines = (
        len(merged) == len(documents) > 1
        and set(map(type, merged.values())) in ({list}, {dict})
        and not _names_ids(merged)
    )
    if is_mapping_in_lines:
        return _table(name, merged)
    part = _records(name, documents)
    part.frame.index = pd.Index(rows)
    return part


def _documents(name: str, text: str) -> tuple[list[Any], list[int]]:
    """Each with the row on which it starts."""
    documents = []
    rows = []
    row = 1
    start = 0
    end = 0
    while found := _FILLED.search(text, end):
        row = row + text.count("\n", start, found.start())
        start = found.start()
        try:
            document, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, row {error.lineno}: this is not JSON ({error.msg}). Export it again.") from error
        documents.append(document)
        rows.append(row)
    return documents, rows


def _unwrapped(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A batch job keeps the id one level down, as in `{"input": {"userId": …}, "output": {…}}`."""
    first = records[0] if records else {}
    if _names_ids(first) or not any(isinstance(value, dict) and _names_ids(value) for value in first.values()):
        return records
    return [dict(ChainMap(*(part for part in record.values() if isinstance(part, dict)))) for record in records]


def _records(name: str, records: list[dict[str, Any]]) -> Part:
    n_keys = len({key for record in records for key in record})
    require_filled(name, len(records) * n_keys, sum(map(len, records)), "Give every record the same keys.")
    require_size(name, len(records), n_keys)
    return from_frame(name, pd.DataFrame(records))


def _names_ids(keys: Iterable[str]) -> bool:
    first = list(keys)[:50]
    return any(names.matching(first, meaning) for meaning in (USER_ID, ITEM_ID, names.ANY_ID))


def _table(name: str, document: Any) -> Part:
    part = _from_mapping(name, document) if isinstance(document, dict) else _from_list(name, document)
    if part is None:
        raise NotATable(f"{name} is not a table. Save a list of records, or a mapping from each id to its list.")
    return part


def _from_list(name: str, rows: Any) -> Part | None:
    kinds = set(map(type, rows)) if isinstance(rows, list) else set()
    if kinds == {dict}:
        return _records(name, rows)
    # Lists of whole numbers could be a table's rows or the users' lists, so only vectors are taken bare.
    are_vectors = kinds == {list} and len(set(map(len, rows))) == 1 and "." in str(rows[:100])
    if kinds != {str} and not are_vectors:
        return None
    frame = pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1))
    require_size(name, *frame.shape)
    return Part(frame.set_axis(positions(frame.shape[1]), axis=1), name, has_header=False)


def _from_mapping(name: str, document: dict[str, Any]) -> Part | None:
    values = list(document.values())
    kinds = set(map(type, values))
    filled = [key for key, value in document.items() if isinstance(value, list | dict)]
    if {"columns", "data"} <= set(document):
        return from_frame(name, pd.DataFrame(document["data"], columns=document["columns"]))
    is_one_record = kinds not in ({list}, {dict}) and _names_ids(document) and len(filled) == 1
    if is_one_record:
        return _records(name, [document])
    is_wrapped = len(filled) == 1 and (filled[0] in _WRAPPERS or names.exact_role(filled[0]))
    if is_wrapped:
        return _table(name, document[filled[0]])
    if kinds not in ({list}, {dict}):
        return None
    if _names_ids(document):
        rows = {key for column in values for key in column} if kinds == {dict} else values[0]
        require_filled(name, len(rows) * len(values), sum(map(len, values)), "Give every column the same rows.")
        return from_frame(name, pd.DataFrame(document).reset_index(drop=True))
    if kinds == {dict} and any(map(names.is_known_header, list(values[0])[:12])):
        return _records(name, [{names.ANY_ID: key} | record for key, record in document.items()])
    return from_frame(name, pd.DataFrame({names.ANY_ID: list(document), _MAPPED: values}))


def is_keyed_by_words(part: Part) -> bool:
    """Settings and training curves are mappings too, but from a few words and not from ids."""
    is_of_another_shape = (
        not part.source.endswith(".json") or names.ANY_ID not in part.frame or len(part.frame) > FEW_KEYS
    )
    if is_of_another_shape:
        return False
    return not part.frame[names.ANY_ID].astype("str").str.contains(r"\d").all()


def maps_ids_to_lists(part: Part) -> bool:
    """Of items, or of items with their scores. Decimals in a plain list are a vector."""
    if list(part.frame.columns) != [names.ANY_ID, _MAPPED]:
        return False
    return all(
        isinstance(cell, dict) or (isinstance(cell, list) and not re.search(r"'-?\d+\.\d", str(cell[:20])))
        for cell in part.frame[_MAPPED].head(100)
    )
