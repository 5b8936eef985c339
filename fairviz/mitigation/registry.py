"""Every method, in the order that pages show them. The dashboard, the command line and the tests read this."""

from dataclasses import dataclass

from fairviz.base.errors import InputError
from fairviz.base.progress import Progress
from fairviz.mitigation.baselines import hybrid, minimum_coverage
from fairviz.mitigation.flow.method import flow
from fairviz.mitigation.greedy import greedy_substitution
from fairviz.mitigation.problem import Options, Outcome, Problem, Solver


@dataclass(frozen=True)
class Method:
    label: str
    summary: str
    solve: Solver
    why_no_lambda: str = ""
    why_no_lipschitz: str = ""
    uses_er: bool = False
    can_be_strict: bool = False


def _embedding_reranking(problem: Problem, options: Options, progress: Progress) -> Outcome:
    from fairviz.mitigation.er.training import train_policy

    return train_policy(problem, options, progress)[0]


_NEEDS_ONE_BETA = "its coverage bounds need one β for a whole cluster, and Lipschitz gives each pair its own"

METHODS: dict[str, Method] = {
    "flow": Method(
        "Flow",
        "Flow plans how often to show each item, then finds the cheapest lists that do so. It hides no item.",
        flow,
        can_be_strict=True,
    ),
    "gs": Method(
        "GS",
        "Greedy substitution swaps an over-shown item for a look-alike from its cluster, cheapest swap first.",
        greedy_substitution,
        why_no_lambda="GS has no λ: it swaps until each cluster is even, whatever that costs.",
        why_no_lipschitz=_NEEDS_ONE_BETA,
    ),
    "er": Method(
        "ER",
        "Embedding-based re-ranking learns to nudge the model's scores, trading accuracy against disparity.",
        _embedding_reranking,
        uses_er=True,
    ),
    "mc": Method(
        "MC",
        "Minimum coverage lifts every item to half the mean coverage, at the expense of the best-sellers.",
        minimum_coverage,
        why_no_lambda="MC has no λ: it lifts every item to the minimum, whatever that costs.",
    ),
    "hb": Method(
        "HB",
        "The hybrid runs ER, then GS on ER's lists and scores.",
        hybrid,
        why_no_lipschitz=f"it ends with GS, and {_NEEDS_ONE_BETA}",
        uses_er=True,
    ),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"Unknown method '{name}'. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]
