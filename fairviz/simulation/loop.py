"""A round: learn from the history, make lists, apply the policy, draw clicks, and add them to the history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.dataset import Dataset, Embeddings, Model
from fairviz.core.progress import Progress
from fairviz.fairness.metrics.harm import harm
from fairviz.fairness.reach import Reach, model_reach
from fairviz.methods.method import Method
from fairviz.methods.run import run_mitigation
from fairviz.serving.batch import serve_all
from fairviz.simulation.scenario import RANDOM, SHARE, Scenario
from fairviz.simulation.truth import truth_of, uniform
from fairviz.simulation.world import World
from fairviz.training.learners import new_learner

RANDOM_SLOTS = 0.1
# What a random number is for, so that no two uses share one.
_CLICK, _LIST, _SLOT, _ITEM, _COPY = range(5)
_TRIES = 20
Policy = str | Method


@dataclass(frozen=True, eq=False)
class Round:
    """What was shown and clicked, as users × k; whose list was drawn at random; and the figures that follow."""

    lists: Array
    clicked: Array
    is_random: Array
    coverage: Array
    figures: dict[str, float]

    @classmethod
    def of(cls, world: World, lists: Array, clicked: Array, is_random: Array) -> "Round":
        coverage = Reach.of_lists(world.dataset, lists, world.settings.rank_weight).coverage
        found = harm(coverage, world.rule)
        of_twins = coverage[world.twins].sum()
        joint = of_twins + coverage[world.originals].sum()
        figures = {
            "clicks": clicked.sum() / len(lists),
            "shortfall_share": found.shortfall / found.greater if found.greater else np.nan,
            "twin_share": of_twins / joint if joint else np.nan,
            "twin_reach": joint,
            "items_shown": np.count_nonzero(coverage),
        }
        return cls(lists, clicked, is_random, coverage, {name: float(value) for name, value in figures.items()})


def play(world: World, scenario: Scenario, policy: Policy, seed: int, progress: Progress) -> Iterator[Round]:
    base = world.dataset
    settings = world.settings
    facts = world.source.tables.get(schema.KNOWLEDGE_GRAPH)
    learner = new_learner(scenario.learner, seed, base.n_users, base.item_ids, facts, settings.device)
    history = base.seen
    boosts = None
    assert settings.k is not None
    for number in range(1, scenario.rounds + 1):
        today = _today(world, history, *learner.learn(history, progress))
        reach = model_reach(today, settings.k, settings.device, settings.rank_weight)
        is_in_force = scenario.stop_after is None or number <= scenario.stop_after
        if not is_in_force:
            lists = reach.lists
        elif isinstance(policy, Method) and not policy.why_no_boosts:
            if boosts is None or (number - 1) % scenario.refit_every == 0:
                boosts = run_mitigation(world.audit(reach), policy.for_boosts(), progress).servable
            lists = serve_all(today, boosts, settings.k, settings.device).lists
        else:
            lists = _under(policy, world, reach, (seed, number), progress)
        is_random = uniform(seed, number, _LIST, np.arange(base.n_users)) < scenario.random_share
        lists = _at_random(today, lists, is_random[:, None] & (lists != EMPTY), (seed, number, _LIST))
        clicked = _clicks(world, scenario, lists, seed, number)
        taken = slots(np.where(clicked, lists, EMPTY))
        history = history + sparse.csr_array((np.ones(clicked.sum(), bool), taken), history.shape)
        yield Round.of(world, lists, clicked, is_random)


def _today(world: World, history: sparse.csr_array, user_vectors: Array, item_vectors: Array) -> Dataset:
    users = Embeddings(user_vectors, np.ones(len(user_vectors), bool))
    items = Embeddings(item_vectors, np.ones(len(item_vectors), bool))
    # The whole holds the true history, by which a twin is known to be new.
    whole = replace(world.dataset, model=Model(items, users, None, None), seen=history)
    return replace(whole, seen=world.taken(history), view_of=whole)


def _clicks(world: World, scenario: Scenario, lists: Array, seed: int, number: int) -> Array:
    users, items = slots(lists)
    places = np.nonzero(lists != EMPTY)[1]
    looks = np.log2(places + 2) ** -scenario.position_bias
    chances = truth_of(world.source).chance(users, world.origins[items], scenario.noise, seed) * looks
    clicked = np.zeros(lists.shape, bool)
    clicked[lists != EMPTY] = uniform(seed, number, _CLICK, users, world.origins[items]) < chances
    return clicked


def _under(policy: Policy, world: World, reach: Reach, keys: tuple[int, int], progress: Progress) -> Array:
    lists, today = reach.lists, reach.dataset
    if isinstance(policy, Method):
        return run_mitigation(world.audit(reach), policy, progress).after.lists
    everyone = np.arange(len(lists))[:, None]
    places = np.arange(lists.shape[1])
    is_free = (lists != EMPTY) & ~today.rules.pinned[lists]
    if policy == RANDOM:
        n_slots = np.floor(RANDOM_SLOTS * len(places) + uniform(*keys, _SLOT, everyone))
        return _at_random(today, lists, is_free & (places >= len(places) - n_slots), (*keys, _SLOT))
    if policy == SHARE:
        order = np.argsort(world.copies, kind="stable")
        start, stop = (np.searchsorted(world.copies[order], world.copies[lists], side) for side in ("left", "right"))
        picks = order[start + (uniform(*keys, _COPY, everyone, places) * (stop - start)).astype(int)]
        lists = lists.copy()
        for place in places.tolist():
            _offer(today, lists, np.flatnonzero(is_free[:, place]), place, picks[:, place])
    return lists


def _offer(today: Dataset, lists: Array, users: Array, place: int, picks: Array) -> Array:
    """Puts each user's pick in this place, if it may be offered. Returns the users for whom it may not."""
    if not len(users):
        return users
    items = picks[users]
    is_refused = today.seen[users, items] | today.rules.blocked[items] | (lists[users] == items[:, None]).any(axis=1)
    lists[users[~is_refused], place] = items[~is_refused]
    return users[is_refused]


def _at_random(today: Dataset, lists: Array, chosen: Array, keys: tuple[int, ...]) -> Array:
    """A list for which no free item turns up stays as it was."""
    mixed = np.where(chosen, EMPTY, lists)
    for place in range(lists.shape[1]):
        users = np.flatnonzero(chosen[:, place])
        for attempt in range(_TRIES):
            if len(users):
                picks = (uniform(*keys, _ITEM, place, attempt, np.arange(len(lists))) * today.n_items).astype(np.int32)
                users = _offer(today, mixed, users, place, picks)
    is_stuck = (chosen & (mixed == EMPTY)).any(axis=1)
    return np.where(is_stuck[:, None], lists, mixed)
