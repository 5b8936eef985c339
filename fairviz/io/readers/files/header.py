"""Finding where a table starts among its first rows, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from fairviz.core.schema import ITEM_ID, RANK, SCORE, USER_ID, VECTOR_ROLES
from fairviz.core.text import count
from fairviz.io.readers.names import RELEVANCE, is_known_header, likely_role
from fairviz.io.readers.part import Part, headers_of, positions

ROWS_SEARCHED = 40
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Start:
    """`row` is the header's index, or that of the first data where there is no header."""

    row: int
    has_header: bool


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in reversed(rows) if any(cell.strip() for cell in row))
    return (widths.most_common(1)[0][0], max(widths.values()) / widths.total()) if widths else (0, 0.0)


def _trec_header(rows: list[list[str]]) -> list[str]:
    """TREC's runs and judgements have no header, and are known by a second column that never changes."""
    shapes = {(len(row), row[1].strip() if len(row) > 1 else "") for row in rows if any(row)}
    is_run = shapes == {(6, "Q0")} or (shapes == {(6, "0")} and not is_number(rows[0][-1] if rows[0] else "0"))
    if is_run:
        return [USER_ID, "iteration", ITEM_ID, RANK, SCORE, "run"]
    is_judged = all(re.fullmatch(r"-?\d", row[-1].strip()) for row in rows if any(row))
    return [USER_ID, "iteration", ITEM_ID, RELEVANCE] if is_judged and shapes in ({(4, "0")}, {(4, "Q0")}) else []


def find_start(rows: list[list[str]]) -> Start:
    if _trec_header(rows):
        return Start(0, has_header=False)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    used = [place for place, size in enumerate(filled) if size]
    typical = sorted(filled[place] for place in used)[len(used) // 2]
    wide = [place for place in used if filled[place] >= max(typical - 1, min(typical, 2))]
    for place in wide[:8]:
        named = sum(is_known_header(cell) for cell in rows[place][:12])
        is_header = named >= 2 or (named and (place == wide[0] or not any(map(is_number, rows[place]))))
        if is_header:
            return Start(place, has_header=True)
    first = next((place for place in wide if filled[place] >= typical or not rows[place][0].strip()), wide[0])
    if _looks_like_header(rows[first], [rows[place] for place in wide if place > first]):
        return Start(first, has_header=True)
    # With no header to mark the start, a narrow row that holds a number may well be data.
    return Start(next(p for p in used if p == first or any(map(is_number, rows[p]))), has_header=False)


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    if len(row) < 2 or not below:
        return False
    # pandas numbers the columns of an array 0, 1, 2, …
    counted = [str(place) for place in range(len(row))]
    has_fractions = any(re.search(r"\d[.,]\d", cell) for other in below for cell in other)
    are_numbered = (row == counted and has_fractions) or (row[1:] == counted[:-1] and not row[0].strip())
    if are_numbered:
        return True
    # A matrix with ids along both edges leaves its corner blank.
    has_blank_corner = not row[0].strip() and has_fractions and all(cell.strip().isdigit() for cell in row[1:])
    if has_blank_corner:
        return True
    if any(is_number(cell) for cell in row):
        return False
    columns = zip(row, *below, strict=False)
    return any(
        all(is_number(cell) for cell in cells)
        or (not re.search(r"\d", top) and all(re.search(r"\d", c) for c in cells))
        for top, *cells in columns
    )


def finish(name: str, frame: pd.DataFrame, first_rows: list[list[str]], start: Start) -> Part:
    """A part from the text cells below the header. Empty rows and columns carry nothing and are dropped."""
    header = first_rows[start.row] if start.has_header else []
    header = header + [""] * (frame.shape[1] - len(header))
    blank = frame.iloc[:, 0].str.strip() == ""
    if blank.any():
        suspects = frame[blank].apply(lambda column: column.str.strip() == "").all(axis=1)
        frame = frame.drop(index=suspects.index[suspects])
    used = [
        place
        for place in range(frame.shape[1])
        if header[place].strip() or (len(frame) and (frame.iloc[0, place] or (frame.iloc[:, place] != "").any()))
    ]
    columns = headers_of(name, [header[place] for place in used]) if start.has_header else positions(len(used))
    part = Part(frame.iloc[:, used].set_axis(columns, axis=1), name, has_header=start.has_header)
    trec = _trec_header(first_rows)
    if len(trec) == len(used) and likely_role(name) not in VECTOR_ROLES:
        part.frame.columns = trec
        part.has_header = True
        part.mention(f"read in TREC's format: {', '.join(trec)}.")
    above = sum(any(cell.strip() for cell in row) for row in first_rows[: start.row])
    if above:
        part.mention(f"{count(above, 'row')} above the table taken as a title.")
    if start.has_header and (repeats := _repeated_headers(part.frame, [header[place] for place in used])).any():
        part.frame = part.frame[~repeats]
        part.mention(f"the header is repeated in {count(int(repeats.sum()), 'row')}, which are left out.")
    return part


def _repeated_headers(frame: pd.DataFrame, header: list[str]) -> pd.Series:
    same = pd.Series(len(header) > 1, index=frame.index)
    for place, cell in enumerate(header[:3]):
        same &= frame.iloc[:, place] == cell
    return same
