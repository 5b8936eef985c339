"""Every stated limit. Each lies well above real use; `docs/data.md` lists them."""

from fairviz.core.errors import InputError

UPLOAD_BYTES = 1_000 * 10**6
UNPACKED_BYTES = 4_000 * 10**6
# Real tables pack about tenfold, so beyond a modest size a far higher ratio is refused too.
PACKING_RATIO = 50
UNPACKED_BYTES_AT_ANY_RATIO = 250 * 10**6
ARCHIVE_MEMBERS = 5_000
ITEMS = 2_000_000
USERS = 10_000_000
DIMENSIONS = 8_192
TABLE_CELLS = 1_000_000_000
# A small file can stand for a huge table, by leaving cells empty or by storing a repeated text once.
EMPTY_CELLS = 5_000_000
TEXT_BYTES_AT_ANY_RATIO = 100 * 10**6
TEXT_BYTES_A_CELL = 256
SCORE_MATRIX_CELLS = 20_000_000
PAIRS = 50_000_000
LIST_LENGTH = 100
LOG_POSITION = 100_000
SAVED_IMPRESSIONS = 20_000_000
PERIODS = 400
SIMULATED_SLOTS = 300_000_000


def require_within(amount: int, limit: int, what: str, place: str, remedy: str) -> None:
    if amount > limit:
        raise InputError(f"{place}: {amount:,} {what} is past the limit of {limit:,}. {remedy}")
