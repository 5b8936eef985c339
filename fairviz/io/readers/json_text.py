"""JSON and JSON Lines: records, columns, rows, or a mapping from each id to its list."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.io.readers import names
from fairviz.io.readers.part import NotATable, Part, from_frame, positions, require_filled, require_size

# Numbers stay text, so that an id keeps its spelling even when others in its column are missing.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_WRAPPERS = ("data", "records", "rows", "results", "recs")
FEW_KEYS = 30


def read_json(name: str, text: str) -> Part:
    try:
        document, end = _DECODER.raw_decode(text := text.strip())
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, row {error.lineno}: this is not JSON ({error.msg}). Export it again.") from error
    return read_json_lines(name, text) if end < len(text) else _table(name, document)


def read_json_lines(name: str, text: str) -> Part:
    records = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                records[number] = dict(_DECODER.decode(line).items())
        except (json.JSONDecodeError, AttributeError) as error:
            raise InputError(f"{name}, row {number}: this is not a JSON object. Write one object a line.") from error
    merged = {key: value for record in records.values() for key, value in record.items()}
    if len(merged) == len(records) > 1 and set(map(type, merged.values())) == {list} and not _names_ids(merged):
        return _table(name, merged)
    part = _records(name, list(records.values()))
    part.frame.index = pd.Index(list(records))
    return part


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
    kinds, filled = set(map(type, values)), [key for key, value in document.items() if isinstance(value, list | dict)]
    if {"columns", "data"} <= set(document):
        return from_frame(name, pd.DataFrame(document["data"], columns=document["columns"]))
    if kinds not in ({list}, {dict}) and _names_ids(document) and len(filled) == 1:
        return _records(name, [document])
    if len(filled) == 1 and (filled[0] in _WRAPPERS or names.exact_role(filled[0])):
        return _table(name, document[filled[0]])
    if kinds not in ({list}, {dict}):
        return None
    if _names_ids(document):
        rows = {key for column in values for key in column} if kinds == {dict} else values[0]
        require_filled(name, len(rows) * len(values), sum(map(len, values)), "Give every column the same rows.")
        return from_frame(name, pd.DataFrame(document).reset_index(drop=True))
    if kinds == {dict} and any(map(names.is_known_header, list(values[0])[:12])):
        return _records(name, [{names.ANY_ID: key} | record for key, record in document.items()])
    return from_frame(name, pd.DataFrame({names.ANY_ID: list(document), "values": values}))


def is_keyed_by_words(part: Part) -> bool:
    """Settings and training curves are mappings too, but from a few words and not from ids."""
    if not part.source.endswith(".json") or names.ANY_ID not in part.frame or len(part.frame) > FEW_KEYS:
        return False
    return not part.frame[names.ANY_ID].astype("str").str.contains(r"\d").all()
