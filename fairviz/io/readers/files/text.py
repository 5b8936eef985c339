"""Text files: delimited tables, word2vec text and ragged `user item item …` lines. Every cell stays text."""

import csv
import io
import re
from collections.abc import Iterable
from itertools import islice
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.io.readers.choices import ENCODINGS, Ambiguous, encoding_of
from fairviz.io.readers.files.header import ROWS_SEARCHED, find_start, finish, is_number, usual_width
from fairviz.io.readers.names import is_known_header
from fairviz.io.readers.part import NoRows, Part, positions, require_size

_HEAD_CHARACTERS = 2**21


def decode(name: str, data: bytes, answer: str, table: str) -> str:
    """`answer` is the value of --encoding. `table` differs from `name` for one of a table's parts."""
    import webencodings

    encoding = encoding_of(table, data, answer)
    try:
        return webencodings.decode(data, encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Ambiguous(
            f"{name}, row {line}: the text is not {encoding}. Save it as UTF-8, or name its encoding.",
            flag="--encoding NAME, or FILE=NAME (Excel on Windows writes windows-1252)",
            field="encoding",
            key=table,
            options=ENCODINGS,
        ) from error
    except LookupError as error:
        raise InputError(f"Unknown encoding '{encoding}'. Use a name such as windows-1252.") from error


def read_text(name: str, text: str, *, one_column: bool) -> Part:
    """`one_column` is for files that may be a bare list of titles or ids, in which commas are just text."""
    lines = _first_lines(text)
    is_csv = name.lower().endswith((".csv", ".csv.gz"))
    if not any(line.strip(" \t,;") for line in lines):
        raise NoRows(f"{name} is empty. Export it again.")
    if "\0" in text[:_HEAD_CHARACTERS]:
        raise InputError(f"{name} is not plain text: it holds NUL bytes. Save it as CSV UTF-8.")
    if "::" in lines[0] and all("::" in line for line in lines if line):
        return _delimited(name, text.replace("::", "\t"), "\t")
    separator = _separator(lines, "\t" if one_column and not is_csv else "\t;|,")
    if separator:
        return _delimited(name, text, separator)
    if one_column:
        return _delimited(name, text, "," if is_csv and '"' in text else "\t")
    return _spaced(name, text, lines)


def _first_lines(text: str) -> list[str]:
    head = io.StringIO(text[:_HEAD_CHARACTERS], newline=None)
    lines = [line.rstrip("\n") for line in islice(head, ROWS_SEARCHED)]
    is_cut = len(text) > _HEAD_CHARACTERS and 1 < len(lines) < ROWS_SEARCHED
    return lines[:-1] if is_cut else lines


def _separator(lines: list[str], separators: str) -> str | None:
    """The one that gives known headers, else the steadiest width. Commas come last: they may be decimal.

    DuckDB's and Python's sniffers take `10;1,5;0,2` for three cells between commas.
    """
    ranked: list[tuple[int, int, int, str]] = []
    for separator in separators:
        rows = list(csv.reader(lines, delimiter=separator))
        width, steadiness = usual_width(rows)
        named = max(sum(is_known_header(cell) for cell in row[:12]) for row in rows[:12])
        if width > 1 or named > 1:
            ranked.append((min(named, 2) * (width > 1), round(steadiness * 2), -len(ranked), separator))
    return max(ranked)[-1] if ranked else None


def _misquoted_row(text: str, separator: str) -> int | None:
    """The first row with a cell that opens a quote and does not close it at the cell's end."""
    if '"' not in text:
        return None
    edge = f"[^{re.escape(separator)}\\r\\n]"
    for cell in re.finditer(f'"(?<!{edge}")(?:(?:[^"]|"")*+"(?!{edge}))?', text):
        if len(cell[0]) == 1:
            return text.count("\n", 0, cell.start()) + 1
    return None


def _delimited(name: str, text: str, separator: str) -> Part:
    # Excel quotes the cells of tab-separated text; most programs do not, and then a quote is just text.
    misquoted = _misquoted_row(text, separator)
    if misquoted and separator != "\t":
        raise InputError(f"{name}, row {misquoted}: a quote is not closed at the end of its cell. Mend the row.")
    quoting: Literal[0, 3] = csv.QUOTE_NONE if misquoted else csv.QUOTE_MINIMAL
    rows = [next(csv.reader([line], delimiter=separator, quoting=quoting), []) for line in _first_lines(text)]
    start = find_start(rows)
    if not start.has_header and usual_width(rows[start.row :])[1] < 0.8:
        return _ragged(name, csv.reader(io.StringIO(text, newline=None), delimiter=separator))
    width = len(rows[start.row])
    skipped = start.row + start.has_header
    below = usual_width(rows[skipped:])[0]
    if not below and len(rows) < ROWS_SEARCHED:
        raise NoRows(f"{name} has a header but no rows. Export it again, or remove it.")
    if below > width and not any(cell for row in rows[skipped:] for cell in row[width:]):
        width = below
    require_size(name, text.count("\n"), width)
    return finish(name, _cells(name, text, separator, width, skipped, has_quotes=not misquoted), rows, start)


def _cells(name: str, text: str, separator: str, width: int, skipped: int, *, has_quotes: bool) -> pd.DataFrame:
    bad_rows: list[pa.csv.InvalidRow] = []

    def on_bad_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{separator}"):
            return "skip"
        bad_rows.append(row)
        return "error"

    try:
        frame = pa.csv.read_csv(
            pa.py_buffer((text if text.endswith(("\n", "\r")) else text + "\n").encode()),
            # Only a single thread can number the rows.
            pa.csv.ReadOptions(column_names=positions(width), skip_rows=skipped, use_threads=False, block_size=2**23),
            pa.csv.ParseOptions(
                delimiter=separator,
                quote_char=has_quotes and '"',
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=on_bad_row,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(positions(width), pa.large_string()), check_utf8=False),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        if not bad_rows:
            raise
        raise _odd_row(name, bad_rows[0].number, bad_rows[0].actual_columns, width) from error
    return frame.set_axis(frame.index + skipped + 1)


def _odd_row(name: str, number: int, n_cells: int, width: int) -> InputError:
    return InputError(
        f"{name}, row {number}: {n_cells} cells where the table has {width}. "
        "Mend the row, and quote any cell that holds the separator."
    )


def _spaced(name: str, text: str, lines: list[str]) -> Part:
    top = lines[0].split()
    announces_shape = len(top) == 2 and "".join(top).isdecimal() and len(lines) > 1
    is_word2vec = announces_shape and len(lines[1].split()) > int(top[1]) and re.search(r"\d\.\d|\de-", lines[1])
    if is_word2vec:
        return _word2vec(name, text, int(top[0]), int(top[1]))
    rows = [line.split() for line in text.splitlines()]
    first_rows = rows[:ROWS_SEARCHED]
    start = find_start(first_rows)
    widths = {len(row) for row in rows[start.row :] if row}
    has_fractions = any(is_number(cell) and not cell.isdigit() for row in first_rows for cell in row[1:])
    is_ragged = not start.has_header and not has_fractions and len(widths) > 1
    if is_ragged:
        return _ragged(name, rows)
    return _delimited(name, "\n".join("\t".join(row) for row in rows), "\t")


def _word2vec(name: str, text: str, n_vectors: int, n_dimensions: int) -> Part:
    require_size(name, n_vectors, n_dimensions)
    header = "\t".join(["id", *(f"e{dimension}" for dimension in range(n_dimensions))])
    lines = [header, *("\t".join(line.rstrip().rsplit(" ", n_dimensions)) for line in text.splitlines()[1:])]
    part = _delimited(name, "\n".join(lines), "\t")
    if len(part.frame) != n_vectors:
        raise part.error(
            f"its first line announces {n_vectors:,} vectors, but {len(part.frame):,} follow. Export it again."
        )
    return part


def _ragged(name: str, lines: Iterable[list[str]]) -> Part:
    rows = pd.Series({number: row for number, row in enumerate(lines, 1) if any(row)})
    users = rows.str[0]
    widths = rows.str.len()
    width = usual_width(rows.tolist())[0]
    odd = widths[widths != width]
    has_fractions = any("." in cell and is_number(cell) for row in rows.head(ROWS_SEARCHED) for cell in row[1:])
    # A user who comes again on a short line marks a log with a cell missing, whose ratings are no items.
    has_cell_missing = len(odd) and (has_fractions or (widths.max() <= 4 and not users.is_unique))
    if has_cell_missing:
        raise _odd_row(name, odd.index[0], odd.iloc[0], width)
    lists = rows.map(lambda row: [cell for cell in row[1:] if cell.strip()])
    part = Part(pd.DataFrame({USER_ID: users, f"{ITEM_ID}s": lists}), name)
    part.mention("read as lines of a user followed by that user's items.")
    return part
