"""Times, as microseconds since 1970 in UTC. One without a zone is taken to be in UTC."""

import re
from contextlib import suppress

import pandas as pd

from fairviz.core.errors import InputError

DAY = 86_400 * 10**6


def moment(text: str, what: str, *, is_end: bool = False) -> int:
    """An end is the first moment that is out, so a bare date counts in full.

    >>> moment("1970-01-02", "") // DAY, moment("1970-01-02", "", is_end=True) // DAY, moment("1970-01-01T01+01", "")
    (1, 2, 0)
    """
    with suppress(ValueError):
        if re.match(r"\d{4}-?\d\d-?\d\d($|[ T])", text := text.strip()):
            time = pd.to_datetime(text, format="ISO8601", utc=True).as_unit("us")
            return int(time.asm8.view("i8")) + DAY * (is_end and len(text) <= len("2026-03-17"))
    raise InputError(f"{what} is '{text[:40]}'. Write a day as 2026-03-17, or a time as 2026-03-17T09:30+01:00.")


def day_of(time: int) -> str:
    return str(pd.Timestamp(time, unit="us").date())
