"""Reading a part's columns as ids or numbers, and naming the cell where that fails."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.core import blanks
from fairviz.core.arrays import Array
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.core.text import count, examples, plain
from fairviz.io.readers.choices import NONE, Ambiguous, Choices, Unmatched
from fairviz.io.readers.names import matching
from fairviz.io.readers.part import INDEX_COLUMN, Part

# By decimal mark: a number whose digits are grouped, in threes or as in India.
_GROUPED = {".": r"[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?", ",": r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"}


@dataclass
class Cells:
    part: Part
    role: str
    choices: Choices

    @property
    def headers(self) -> list[str]:
        return list(self.part.frame.columns)

    def answer(self, meaning: str) -> str | None:
        """What the user said of this column, for this role or for all."""
        return self.choices.columns.get(f"{self.role}.{meaning}") or self.choices.columns.get(meaning)

    def is_negated(self, meaning: str) -> bool:
        """`score=-distance` says that the lowest comes first."""
        answer = self.answer(meaning) or ""
        return answer.startswith("-") and answer not in self.headers and plain(answer) in map(plain, self.headers)

    def take(self, meaning: str, header: str | None) -> str | None:
        other = {USER_ID: ITEM_ID, ITEM_ID: USER_ID}.get(meaning, "")
        if header is not None and self.part.taken.get(other) == header:
            raise self.ask(meaning, f"'{header}' cannot hold both the users and the items.")
        self.part.taken[meaning] = header
        return header

    def find(self, *meanings: str, ask: bool = True) -> str | None:
        """The column that the user named for the first meaning, else the one whose header says so."""
        return self.take(meanings[0], self._search(meanings, ask))

    def _search(self, meanings: tuple[str, ...], ask: bool) -> str | None:
        named = self.choices.columns.get(f"{self.role}.{meanings[0]}")
        wanted = self.answer(meanings[0])
        chosen = [header for header in self.headers if wanted and plain(header) == plain(wanted)]
        if chosen:
            return chosen[0]
        if wanted == NONE:
            return None
        if named:
            problem = self.part.error(f"there is no column '{named}'. It has {examples(self.headers, 12)}.")
            raise Unmatched(problem, key=f"{self.role}.{meanings[0]}")
        for meaning in meanings:
            found = matching(self.headers, meaning)
            if len(found) > 1 and ask:
                raise self.ask(meanings[0], f"{examples(found)} could each be the {meanings[0]} column.")
            if found:
                return found[0]
        return None

    def require(self, *meanings: str, position: int) -> str:
        """Like `find`. Where there is no header, the column at `position`."""
        found = self.find(*meanings)
        if found:
            return found
        if not self.part.has_header and position < len(self.headers):
            self.take(meanings[0], self.headers[position])
            return self.headers[position]
        raise self.ask(meanings[0], f"it has no {meanings[0]} column, only {examples(self.headers, 8)}.")

    def ask(self, meaning: str, problem: str, answers: Mapping[str, str] | None = None) -> Ambiguous:
        """`answers` map each value to its meaning. Without them, any header will do."""
        key = f"{self.role}.{meaning}"
        spelled = [f"--column {shlex.quote(f'{key}={value}')} ({text})" for value, text in (answers or {}).items()]
        return Ambiguous(
            f"{self.part.source}: {problem}",
            flag=" or ".join(spelled) or f"--column {key}=HEADER",
            field="columns",
            key=key,
            options=answers or self.headers[:50],
        )

    def others(self, *used: str | None) -> list[str]:
        return [header for header in self.headers if header not in (*used, INDEX_COLUMN)]

    def note_unused(self, columns: list[str]) -> None:
        filters = {plain(header) for header in self.choices.where}
        unused = [column for column in columns if plain(column) not in filters]
        if unused:
            self.part.mention(f"{count(len(unused), 'column')} not used: {examples(unused, 12)}.")

    def ids(self, column: pd.Series, what: str) -> pd.Series:
        blank = column.isna()
        if column.dtype.kind == "f" and not blank.any():
            whole = (column == column.round()) & (column.abs() < 2 ** (24 if column.dtype == np.float32 else 53))
            if not whole.all():
                value = column[~whole.to_numpy()].iloc[0]
                raise self.part.error(f"{what} {value} is not an exact id. Store ids as text.", whole.idxmin())
            self.part.mention(f"{what} is stored as decimals; 12.0 is read as 12.")
            column = column.astype(np.int64)
        text = column.astype("str")
        bare = text.str.strip()
        blank |= bare.isin(["", "\\N"])
        if blank.any():
            more = f" (and in {count(int(blank.sum()) - 1, 'more row')})" if blank.sum() > 1 else ""
            raise self.part.error(f"{what} is blank{more}. Fill it in, or remove the row.", blank.idxmax())
        padded = int((bare != text).sum())
        if padded:
            self.part.mention(f"spaces around {what} are ignored in {count(padded, 'row')}.")
        return bare

    def coded_ids(self, column: pd.Series, what: str) -> pd.Categorical:
        """In the order of their text. Sorting and matching whole numbers takes a fraction of the time."""
        is_whole = column.dtype.kind in "iu" and not column.hasnans
        codes, distinct = pd.factorize(column if is_whole else self.ids(column, what))
        places, texts = pd.factorize(distinct.astype("str"), sort=True)
        return pd.Categorical.from_codes(places.astype(np.int32)[codes], pd.Index(texts, dtype="str"))

    def numbers(self, column: pd.Series, what: str) -> Array:
        """Floats, with NaN for blank cells. A decimal comma is understood where it cannot be anything else."""
        if column.dtype.kind in "fiub":
            return column.to_numpy(np.float32 if column.dtype == np.float32 else np.float64, na_value=np.nan)
        text = column.astype("str")
        if self.choices.decimal == ",":
            text = without_thousands_points(text)
        try:
            return np.asarray(pa.array(text).cast(pa.float64()))
        except pa.ArrowInvalid:
            text = text.fillna("").str.strip().str.replace("−", "-")
        if len(text) and text.str.endswith("%").all():
            return self.numbers(text.str.removesuffix("%"), what) / 100
        if text.str.contains(",", regex=False).any():
            text = self._without_commas(text, what)
        values = pd.to_numeric(text, errors="coerce")
        wrong = values.isna() & ~text.str.lower().isin(blanks.IN_LOWER_CASE)
        if wrong.any():
            cell = column[wrong.to_numpy()].iloc[0]
            raise self.part.error(f"{what} is '{str(cell)[:60]}', which is not a number. Mend it.", wrong.idxmax())
        # Parsed again by Arrow, which rounds exactly as it does for a clean file.
        return np.asarray(pa.array(text.where(values.notna(), "nan")).cast(pa.float64()))

    def _without_commas(self, text: pd.Series, what: str) -> pd.Series:
        decimal = self.choices.decimal
        with_comma = text[text.str.contains(",", regex=False)]
        grouped = with_comma.str.fullmatch(_GROUPED["."]).all()
        is_in_doubt = decimal is None and (grouped or text.str.contains(".", regex=False).any())
        if is_in_doubt:
            raise Ambiguous(
                f"{self.part.source}, {self.part.row_name(with_comma.index[0])}: the comma in {what} "
                f"'{with_comma.iloc[0]}' could mark decimals or thousands. Which sign marks decimals?",
                flag="--decimal , or --decimal .",
                field="decimal",
                options=[",", "."],
            )
        thousands = "," if decimal == "." else "."
        # A comma that is left beside a decimal point makes its cell no number, which is then named.
        text = text.mask(text.str.fullmatch(_GROUPED[decimal or ","]), text.str.replace(thousands, "", regex=False))
        if decimal == ".":
            return text
        note = f"{self.part.source}: commas in numbers are read as decimal marks."
        if note not in self.part.notes:
            self.part.notes.append(note)
        return text.str.replace(",", ".")


def without_thousands_points(text: pd.Series) -> pd.Series:
    """Where a comma marks decimals. One answer serves all files, so a column with any other point keeps them all."""
    is_grouped = text.str.strip().str.fullmatch(_GROUPED[","] + "%?")
    if (text.str.contains(".", regex=False) & ~is_grouped).any():
        return text
    return text.str.replace(".", "", regex=False)


def no_item_markers(catalogue: pd.Index, *, is_padded: bool) -> list[str]:
    """What stands for an empty slot. A word could be an id, so it does only where a catalogue lacks it."""
    words = blanks.WORDS_FOR_NOTHING if len(catalogue) else blanks.MARKERS
    markers = [word for word in words if word and word not in catalogue]
    if is_padded:
        # implicit fills a short list with -1.
        markers += ["-1", "-1.0"]
    return markers
