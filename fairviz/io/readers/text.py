"""Text files: delimited tables, word2vec text and ragged `user item item …` lines. Every cell stays text."""

import csv
import io
import re
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.io.readers.choices import ENCODINGS, Ambiguous, encoding_of
from fairviz.io.readers.header import ROWS_SEARCHED, find_start, finish, is_number, usual_width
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
    head = io.StringIO(text[:_HEAD_CHARACTERS], newline=None)
    lines = [line.rstrip("\n") for line in islice(head, ROWS_SEARCHED)]
    if len(text) > _HEAD_CHARACTERS and len(lines) in range(2, ROWS_SEARCHED):
        lines.pop()
    if not any(line.strip(" \t,;") for line in lines):
        raise NoRows(f"{name} is empty. Export it again.")
    if "\0" in text[:_HEAD_CHARACTERS]:
        raise InputError(f"{name} is not plain text: it holds NUL bytes. Save it as CSV UTF-8.")
    if "::" in lines[0] and all("::" in line for line in lines if line):
        text, lines = text.replace("::", "\t"), [line.replace("::", "\t") for line in lines]
    separator = _separator(lines, "\t" if one_column and not name.lower().endswith((".csv", ".csv.gz")) else "\t;|,")
    if separator is not None:
        return _delimited(name, text, lines, separator)
    if one_column:
        return _delimited(name, text, lines, "," if ".csv" in name.lower() and '"' in text else "\t")
    return _spaced(name, text, lines)


def _separator(lines: list[str], separators: str) -> str | None:
    """The one that gives known headers, else the steadiest width. Commas come last: they may be decimal."""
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


def _delimited(name: str, text: str, lines: list[str], separator: str) -> Part:
    # Excel quotes the cells of tab-separated text; most programs do not, and then a quote is just text.
    misquoted = _misquoted_row(text, separator)
    if misquoted and separator != "\t":
        raise InputError(f"{name}, row {misquoted}: a quote is not closed at the end of its cell. Mend the row.")
    quoting: Literal[0, 3] = csv.QUOTE_NONE if misquoted else csv.QUOTE_MINIMAL
    rows = [next(csv.reader([line], delimiter=separator, quoting=quoting), []) for line in lines]
    start = find_start(rows)
    if not start.has_header and usual_width(rows[start.row :])[1] < 0.8:
        return _ragged(name, list(csv.reader(io.StringIO(text, newline=None), delimiter=separator)))
    width, skipped = len(rows[start.row]), start.row + start.has_header
    below = usual_width(rows[skipped:])[0]
    if below > width and not any(cell for row in rows[skipped:] for cell in row[width:]):
        width = below
    require_size(name, text.count("\n"), width)
    data = pa.py_buffer((text if text.endswith(("\n", "\r")) else text + "\n").encode())
    bad_rows: list[pa.csv.InvalidRow] = []

    def on_bad_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{separator}"):
            return "skip"
        bad_rows.append(row)
        return "error"

    def parse(*, threads: bool) -> pa.Table:
        return pa.csv.read_csv(
            data,
            pa.csv.ReadOptions(column_names=positions(width), skip_rows=skipped, use_threads=threads, block_size=2**23),
            pa.csv.ParseOptions(
                delimiter=separator,
                quote_char=False if misquoted else '"',
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=on_bad_row,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(positions(width), pa.large_string()), check_utf8=False),
        )

    if not any(line.strip() for line in lines[skipped:]) and len(lines) < ROWS_SEARCHED:
        raise NoRows(f"{name} has a header but no rows. Export it again, or remove it.")
    # Only a single thread can number the rows, so the file is read again to name a bad one.
    for threads in (True, False):
        try:
            frame = parse(threads=threads).to_pandas()
        except pa.ArrowInvalid:
            if not bad_rows:
                raise
        else:
            return finish(name, frame.set_axis(frame.index + skipped + 1), rows, start)
    bad = bad_rows[-1]
    raise InputError(
        f"{name}, row {bad.number}: {bad.actual_columns} cells where the table has {width}. "
        f"Mend the row, and quote any cell that holds a {separator!r}."
    )


def _spaced(name: str, text: str, lines: list[str]) -> Part:
    top = lines[0].split()
    announces_shape = len(top) == 2 and "".join(top).isdecimal() and len(lines) > 1
    if announces_shape and len(lines[1].split()) > int(top[1]) and re.search(r"\d\.\d|\de-", lines[1]):
        return _word2vec(name, text, int(top[0]), int(top[1]))
    rows = [line.split() for line in text.splitlines()]
    first_rows = rows[:ROWS_SEARCHED]
    start = find_start(first_rows)
    widths = {len(row) for row in rows[start.row :] if row}
    has_fractions = any(is_number(cell) and not cell.isdigit() for row in first_rows for cell in row[1:])
    if not start.has_header and not has_fractions and len(widths) > 1:
        return _ragged(name, rows)
    tabbed = "\n".join("\t".join(row) for row in rows)
    return _delimited(name, tabbed, ["\t".join(row) for row in first_rows], "\t")


def _word2vec(name: str, text: str, n_vectors: int, n_dimensions: int) -> Part:
    require_size(name, n_vectors, n_dimensions)
    header = "\t".join(["id", *(f"e{dimension}" for dimension in range(n_dimensions))])
    lines = [header, *("\t".join(line.rstrip().rsplit(" ", n_dimensions)) for line in text.splitlines()[1:])]
    part = _delimited(name, "\n".join(lines), lines[:ROWS_SEARCHED], "\t")
    if len(part.frame) != n_vectors:
        raise part.error(
            f"its first line announces {n_vectors:,} vectors, but {len(part.frame):,} follow. Export it again."
        )
    return part


def _odd_row(name: str, numbered: list[tuple[int, list[str]]]) -> InputError:
    width = usual_width([row for _, row in numbered])[0]
    number, row = next((number, row) for number, row in numbered if len(row) != width)
    return InputError(f"{name}, row {number}: {len(row)} cells where the table has {width}. Mend the row.")


def _ragged(name: str, rows: list[list[str]]) -> Part:
    numbered = [(number, row) for number, row in enumerate(rows, 1) if any(row)]
    if any("." in cell and is_number(cell) for _, row in numbered[:ROWS_SEARCHED] for cell in row[1:]):
        raise _odd_row(name, numbered)
    widths = [len(row) for _, row in numbered]
    # A user who comes again on a short line marks a log with a cell missing, whose ratings are no items.
    if len(set(widths)) > 1 and max(widths) <= 4 and len({row[0] for _, row in numbered}) < len(numbered):
        raise _odd_row(name, numbered)
    lists = [[cell for cell in row[1:] if cell.strip()] for _, row in numbered]
    frame = pd.DataFrame({USER_ID: [row[0] for _, row in numbered], f"{ITEM_ID}s": lists})
    part = Part(frame.set_axis(np.array([number for number, _ in numbered])), name)
    part.note("read as lines of a user followed by that user's items.")
    return part
