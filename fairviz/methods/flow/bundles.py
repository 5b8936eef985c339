"""A smaller graph for group moves. Close items with many look-alikes and one coverage nearly always move as one."""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array, kernel, span
from fairviz.methods.flow.landscape import Landscape
from fairviz.methods.flow.tuning import NEIGHBOURS_PER_MEMBER


class Bundles(NamedTuple):
    """Each bundle's items, and its edges to other bundles. An edge stands for `counts` pairs of one ratio."""

    member_starts: Array
    members: Array
    degrees: Array
    starts: Array
    neighbours: Array
    ratios: Array
    counts: Array


def bundle(landscape: Landscape, plan: Array, round_number: int) -> Bundles:
    """Each round draws other leaders, so that no border between bundles lasts."""
    owners = np.full(len(plan), -1, np.int32)
    members = np.empty(len(plan), np.uint32)
    starts = np.zeros(len(plan) + 1, np.int64)
    n_bundles = _gather(
        landscape, plan, np.random.default_rng(round_number).permutation(len(plan)), owners, members, starts
    )
    edges = (np.empty(len(landscape.neighbours), kind) for kind in (np.uint32, np.float64, np.int32))
    bundles = Bundles(
        starts[: n_bundles + 1], members, np.zeros(n_bundles, np.int64), np.zeros(n_bundles + 1, np.int64), *edges
    )
    _join(landscape, bundles, owners.view(np.uint32), np.full(n_bundles, -1))
    return bundles


@kernel
def _gather(
    landscape: Landscape, plan: Array, leaders: Array, owners: Array, members: Array, member_starts: Array
) -> int:
    """Each leader that is still free takes its nearest free neighbours."""
    starts = landscape.starts
    neighbours = landscape.neighbours
    lowest = landscape.lowest
    n_bundles = 0
    n_members = 0
    for leader in leaders:
        if owners[leader] >= 0:
            continue
        owners[leader] = n_bundles
        members[n_members] = leader
        size = 1
        degree = starts[leader + 1] - starts[leader]
        for edge in range(starts[leader], starts[leader] + degree // 2):
            other = neighbours[edge]
            if (size + 1) * NEIGHBOURS_PER_MEMBER > degree:
                break
            alike = plan[other] == plan[leader] and lowest[other] == lowest[leader]
            can_join = owners[other] < 0 and alike and 2 * (starts[other + 1] - starts[other]) > degree
            if can_join:
                owners[other] = n_bundles
                members[n_members + size] = other
                size += 1
        n_bundles = n_bundles + 1
        n_members = n_members + size
        member_starts[n_bundles] = n_members
    return n_bundles


@kernel
def _join(landscape: Landscape, bundles: Bundles, owners: Array, last_edge: Array) -> None:
    item_starts = landscape.starts
    item_neighbours = landscape.neighbours
    item_ratios = landscape.ratios
    (member_starts, members, degrees, starts, neighbours, ratios, counts) = bundles
    n_edges = 0
    for own in range(len(degrees)):
        first = n_edges
        degree = 0
        for member in span(member_starts, own):
            for edge in span(item_starts, members[member]):
                other = owners[item_neighbours[edge]]
                if other == own:
                    continue
                known = last_edge[other]
                degree = degree + 1
                if known >= first and ratios[known] == item_ratios[edge]:
                    counts[known] += 1
                else:
                    neighbours[n_edges] = other
                    ratios[n_edges] = item_ratios[edge]
                    counts[n_edges] = 1
                    last_edge[other] = n_edges
                    n_edges += 1
        starts[own + 1] = n_edges
        degrees[own] = degree
