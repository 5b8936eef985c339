"""Lists inside one cell: real ones, or as Python, numpy, JSON and databases print them."""

import ast
import re

import numpy as np
import pandas as pd

from fairviz.io.readers.part import Part

# np.int64(10), array([10, 12], dtype=int32), tensor([10, 12], device='cuda:0')
_SCALAR = re.compile(r"\b(?:np|numpy)\.\w+\(('[^']*'|[^()]*)\)")
_ARRAY = re.compile(r"(?:array|tensor)\((\[.*\])[^\[\]]*\)", re.DOTALL)
_ENTRY = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,;|]+)""")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
CONTAINERS = list | tuple | np.ndarray


def holds_lists(column: pd.Series) -> bool:
    first = next(iter(column.dropna().head(1)), None)
    if isinstance(first, str):
        return (
            first != "[PAD]"
            and re.fullmatch(r"\s*(\[.*\]|\{.*[,:].*\}|(array|tensor)?\(.*,.*\))\s*", first, re.DOTALL) is not None
        )
    return isinstance(first, CONTAINERS | dict)


def as_lists(part: Part, header: str) -> list[list[object]]:
    """A mapping gives its (key, value) pairs."""
    lists: list[list[object]] = []
    for row, cell in part.frame[header].items():
        try:
            entries = _parse(cell) if isinstance(cell, str) else cell
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            problem = f"'{str(cell)[:60]}' in '{header}' is not a whole, plain list. Write it as [10, 12]."
            raise part.error(problem, row) from error
        if isinstance(entries, dict):
            lists.append(list(entries.items()))
        else:
            lists.append(list(entries) if isinstance(entries, CONTAINERS) else [] if pd.isna(entries) else [entries])
    return lists


def _parse(cell: str) -> object:
    text = cell.strip()
    if "(" in text:
        text = _SCALAR.sub(r"\1", text)
        array = _ARRAY.fullmatch(text)
        text = array[1] if array else text
    inner = text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text
    bare = _QUOTED.sub("", inner)
    if "..." in bare:
        raise ValueError("the list was cut short when it was printed")
    is_nested = re.search(r"[\[\](){}]", bare) or (text.startswith("{") and ":" in bare)
    if is_nested:
        return ast.literal_eval(text)
    return ["".join(groups) for groups in _ENTRY.findall(inner)]
