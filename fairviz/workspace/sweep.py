"""Many runs over methods, λ, α and β. Finished runs are cached, so an interrupted sweep resumes."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from fairviz.core.options import GOALS, Option
from fairviz.core.progress import Progress, silent
from fairviz.core.rules import Rules
from fairviz.fairness.changes.change import HARM_KEYS, Change
from fairviz.fairness.settings import PAPER_BETAS, Settings
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.registry import methods, refusal, unmet_promise
from fairviz.workspace.fronts import pareto_front
from fairviz.workspace.request import Request
from fairviz.workspace.workspace import Workspace

LAMBDAS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
PAPER_SHARES = (0.001, 0.005, 0.01)


def paper_grid(request: Request) -> list[Request]:
    """The same request at the paper's three α and three β."""
    return [request.but(similar_share=share, beta=beta) for share in PAPER_SHARES for beta in PAPER_BETAS]


def left_out(request: Request, rules: Rules) -> dict[str, str]:
    """The methods that cannot do what is asked, each with the reason."""
    reasons = {
        name: refusal(method, request.settings, rules) or unmet_promise(method, dict(request.options))
        for name, method in methods().items()
    }
    return {name: reason for name, reason in reasons.items() if reason}


def plan(requests: Iterable[Request], names: Sequence[str], lambdas: Sequence[float]) -> list[Request]:
    """Each distinct run. λ nearest to 1 comes first, so that a plot takes shape early."""
    nearest_first = sorted(lambdas, key=lambda lam: abs(math.log(lam)) if lam > 0 else math.inf)
    runs = (request.but(method=name, lam=lam) for request in requests for lam in nearest_first for name in names)
    return list(dict.fromkeys(Request.of(run.settings, run.maker) for run in runs))


def run_all(
    workspace: Workspace, requests: Sequence[Request], progress: Progress = silent, scheduler: str | None = None
) -> list[Mitigation]:
    """In the order of the requests."""
    finished = dict(workspace.sweep(requests, progress, scheduler))
    return [finished[request] for request in requests]


def run_sweep(
    workspace: Workspace,
    request: Request,
    names: Sequence[str] | None,
    lambdas: Sequence[float],
    grid: bool,
    scheduler: str | None,
    progress: Progress,
) -> tuple[list[Mitigation], list[str]]:
    """The runs, and notes on what was left out. Without `names`, every method runs that can."""
    requests = paper_grid(request) if grid else [request]
    unable = {} if names else left_out(requests[0], workspace.dataset.rules)
    names = names or [name for name in methods() if name not in unable]
    results = run_all(workspace, plan(requests, names, lambdas), progress, scheduler)
    unused = [name for name, _ in request.options if not any(name in result.maker.options() for result in results)]
    notes = [f"No method of this sweep has {Option(name=name).flag}, so it is not used." for name in unused]
    if grid:
        why = "the grid has its own α and β"
        notes += request.without("alpha", "similar_share", "beta", "lipschitz", why=why)[1]
    notes += dict.fromkeys(note for result in results for note in result.maker.idle_options)
    return results, [*(f"{methods()[name].label} is left out. {why}" for name, why in unable.items()), *notes]


def front_around(
    workspace: Workspace, result: Change, progress: Progress = silent, scheduler: str | None = None
) -> list[Mitigation]:
    """The same method at other λ, for a report. One without λ has a single point, and is set against Flow's front."""
    if not result.before.violating_pairs:
        return []
    has_lambda = isinstance(result, Mitigation) and "lam" in result.maker.options()
    shared = {name: value for name, value in result.options.items() if name not in GOALS}
    request = Request(settings=result.before.settings).but(**shared)
    name = result.method if has_lambda else "flow"
    if name in left_out(request, workspace.dataset.rules):
        return []
    return run_all(workspace, plan([request], [name], LAMBDAS), progress, scheduler)


def results_table(results: Sequence[Mitigation]) -> pd.DataFrame:
    """One tidy row a run. `pareto` compares runs with the same α and β."""
    groups: dict[Settings, list[Mitigation]] = {}
    for result in results:
        groups.setdefault(result.before.settings, []).append(result)
    front = [result for group in groups.values() for result in pareto_front(group)]
    return pd.DataFrame([_row(result) | {"pareto": result in front} | _harm_columns(result) for result in results])


def _row(result: Mitigation) -> dict[str, object]:
    before = result.before
    after = result.after
    loss = result.accuracy_loss
    low, high = result.ndcg_loss_interval or (None, None)
    return {
        "method": result.method,
        "lambda": result.lam,
        "alpha": before.alpha,
        "beta": before.beta,
        "lipschitz": before.lipschitz,
        "k": before.k,
        "similar_pairs": before.similar_pairs,
        "bias_before": before.bias,
        "bias_after": after.bias,
        "bias_reduction": result.bias_reduction,
        "items_hidden": result.items_hidden,
        "score_loss": result.score_loss,
        "ndcg_loss": loss and loss.ndcg,
        "ndcg_loss_low": low,
        "ndcg_loss_high": high,
        "precision_loss": loss and loss.precision,
        "recall_loss": loss and loss.recall,
        "trade_off": result.trade_off,
        "gini_before": before.gini,
        "gini_after": after.gini,
        "seconds": result.seconds,
    }


def _harm_columns(result: Mitigation) -> dict[str, object]:
    before, after = result.before, result.after
    return {
        "chance_bias": before.chance_bias,
        "shortfall_before": before.shortfall,
        "shortfall_after": after.shortfall,
        **{key: getattr(result, key) for key in HARM_KEYS},
        "focus": result.maker.all_options().get("focus"),
        "worst_off_loss": result.worst_off_loss,
        "idle_cut_share": result.idle_cut_share,
    }
