"""What a simulation is asked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fairviz.core.errors import InputError
from fairviz.core.options import Option, options_of
from fairviz.methods.registry import methods
from fairviz.training.learners import LEARNERS

NO_POLICY, RANDOM, SHARE = "none", "random", "share"
PLAIN_POLICIES = {NO_POLICY: "No policy", RANDOM: "One slot in ten at random", SHARE: "Twins share their slots"}
DEFAULT_TWINS = 40


@dataclass(frozen=True, kw_only=True)
class Scenario:
    rounds: Annotated[int, Option("How often lists are made, clicked and learnt from.", 1, 200)] = 20
    seeds: Annotated[int, Option("How often the whole is repeated, for the bands.", 1, 30)] = 3
    seed: Annotated[int, Option("The first seed.", 0, 2**30)] = 0
    twins: Annotated[
        int | None,
        Option(f"Hits to copy, with the same appeal and little history. Default: up to {DEFAULT_TWINS}.", 0, 10_000),
    ] = None
    twin_history: Annotated[float, Option("The share of a hit's history that its twin arrives with.", 0, 1)] = 0.1
    refit_every: Annotated[
        int, Option("Boosts are served as they are for this many rounds, then fitted anew.", 1, 200)
    ] = 1
    policies: Annotated[str, Option("none, random, share, or any method.", placeholder="A,B,…")] = "none,share"
    stop_after: Annotated[int | None, Option("End the policy after this round, to see whether it lasts.", 1, 200)] = (
        None
    )
    learner: Annotated[str, Option("What is trained in each round.", choices=LEARNERS)] = "als"
    position_bias: Annotated[float, Option("Place r is looked at 1 / log₂(r + 1) to this power.", 0, 5)] = 1.0
    noise: Annotated[float, Option("How far true tastes stray from the model's, in standard deviations.", 0, 5)] = 0.0
    random_share: Annotated[float, Option("The share of lists that is drawn at random.", 0, 1)] = 0.0

    def but(self, given: Mapping[str, Any]) -> "Scenario":
        """With these values, checked. None is not given."""
        given = {name: ",".join(value) if isinstance(value, list | tuple) else value for name, value in given.items()}
        made = replace(self, **{name: SCENARIO[name].read(value) for name, value in given.items() if value is not None})
        unknown = [name for name in made.policy_names or [""] if name not in policy_labels()]
        if unknown:
            raise InputError(f"There is no policy '{unknown[0]}'. There are {', '.join(policy_labels())}.")
        if made.stop_after is not None and made.stop_after >= made.rounds:
            raise InputError(f"--stop-after {made.stop_after} leaves no round without the policy. Add --rounds.")
        return made

    @property
    def policy_names(self) -> list[str]:
        return list(dict.fromkeys(name.strip() for name in self.policies.split(",") if name.strip()))

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


SCENARIO = options_of(Scenario)


def policy_labels() -> dict[str, str]:
    return PLAIN_POLICIES | {name: method.label for name, method in methods().items()}
