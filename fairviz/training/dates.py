"""Dates as spreadsheets write them, beside the times that `core.times` reads. Day and month are never guessed."""

import pandas as pd

from fairviz.core.errors import InputError
from fairviz.core.times import moments

DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
_NUMBERED = r"^(\d\d?)[/.-] ?(\d\d?)[/.-] ?(?:\d\d){1,2}\b"
_SPELLED = r"[A-Za-z]{3}.*\b\d{4}\b|^\d\d?[- ][A-Za-z]{3}[- ]\d\d\b"


def _leading_numbers(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    numbers = text.str.strip().str.extract(_NUMBERED).dropna().astype(int)
    return numbers[0], numbers[1]


def doubtful_date(column: pd.Series) -> str | None:
    """A date that reads either way, if no other date in the column shows the order."""
    text = pd.Series(column.unique()).astype("str")
    first, second = _leading_numbers(text)
    is_order_clear = (first > 12).any() or (second > 12).any() or (first == second).all()
    if is_order_clear:
        return None
    return str(text[(first != second).idxmax()])


def read_dates(column: pd.Series, order: str | None) -> pd.Series:
    """NaT for what is not a date, or is one only in the other order."""
    if order is None and (example := doubtful_date(column)):
        raise InputError(
            f"The interactions: the date '{example}' could begin with the day or the month, and no other date "
            f"shows which. Settle it with --date-order {DAY_FIRST} or --date-order {MONTH_FIRST}."
        )
    codes, distinct = pd.factorize(column.astype("str").fillna("").str.strip())
    text = pd.Series(distinct)
    first, second = _leading_numbers(text)
    is_day_first = order == DAY_FIRST if order else bool((first > 12).any())
    months = (second if is_day_first else first).reindex(text.index)
    dates = pd.to_datetime(moments(text), unit="us", utc=True).dt.as_unit("us")
    rest = dates.isna() & ((months <= 12) | (months.isna() & text.str.contains(_SPELLED)))
    if rest.any():
        dates[rest] = pd.to_datetime(text[rest], format="mixed", dayfirst=is_day_first, utc=True, errors="coerce")
    return dates.iloc[codes].set_axis(column.index)
