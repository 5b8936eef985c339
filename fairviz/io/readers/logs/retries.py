"""Rows that a log holds twice, because their request was sent again."""

from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, ITEM_ID, POSITION, REQUEST_ID, TIMESTAMP, USER_ID
from fairviz.core.text import count
from fairviz.io.readers.part import Part

# A row that comes again later than this is no retry: its request id was used twice.
RETRY_MICROSECONDS = 3600 * 10**6


def without_retries(part: Part, rows: Query, has: frozenset[str]) -> Query:
    """Only a request id shows that two equal rows are one impression."""
    if REQUEST_ID not in has and not {USER_ID, TIMESTAMP} <= has:
        return rows
    request = REQUEST_ID if REQUEST_ID in has else f"hash({USER_ID}, {TIMESTAMP})"
    # A bit for each place finds the few requests that need a closer look, at a fifth of the cost.
    bit = f"1::UBIGINT << (coalesce(abs(TRY_CAST({POSITION} AS INT)), 0) % 64)::UBIGINT"
    doubtful = f"SELECT {request} FROM {{rows}} GROUP BY 1 HAVING count(*) > bit_count(bit_or({bit}))"
    if not rows.one(f"{doubtful} LIMIT 1"):
        return rows
    key = f"{request}, {USER_ID}, {ITEM_ID}, {POSITION}"
    repeated = f"FROM {{rows}} WHERE {request} IN ({doubtful}) GROUP BY {key}"
    totals = "SELECT coalesce(sum(n - 1), 0)::BIGINT, coalesce(max(wait), 0) FROM (SELECT count(*) AS n, {} AS wait {})"
    repeats, wait = rows.one(totals.format("max(time) - min(time)", repeated))
    if repeats and REQUEST_ID not in has:
        part.note(
            f"{count(repeats, 'row')} repeat the user, item, position and time of another. Without a request_id they "
            "may be retries or true repeats, and all are counted."
        )
        return rows
    if wait > RETRY_MICROSECONDS:
        part.note("request ids come again hours apart, so a repeated row is a retry only if its time is the same.")
        key = f"{key}, time"
        repeats = rows.one(totals.format(0, f"{repeated}, time"))[0]
    if not repeats:
        return rows
    part.note(f"left out as retries, {count(repeats, 'row')} with the request, item and position of another.")
    first = f"row_number() OVER (PARTITION BY {key} ORDER BY {CLICKED} DESC NULLS LAST, time) = 1"
    return rows.then(
        f"FROM {{rows}} WHERE {request} IS NULL OR {request} NOT IN (FROM ({doubtful}) WHERE {request} IS NOT NULL) "
        f"UNION ALL FROM {{rows}} WHERE {request} IN ({doubtful}) QUALIFY {first}"
    ).worked_out()
