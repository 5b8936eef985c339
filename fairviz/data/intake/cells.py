"""Reading a part's columns as ids, numbers or lists, and naming the cell where that fails."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.base.arrays import Array
from fairviz.data.intake.choices import Ambiguous, Choices
from fairviz.data.intake.names import matching, plain
from fairviz.data.intake.part import INDEX_COLUMN, Part
from fairviz.data.table import count, examples


@dataclass
class Cells:
    part: Part
    role: str
    choices: Choices

    @property
    def headers(self) -> list[str]:
        return list(self.part.frame.columns)

    def find(self, *meanings: str, ask: bool = True) -> str | None:
        """The column that the user named for the first meaning, else the one whose header says so."""
        named = self.choices.columns.get(f"{self.role}.{meanings[0]}")
        wanted = named or self.choices.columns.get(meanings[0])
        if chosen := [header for header in self.headers if wanted and plain(header) == plain(wanted)]:
            return chosen[0]
        if named:
            raise self.part.error(f"there is no column '{named}'. It has {examples(self.headers, 12)}.")
        for meaning in meanings:
            found = matching(self.headers, meaning)
            if len(found) > 1 and ask:
                raise self.ask(meanings[0], f"{examples(found)} could each be the {meanings[0]} column.")
            if found:
                return found[0]
        return None

    def require(self, *meanings: str, position: int) -> str:
        """Like `find`. Where there is no header, the column at `position`."""
        if found := self.find(*meanings):
            return found
        if not self.part.has_header and position < len(self.headers):
            return self.headers[position]
        raise self.ask(meanings[0], f"it has no {meanings[0]} column, only {examples(self.headers, 8)}.")

    def ask(self, meaning: str, problem: str) -> Ambiguous:
        key = f"{self.role}.{meaning}"
        return Ambiguous(
            f"{self.part.source}: {problem}",
            flag=f"--column {key}=HEADER",
            field="columns",
            key=key,
            options=self.headers[:50],
            preview=self.part.frame,
        )

    def others(self, *used: str | None) -> list[str]:
        return [header for header in self.headers if header not in (*used, INDEX_COLUMN)]

    def ids(self, column: pd.Series, what: str) -> pd.Series:
        blank = column.isna()
        if column.dtype.kind == "f" and not blank.any():
            whole = (column == column.round()) & (column.abs() < 2 ** (24 if column.dtype == np.float32 else 53))
            if not whole.all():
                value = column[~whole.to_numpy()].iloc[0]
                raise self.part.error(f"{what} {value} is not an exact id. Store ids as text.", whole.idxmin())
            self.part.note(f"{what} is stored as decimals; 12.0 is read as 12.")
            column = column.astype(np.int64)
        text = column.astype("str")
        bare = text.str.strip()
        blank |= bare == ""
        if blank.any():
            more = f" (and in {count(int(blank.sum()) - 1, 'more row')})" if blank.sum() > 1 else ""
            raise self.part.error(f"{what} is blank{more}. Fill it in, or remove the row.", blank.idxmax())
        if padded := int((bare != text).sum()):
            self.part.note(f"spaces around {what} are ignored in {count(padded, 'row')}.")
        return bare

    def numbers(self, column: pd.Series, what: str) -> Array:
        """Floats, with NaN for blank cells. A decimal comma is understood where it cannot be anything else."""
        if column.dtype.kind in "fiub":
            return column.to_numpy(np.float32 if column.dtype == np.float32 else np.float64, na_value=np.nan)
        text = column.astype("str")
        try:
            return np.asarray(pa.array(text).cast(pa.float64()))
        except pa.ArrowInvalid:
            text = text.fillna("").str.strip().str.replace("−", "-")
        if text.str.contains(",", regex=False).any():
            text = self._without_commas(text, what)
        values = pd.to_numeric(text, errors="coerce")
        wrong = values.isna() & ~text.str.lower().isin(["", "nan", "na", "null"])
        if wrong.any():
            cell = column[wrong.to_numpy()].iloc[0]
            raise self.part.error(f"{what} is '{str(cell)[:60]}', which is not a number. Mend it.", wrong.idxmax())
        # Parsed again by Arrow, which rounds exactly as it does for a clean file.
        return np.asarray(pa.array(text.where(values.notna(), "nan")).cast(pa.float64()))

    def _without_commas(self, text: pd.Series, what: str) -> pd.Series:
        decimal, with_comma = self.choices.decimal, text[text.str.contains(",", regex=False)]
        grouped = with_comma.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all()
        if decimal is None and (grouped or text.str.contains(".", regex=False).any()):
            raise Ambiguous(
                f"{self.part.source}, row {with_comma.index[0]}: the comma in {what} '{with_comma.iloc[0]}' "
                "could mark decimals or thousands. Which sign marks decimals?",
                flag="--decimal , or --decimal .",
                field="decimal",
                options=[",", "."],
                preview=self.part.frame,
            )
        if decimal == ".":
            return text.str.replace(",", "") if grouped else text.str.replace(",", ".")
        if (note := f"{self.part.source}: commas in numbers are read as decimal marks.") not in self.part.notes:
            self.part.notes.append(note)
        return text.str.replace(r"\.(\d{3})\b", r"\1", regex=True).str.replace(",", ".")


def holds_lists(column: pd.Series) -> bool:
    first = next(iter(column.dropna().head(1)), None)
    return isinstance(first, list | tuple | np.ndarray) or (isinstance(first, str) and first.startswith("["))


def as_lists(column: pd.Series) -> list[list[object]]:
    """Cells that are lists already, or text such as "[1, 2]", "['a' 'b']" or "a|b"."""

    def split(cell: object) -> list[object]:
        if isinstance(cell, str):
            found = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s,;|\[\]]+)""", cell)
            return ["".join(groups) for groups in found]
        return list(cell) if isinstance(cell, list | tuple | np.ndarray) else []

    return [split(cell) for cell in column]
