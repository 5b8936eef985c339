"""A simulation in plain words."""

import numpy as np
import pandas as pd

from fairviz.core.text import count, short
from fairviz.present.words.numbers import amount, lists, percent, percent_range
from fairviz.simulation.scenario import NO_POLICY, policy_labels
from fairviz.simulation.simulation import Simulation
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
EFFECT = 0.05
LASTING = 0.5


def first_pair(result: Simulation) -> tuple[int, int] | None:
    """The twinned hit that is shown most in the first round, and its twin."""
    world = result.world
    coverage = next(rounds for rounds in result.runs.values() if rounds)[0].coverage
    if not len(world.twins):
        return None
    best = int((coverage[world.originals] + coverage[world.twins]).argmax())
    return int(world.originals[best]), int(world.twins[best])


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
    titles = result.world.dataset.titles
    is_twin = result.world.origins[pair[0]] == result.world.origins[pair[1]]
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
    has_ended = has_policy and scenario.stop_after and round_ > scenario.stop_after
    if has_ended:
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
    curves = result.curves.set_index(["policy", "round"])
    found = []
    for policy in (name for name in scenario.policy_names if name != NO_POLICY):
        sentence = _on_clicks(policy, result.click_change(policy))
        stop = scenario.stop_after
        if stop:
            effects = curves.loc[policy] - curves.loc[NO_POLICY]
            for name, sign, what in (("twin_share", 1, "the twins' share"), ("shortfall_share", -1, "shortfall")):
                then, now = sign * effects[name][[stop, scenario.rounds]]
                if then >= EFFECT:
                    lasts = "lasts" if now >= LASTING * then else "does not last"
                    left = percent(max(now / then, 0), 0)
                    sentence += f" Its effect on {what} {lasts}: {left} of it is left at the end."
        found.append(sentence)
    return found


def _on_clicks(policy: str, clicks: dict[str, float] | None) -> str:
    name = _name(policy)[0].upper() + _name(policy)[1:]
    if clicks is None:
        return f"{name} cannot be judged by clicks, as there are too few."
    interval = f"95% interval {percent_range(clicks['low'], clicks['high'])}"
    if clicks["low"] <= 0 <= clicks["high"]:
        return f"{name} makes no clear change in clicks ({percent(clicks['change'])}; {interval})."
    verb = "gains" if clicks["change"] > 0 else "costs"
    return f"{name} {verb} {percent(abs(clicks['change']))} of all clicks ({interval})."


def why_clicks_fall(result: Simulation) -> str:
    clicks = result.curves.groupby("policy")["clicks"]
    if not (clicks.last() < clicks.first()).all():
        return ""
    return (
        "Clicks fall under every policy, since a clicked item is never offered again and no new ones arrive: users use "
        "up what they like. Compare the policies with each other, and not with the first round."
    )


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
    source = result.world.source
    scenario = result.scenario
    truth = truth_of(source)
    fitted_on = "test" if source.relevant is not None and source.relevant.nnz else "train, for lack of test"
    history = f"{percent(scenario.twin_history, 0)} of the history" if scenario.twin_history else "no history"
    return [
        "This is a simulation, in a world fitted to this model. It is no forecast: if the model is wrong about what "
        "people like, so is the world.",
        f"A user who looks at an item clicks it with the chance logistic({truth.slope:.2f} z {truth.intercept:+.2f}), "
        f"where z is the model's standardised score plus a noise of {scenario.noise:g}. It is fitted on {fitted_on}.",
        f"Place r is looked at 1 / log₂(r + 1) to the power {scenario.position_bias:g}. Tastes, users and items never "
        "change, and nobody tires of an item that they pass over.",
        f"The learner, {scenario.learner.upper()}, sees the history and its clicks, and never the truth. "
        "The pairs, α and any merit stay those of the start.",
        f"{count(len(result.world.twins), 'hit')} got a twin with exactly the same appeal and {history}, "
        f"so any gap between the two is undeserved. Bands span {count(scenario.seeds, 'seed')}.",
        f"Boost plays what would ship: its table, served as `apply` does, and fitted anew every "
        f"{count(scenario.refit_every, 'round').removeprefix('1 ')}. Flow's step cannot be served.",
        *filter(None, [why_clicks_fall(result)]),
    ]
