"""What a method returns, and the one check that it passes, whether it was just made or read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fairviz.core.arrays import EMPTY, Array, listed_in, slots
from fairviz.core.errors import InputError
from fairviz.methods.problem import Problem


@dataclass(frozen=True)
class Outcome:
    """`extras` are named numbers, such as a bound. `swaps` has a row of user, item out and item in for each step.

    `boosts` has a number for each item, to add to its standardised scores when serving.
    """

    lists: Array
    notes: tuple[str, ...] = ()
    extras: Mapping[str, float] = field(default_factory=dict)
    swaps: Array | None = None
    curve: tuple[Mapping[str, float], ...] = ()
    blocking_items: Array = field(default_factory=lambda: np.empty(0, np.int64))
    boosts: Array | None = None
    # Whether the notes name anything in the data, such as a title. Such a run is never kept on disk.
    quotes_data: bool = False


def checked(outcome: Outcome, problem: Problem, author: str, *, served: bool = False) -> Outcome:
    """`served` lists were made afresh from boosts, and so owe nothing to the old ones."""
    fault = _malformed(outcome, problem) or ("" if served else _breach(np.asarray(outcome.lists), problem))
    if fault:
        raise InputError(f"{author} returned {fault}, so its result is not used.")
    extras = {str(name): float(value) for name, value in outcome.extras.items()}
    return replace(outcome, lists=np.array(outcome.lists, np.int32), extras=extras)


def _within(numbers: Array, low: int, size: int) -> bool:
    return numbers.dtype.kind in "iu" and bool(((numbers >= low) & (numbers < size)).all())


def _malformed(outcome: Outcome, problem: Problem) -> str:
    """Compiled loops do not check bounds, so numbers are checked before they are used."""
    if not isinstance(outcome, Outcome) or getattr(outcome.lists, "shape", None) != problem.lists.shape:
        return f"no Outcome whose lists are an array of shape {problem.lists.shape}"
    lists = np.asarray(outcome.lists)
    old = problem.lists
    n_items = len(problem.coverage)
    swaps = np.empty((0, 3), np.int64) if outcome.swaps is None else outcome.swaps
    if not (_within(lists, EMPTY, n_items) and _within(np.append(swaps[:, 1:], outcome.blocking_items), 0, n_items)):
        return f"an unknown item (items are whole numbers from 0 to {n_items - 1})"
    if not _within(swaps[:, 0], 0, len(old)) or not np.isfinite([*outcome.extras.values()]).all():
        return "a swap for an unknown user, or an extra that is not a number"
    boosts = outcome.boosts
    are_boosts_malformed = boosts is not None and (np.shape(boosts) != (n_items,) or not np.isfinite(boosts).all())
    if are_boosts_malformed:
        return "boosts that are not one number for each item"
    return ""


def _breach(lists: Array, problem: Problem) -> str:
    old = problem.lists
    pinned = problem.rules.pinned
    ordered = np.sort(lists, axis=1)
    (users, added) = slots(np.where(listed_in(lists, old), EMPTY, lists))
    faults = {
        "a list of another length": np.flatnonzero((lists != EMPTY).sum(axis=1) != (old != EMPTY).sum(axis=1)),
        "a repeated item": np.nonzero((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != EMPTY))[0],
        "an item that the user has seen, or may not be offered": users[~problem.scores.may_offer(users, added)],
        "a list that lost a pinned item": np.nonzero(pinned[old] & (old != EMPTY) & ~listed_in(old, lists))[0],
    }
    return next((f"{fault}, first in row {rows[0]}" for fault, rows in faults.items() if len(rows)), "")
