"""A simulation in plain words."""

import numpy as np
import pandas as pd

from fairviz.core.table import count, short
from fairviz.present.words.figures import amount, lists, percent
from fairviz.simulation.result import Simulation
from fairviz.simulation.scenario import NO_POLICY, policy_labels
from fairviz.simulation.truth import truth_of

CURVES = {
    "pair": "This pair",
    "twin_share": "Twins' share",
    "twin_reach": "Twins' joint reach",
    "shortfall_share": "Shortfall",
    "clicks": "Clicks a user",
    "items_shown": "Items shown",
}
# A policy has an effect if it moves a share by this much, and the effect lasts if this part of it is left at the end.
EFFECT, LASTING = 0.05, 0.5


def first_pair(result: Simulation) -> tuple[int, int] | None:
    """The twinned hit that is shown most in the first round, and its twin."""
    stage, coverage = result.stage, next(rounds for rounds in result.runs.values() if rounds)[0].coverage
    if not len(stage.twins):
        return None
    best = int((coverage[stage.originals] + coverage[stage.twins]).argmax())
    return int(stage.originals[best]), int(stage.twins[best])


def headline(result: Simulation, pair: tuple[int, int] | None) -> str:
    return " ".join(filter(None, finding(result, pair)))


def finding(result: Simulation, pair: tuple[int, int] | None) -> tuple[str, str]:
    """The first policy, then the others, all in the last round that each of them has reached."""
    curves = result.curves if pair is None else result.pair_curves(*pair)
    round_ = int(curves.groupby("policy")["round"].max().min())
    (policy, first), *others = curves[curves["round"] == round_].set_index("policy").iterrows()
    opening = f"In round {round_} of this simulation, under {_name(str(policy))},"
    if pair is None:
        lead = f"{opening} the shortfall share is {percent(first['shortfall_share'], 0)}."
        rest = [f"Under {_name(str(name))}: {percent(row['shortfall_share'], 0)}." for name, row in others]
        return lead, " ".join([*rest, *_standing(result, round_)])
    titles = result.stage.dataset.titles
    is_twin = result.stage.origins[pair[0]] == result.stage.origins[pair[1]]
    other = "its twin" if is_twin else f"“{short(titles[pair[1]], 40)}”"
    lead = (
        f"{opening} “{short(titles[pair[0]], 40)}” is in {lists(round(first['one']))} "
        f"and {other} in {round(first['other']):,}."
    )
    rest = ["People like the twin exactly as much."] if is_twin else []
    rest += [f"Under {_name(str(name))}: {round(row['one']):,} and {round(row['other']):,}." for name, row in others]
    return lead, " ".join([*rest, *_standing(result, round_)])


def _standing(result: Simulation, round_: int) -> list[str]:
    """What a reader must know of the round that the figures are from."""
    scenario = result.scenario
    found = []
    has_policy = any(name != NO_POLICY for name in scenario.policy_names)
    if has_policy and scenario.stop_after and round_ > scenario.stop_after:
        found.append(f"Every policy had ended after round {scenario.stop_after}.")
    if not result.is_complete:
        found.append(f"Not every policy and seed has played all {scenario.rounds} rounds.")
    return found


def _name(policy: str) -> str:
    return {"none": "no policy", "random": "random slots", "share": "sharing"}.get(policy) or policy_labels()[policy]


def verdicts(result: Simulation) -> list[str]:
    """For each policy beside none: whether it pays, and whether it lasts once it is stopped."""
    scenario = result.scenario
    if not result.is_complete or NO_POLICY not in scenario.policy_names:
        return []
    curves, found = result.curves.set_index(["policy", "round"]), []
    clicks = {key: sum(each.figures["clicks"] for each in rounds) for key, rounds in result.runs.items()}
    for policy in (name for name in scenario.policy_names if name != NO_POLICY):
        gains = np.array([clicks[policy, seed] / (clicks[NO_POLICY, seed] or 1) - 1 for seed in scenario.each_seed])
        doubt = " (the seeds disagree on the sign)" * bool(gains.min() < 0 < gains.max())
        sentence = f"{_name(policy)[0].upper()}{_name(policy)[1:]} {'gains' if gains.mean() > 0 else 'costs'} "
        sentence += f"{percent(abs(gains.mean()))} of all clicks{doubt}."
        if stop := scenario.stop_after:
            effects = curves.loc[policy] - curves.loc[NO_POLICY]
            for name, sign, what in (("twin_share", 1, "the twins' share"), ("shortfall_share", -1, "shortfall")):
                then, now = sign * effects[name][[stop, scenario.rounds]]
                if then >= EFFECT:
                    lasts = "lasts" if now >= LASTING * then else "does not last"
                    left = percent(max(now / then, 0), 0)
                    sentence += f" Its effect on {what} {lasts}: {left} of it is left at the end."
        found.append(sentence)
    return found


def table(result: Simulation) -> pd.DataFrame:
    """Of the first round, the last with the policy, and the last."""
    rows, scenario = result.curves, result.scenario
    rows = rows[rows["round"].isin([1, scenario.stop_after, scenario.rounds])]

    def shares(name: str) -> pd.Series:
        return rows[name].map(lambda share: percent(None if np.isnan(share) else share))

    columns = {
        "policy": rows["policy"].map(policy_labels()),
        "round": rows["round"],
        "clicks a user": rows["clicks"].map("{:.3f}".format),
    }
    columns |= {"shortfall": shares("shortfall_share"), "twins' share": shares("twin_share")}
    return pd.DataFrame(
        columns | {"joint reach": rows["twin_reach"].map(amount), "items shown": rows["items_shown"].map(amount)}
    )


def assumptions(result: Simulation) -> list[str]:
    source, scenario = result.stage.source, result.scenario
    truth, fitted_on = (
        truth_of(source),
        "test" if source.relevant is not None and source.relevant.nnz else "train, for lack of test",
    )
    return [
        "This is a simulation, in a world fitted to this model. It is no forecast: if the model is wrong about what "
        "people like, so is the world.",
        f"A user who looks at an item clicks it with the chance logistic({truth.slope:.2f} z {truth.intercept:+.2f}), "
        f"where z is the model's standardised score plus a noise of {scenario.noise:g}. It is fitted on {fitted_on}.",
        f"Place r is looked at 1 / log₂(r + 1) to the power {scenario.position_bias:g}. Tastes, users and items never "
        "change, and nobody tires of an item that they pass over.",
        f"The learner, {scenario.learner.upper()}, sees the history and its clicks, and never the truth. "
        "The pairs, α and any merit stay those of the start.",
        f"{count(len(result.stage.twins), 'hit')} got a twin with exactly the same appeal and a tenth of the history, "
        f"so any gap between the two is undeserved. Bands span {count(scenario.seeds, 'seed')}.",
    ]
