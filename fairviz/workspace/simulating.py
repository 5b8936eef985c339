"""Running a simulation's seeds and policies. Each finished one is kept on disk, so a stopped simulation resumes."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairviz.core import limits
from fairviz.core.dataset import Dataset
from fairviz.core.disk_cache import DiskCache
from fairviz.core.progress import Progress, Step, silent, within
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.settings import Settings
from fairviz.io.readers.files.formats import read_arrays
from fairviz.methods.method import Method
from fairviz.simulation.loop import Policy, Round, play
from fairviz.simulation.scenario import Scenario
from fairviz.simulation.simulation import Runs
from fairviz.simulation.world import World, world_of
from fairviz.workspace.cache import key_of
from fairviz.workspace.on_dask import run_on_dask

GAMES = DiskCache("simulations", 200)
_STORED = ("lists", "clicked", "is_random")


def run_seeds(
    audit: Audit, scenario: Scenario, policies: Mapping[str, Policy], progress: Progress, scheduler: str | None
) -> Iterator[Runs]:
    """All the rounds so far, each time that there are more. Within a seed, the policies go round by round together."""
    world = world_of(audit, scenario.twins, scenario.twin_history)
    keys = [(name, seed) for seed in scenario.each_seed for name in policies]
    n_slots = len(keys) * scenario.rounds * audit.n_users * audit.k
    limits.require_within(
        n_slots, limits.SIMULATED_SLOTS, "slots", "The simulation", "Take fewer rounds, seeds or policies."
    )
    stored = {(name, seed): _key(audit, scenario, policies[name], seed) for name, seed in keys}
    runs = {key: GAMES.read(stored[key], lambda packed: _unpacked(world, packed)) or () for key in keys}
    missing = [key for key in keys if not runs[key]]
    if len(missing) < len(keys):
        yield dict(runs)
    if scheduler is not None:
        settings = replace(audit.settings, device="auto" if audit.settings.device != "cpu" else "cpu")
        tasks = {(name, seed): (settings, scenario, policies[name], seed) for name, seed in missing}
        for key, packed in run_on_dask(_played, audit.dataset.whole, tasks, scheduler, progress):
            runs[key] = _unpacked(world, packed)
            GAMES.write(stored[key], packed)
            yield dict(runs)
        return
    seeds = list(dict.fromkeys(seed for _, seed in missing))
    for done, seed in enumerate(seeds):
        report = within(progress, f"Seed {seed - scenario.seed + 1} of {scenario.seeds}", done / len(seeds))
        games = {key: play(world, scenario, policies[key[0]], seed, report) for key in missing if key[1] == seed}
        for number in range(scenario.rounds):
            report(Step(f"Round {number + 1}", 0))
            for key, game in games.items():
                runs[key] = (*runs[key], next(game))
                if number + 1 == scenario.rounds:
                    GAMES.write(stored[key], _packed(runs[key]))
            yield dict(runs)


def _played(dataset: Dataset, settings: Settings, scenario: Scenario, policy: Policy, seed: int) -> bytes:
    return _packed(
        [
            *play(
                world_of(run_audit(dataset, settings), scenario.twins, scenario.twin_history),
                scenario,
                policy,
                seed,
                silent,
            )
        ]
    )


def _packed(rounds: Sequence[Round]) -> bytes:
    """Row numbers alone, since the cache outlives uploads."""
    arrays = {name: np.array([getattr(each, name) for each in rounds]) for name in _STORED}
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, **arrays)
    return stream.getvalue()


def _unpacked(world: World, packed: bytes) -> tuple[Round, ...]:
    arrays = dict(read_arrays("A simulated run", packed))
    return tuple(Round.of(world, *parts) for parts in zip(*(arrays[name] for name in _STORED), strict=True))


def _key(audit: Audit, scenario: Scenario, policy: Policy, seed: int) -> str | None:
    own = replace(scenario, seed=seed, seeds=1, policies=policy if isinstance(policy, str) else "")
    return key_of(audit, policy if isinstance(policy, Method) else None, own)
