"""Limits that lists must keep: on the reach of items and groups, and on each user's loss. Each can be recounted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array, slots
from fairviz.core.column_groups import Labels, memberships
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.text import examples
from fairviz.methods.problem import Problem

# More than rounding can add to a weighted reach or a loss.
SLACK = 1e-7
DEFAULT_ITEM_LOSS = 0.5


@dataclass(frozen=True, eq=False)
class Limits:
    """`keeps` is the reach that --max-item-loss leaves to each item. Its other bounds are the problem's rules."""

    problem: Problem
    keeps: Array
    groups: Labels
    group_floors: Array
    user_loss: float | None

    @cached_property
    def least(self) -> Array:
        return np.maximum(self.problem.rules.min_reach, self.keeps)

    @property
    def most(self) -> Array:
        return self.problem.rules.max_reach

    @cached_property
    def is_empty(self) -> bool:
        has_bounds = self.problem.rules.bounded.any() or self.keeps.any() or self.group_floors.any()
        return not has_bounds and self.user_loss is None

    def broken_by(self, lists: Array) -> list[str]:
        """A phrase for each kind of limit that these lists break."""
        if self.is_empty:
            return []
        problem = self.problem
        coverage = self.problem.baseline.coverage_of(lists)
        found = _named(
            ("min_reach", problem.item_ids, coverage < problem.rules.min_reach - SLACK),
            ("max_reach", problem.item_ids, coverage > self.most + SLACK),
            ("--max-item-loss", problem.item_ids, coverage < self.keeps - SLACK),
            ("--min-group-share", self.groups.names, coverage @ self.groups.members < self.group_floors - SLACK),
        )
        if self.user_loss is not None and (
            over := (problem.baseline.user_losses(lists) > self.user_loss + SLACK).sum()
        ):
            found.append(f"--max-user-loss for {over:,} of the users")
        return found


def _named(*kinds: tuple[str, Array, Array]) -> list[str]:
    return [
        f"{what} for {examples(names[chosen], 3)}" + (f" ({chosen.sum():,} in all)" if chosen.sum() > 3 else "")
        for what, names, chosen in kinds
        if chosen.any()
    ]


@kept(4)
def limits_of(
    problem: Problem,
    item_loss: float | None = 1,
    group_by: str = "",
    group_share: float | None = None,
    user_loss: float | None = None,
) -> Limits:
    """An `item_loss` of None is the default, which is no limit of the user's own."""
    coverage = problem.coverage
    in_stock = ~problem.rules.blocked
    keeps = coverage * (1.0 - (DEFAULT_ITEM_LOSS if item_loss is None else item_loss))
    keeps = np.ceil(keeps - SLACK) if problem.baseline.is_plain else keeps
    if item_loss is None:
        # An item's own max_reach says more than a default does.
        keeps = np.where(keeps > problem.rules.max_reach, 0, keeps)
    groups = Labels(np.empty(0, object), sparse.csr_array((len(coverage), 0), dtype=bool))
    if group_by:
        groups = memberships(problem.item_details, group_by, "item")
    shares = in_stock.astype(float) @ groups.members / in_stock.sum()
    return Limits(problem, keeps, groups, np.floor((group_share or 0) * shares * coverage.sum() + SLACK), user_loss)


def most_possible(problem: Problem) -> Array:
    """The reach of each item if it led the list of every user who may be offered it."""
    table = problem.scores.table
    traffic = np.ones(len(problem.lists)) if problem.baseline.traffic is None else problem.baseline.traffic

    def total(items: Array, times: Array) -> Array:
        return np.bincount(items, times, len(problem.coverage))

    if table.head_only:
        reach = total(table.head_items, traffic.repeat(np.diff(table.head_starts)))
    else:
        reach = traffic.sum() - total(table.seen_items, traffic.repeat(np.diff(table.seen_starts)))
        listers, items = slots(problem.lists)
        # A supplied list may hold an item that its user has seen.
        reach += total(items, traffic[listers] * ~problem.scores.may_offer(listers, items))
    return np.where(table.movable, reach, problem.coverage)


def require_possible(limits: Limits) -> None:
    """Refuse the conflicts that a count shows. A search that then finds no lists names what it could not meet."""
    if limits.is_empty:
        return
    problem = limits.problem
    ids = limits.problem.item_ids
    movable = limits.problem.scores.table.movable
    possible = most_possible(problem)
    total = problem.coverage.sum()
    least = np.where(movable, limits.least, problem.coverage)
    most = np.minimum(possible, limits.most)
    is_outside = (problem.coverage < limits.least - SLACK) | (problem.coverage > limits.most + SLACK)
    found = _named(
        (
            "a pinned item keeps its reach, which is outside min_reach or max_reach",
            ids,
            is_outside & problem.rules.pinned,
        ),
        (
            "an item without a vector cannot move to meet min_reach or max_reach",
            ids,
            is_outside & ~movable & ~problem.rules.pinned,
        ),
        ("--max-item-loss keeps more reach than max_reach allows", ids, limits.keeps > limits.most + SLACK),
        ("min_reach is more than the users who may be offered the item", ids, movable & (least > possible + SLACK)),
        (
            "--min-group-share asks for more than the group's items may have, by their rules and their users,",
            limits.groups.names,
            most @ limits.groups.members < limits.group_floors - SLACK,
        ),
    )
    # Every item that is shown stays shown, in the last place at least.
    last = problem.baseline.least_slot
    needed = np.maximum(least, last * ((problem.coverage > 0) & (most >= last))).sum()
    if needed > total + SLACK:
        found.append(
            f"the floors (min_reach, --max-item-loss, and no item hidden) add up to {needed:,.0f}, "
            f"but the lists hold {total:,.0f}"
        )
    if most.sum() < total - SLACK:
        found.append(f"max_reach allows {most.sum():,.0f} in all, but the lists hold {total:,.0f}")
    if found:
        raise InputError(f"The rules conflict: {'; '.join(found)}. Loosen one of them.")
