"""The pair that a visitor follows, and tables of pairs to follow or to mend."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fairviz.auditing.audit import Audit
from fairviz.auditing.named_pairs import pair_numbers, text_of
from fairviz.base.arrays import Array
from fairviz.base.errors import InputError
from fairviz.ui import blocks, session, state


def followed(audit: Audit) -> int | None:
    """None if no pair was picked, or if it is not a pair at these settings."""
    with suppress(InputError):
        if state.get("pair"):
            return int(pair_numbers(audit, state.get("pair"))[0])
    return None


def follow(audit: Audit, pair: int) -> None:
    state.put("pair", text_of(audit, pair))


def mend(audit: Audit, pair: int) -> None:
    follow(audit, pair)
    state.update(method="boost", goal="pair")
    session.go_to("mitigate")


def table(
    audit: Audit, chosen: Array, key: str, *, total: int | None = None, on_pick: Callable[[int], None] | None = None
) -> None:
    rows = audit.pair_table(chosen).drop(columns=["item_id", "other_item_id"]).set_axis(chosen)
    blocks.table(rows, total=total, key=key, on_pick=on_pick, button=("Mend this pair", partial(mend, audit)))
