"""A simulation's curves, and the log that it leaves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array
from fairviz.fairness.metrics.accuracy import loss_interval
from fairviz.fairness.metrics.resampling import margin
from fairviz.simulation.loop import Round
from fairviz.simulation.scenario import NO_POLICY, Scenario
from fairviz.simulation.truth import truth_of
from fairviz.simulation.world import World

# In the log, each round is a week from this Monday.
FIRST_WEEK = pd.Timestamp("2026-01-05")
Runs = Mapping[tuple[str, int], Sequence[Round]]


@dataclass(frozen=True, eq=False)
class Simulation:
    """The result of `fairviz.simulate`. `curves` has a row for each policy and round, and `log()` the impressions."""

    scenario: Scenario
    notes: tuple[str, ...]
    # Internal. The rounds so far, by policy and seed.
    world: World = field(repr=False)
    runs: Runs = field(repr=False)

    def over_seeds(self, figures: Callable[[Round], Mapping[str, Any]]) -> pd.DataFrame:
        """Each figure's mean, with its lowest and highest, over the seeds that have reached that round."""
        rows = pd.DataFrame(
            {"policy": policy, "round": number, **figures(each)}
            for (policy, _), rounds in self.runs.items()
            for number, each in enumerate(rounds, 1)
        )
        table = rows.groupby(["policy", "round"], sort=False).agg(["mean", "min", "max"])
        ends = {"mean": "", "min": "_low", "max": "_high"}
        return table.set_axis([name + ends[end] for name, end in table.columns], axis=1).reset_index()

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self.over_seeds(lambda each: each.figures)

    def pair_curves(self, one: int, other: int) -> pd.DataFrame:
        return self.over_seeds(lambda each: {"one": each.coverage[one], "other": each.coverage[other]})

    @property
    def is_complete(self) -> bool:
        scenario = self.scenario
        return sum(map(len, self.runs.values())) == scenario.rounds * scenario.seeds * len(scenario.policy_names)

    def click_change(self, policy: str) -> dict[str, float] | None:
        """In all clicks, as a share of those under no policy. Its 95% interval covers both the users and the seeds."""
        scenario = self.scenario
        has_no_comparison = not self.is_complete or NO_POLICY not in scenario.policy_names or policy == NO_POLICY
        if has_no_comparison:
            return None
        plain, own = (self._clicks(name) for name in (NO_POLICY, policy))
        over_users = loss_interval(plain.sum(axis=0), own.sum(axis=0))
        if over_users is None:
            return None
        change = own.sum() / plain.sum() - 1
        low = -over_users[1]
        high = -over_users[0]
        if scenario.seeds > 1:
            by_seed = own.sum(axis=1) / np.maximum(plain.sum(axis=1), 1)
            half_width = margin(by_seed.var(ddof=1) / scenario.seeds, scenario.seeds)
            low = min(low, change - half_width)
            high = max(high, change + half_width)
        return {"change": float(change), "low": float(low), "high": float(high)}

    def _clicks(self, policy: str) -> Array:
        """Seeds × users."""
        games = [self.runs[policy, seed] for seed in self.scenario.each_seed]
        return np.array([sum(each.clicked.sum(axis=1) for each in rounds) for rounds in games], float)

    def log(self) -> pd.DataFrame:
        """Every impression, with its policy, seed and round."""
        dataset = self.world.dataset
        parts = list[pd.DataFrame]()
        for (policy, seed), rounds in self.runs.items():
            for number, each in enumerate(rounds, 1):
                users, places = np.nonzero(each.lists != EMPTY)
                columns = {
                    schema.REQUEST_ID: len(parts) * dataset.n_users + users,
                    schema.USER_ID: dataset.user_ids[users],
                    schema.ITEM_ID: dataset.item_ids[each.lists[users, places]],
                    schema.POSITION: (places + 1).astype(np.int8),
                    schema.CLICKED: each.clicked[users, places].astype(np.int8),
                    schema.RANDOM: each.is_random[users].astype(np.int8),
                    schema.TIMESTAMP: FIRST_WEEK + pd.Timedelta(weeks=number - 1),
                }
                parts.append(pd.DataFrame(columns | {"policy": policy, "seed": seed, "round": number}))
        return pd.concat(parts, ignore_index=True)

    def log_tables(self) -> dict[str, pd.DataFrame]:
        """A data set that can be audited: the log, with the vectors, titles and first history of the twins too."""
        tables = self.world.dataset.tables
        return {role: tables[role] for role in tables if role != schema.USER_EMBEDDINGS} | {
            schema.IMPRESSIONS: self.log()
        }

    def to_dict(self) -> dict[str, object]:
        truth = truth_of(self.world.source)
        ids = self.world.dataset.item_ids
        rows = self.curves
        by_policy = rows.astype(object).where(rows.notna(), None).groupby("policy", sort=False)
        return {
            "policies": [
                {
                    "policy": policy,
                    "clicks": self.click_change(str(policy)),
                    "rounds": own.drop(columns="policy").to_dict("records"),
                }
                for policy, own in by_policy
            ],
            "scenario": asdict(self.scenario) | {"twins": len(self.world.twins)},
            "alpha": self.world.settings.alpha,
            "k": self.world.settings.k,
            "world": {"slope": truth.slope, "intercept": truth.intercept},
            "twins": dict(zip(ids[self.world.originals], ids[self.world.twins], strict=True)),
            "notes": list(self.notes),
        }
