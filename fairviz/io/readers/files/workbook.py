"""Excel workbooks. Only filled rows and columns are kept, so a far-off cell costs nothing."""

import io
from typing import Any

import pandas as pd

from fairviz.core import limits
from fairviz.core.errors import InputError
from fairviz.io.readers import names
from fairviz.io.readers.files.header import ROWS_SEARCHED, find_start, finish
from fairviz.io.readers.files.sources import checked_zip
from fairviz.io.readers.part import Part, require_filled, require_text_size


def read_workbook(name: str, data: bytes) -> list[Part]:
    import openpyxl

    checked_zip(name, data)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sheets = {sheet.title: rows for sheet in book.worksheets if (rows := _filled_rows(name, sheet, len(data)))}
    if not sheets:
        raise InputError(f"{name} is empty. Export it again.")
    return [_table(name if len(sheets) == 1 else f"{name}#{title}", rows) for title, rows in sheets.items()]


def _filled_rows(name: str, sheet: Any, file_size: int) -> dict[int, list[str]]:
    from openpyxl.utils import get_column_letter

    # Otherwise every row is padded to the size that the sheet claims to have.
    sheet.reset_dimensions()
    rows = {}
    n_cells = 0
    n_filled = 0
    size = 0
    width = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        n_cells += len(values)
        row = [_text(value) for value in values]
        while row and not row[-1]:
            row.pop()
        if row:
            rows[number] = row
            width = max(width, len(row))
            n_filled = n_filled + len(row) - row.count("")
            size = size + sum(map(len, row))
        if len(row) > limits.DIMENSIONS + 2:
            place = f"{name}, sheet {sheet.title}, cell {get_column_letter(len(row))}{number}"
            raise InputError(f"{place} lies past the limit of {limits.DIMENSIONS:,} dimensions. Clear it.")
        if values:
            require_filled(name, max(n_cells, len(rows) * width), n_filled, "Clear the cells outside the table.")
    require_text_size(name, size, n_filled, file_size)
    return {number: row + [""] * (width - len(row)) for number, row in rows.items()}


def _text(value: object) -> str:
    # Excel has no integers, and keeps 15 digits. A longer number shows as rounded, so that no id is taken from it.
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{value:.14E}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _table(name: str, rows: dict[int, list[str]]) -> Part:
    cells = pd.DataFrame(list(rows.values()), index=list(rows), dtype="str")
    if "#" in name and names.is_prose(name):
        return Part(cells, name)
    first_rows = cells.head(ROWS_SEARCHED).to_numpy().tolist()
    start = find_start(first_rows)
    return finish(name, cells.iloc[start.row + start.has_header :], first_rows, start)
