"""Training ER's policy, and keeping it only if it beats the original lists."""

from collections.abc import Callable

import numpy as np
import torch

from fairviz.core.arrays import Array
from fairviz.core.progress import Progress, Step
from fairviz.methods.er.objective import Objective
from fairviz.methods.er.presets import Live, Paper
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem


def train_policy(
    problem: Problem, objective: Objective, paper: bool, seed: int, progress: Progress
) -> tuple[Outcome, Callable[[Array, Array], Array]]:
    if not objective.filled.numel():
        return Outcome(problem.lists, ("ER has no slot to change for these pairs.",)), problem.scores.standardised
    trainer = Paper(problem, objective, seed) if paper else Live(problem, objective)
    residual = trainer.residual
    best = float(objective.terms(trainer.columns)[0])
    best_columns = trainer.columns.clone()
    best_state = [p.detach().clone() for p in residual.parameters()]
    curve = [{"step": 0.0, "objective": best, "accuracy_given_up": 0.0, "disparity_left": 1.0}]
    for done in trainer.steps(progress):
        value, given_up, left = objective.terms(trainer.columns).tolist()
        # The live preset settles. Its last steps differ by luck alone, and to pick among them would bring that back.
        is_best = value < best and (paper or done == 1)
        if is_best:
            best = value
            best_columns = trainer.columns.clone()
            best_state = [p.detach().clone() for p in residual.parameters()]
        curve.append({"step": len(curve), "objective": value, "accuracy_given_up": given_up, "disparity_left": left})
        progress(Step("Training ER", done, curve[-1]))
    for parameter, kept in zip(residual.parameters(), best_state, strict=True):
        parameter.data = kept

    @torch.no_grad()
    def policy_score(users: Array, items: Array) -> Array:
        pair = (torch.as_tensor(part.astype(np.int64), device=objective.device).split(2**16) for part in (users, items))
        learned = torch.cat([residual(*block) for block in zip(*pair, strict=True)])
        return problem.scores.standardised(users, items) + learned.cpu().numpy()

    return Outcome(objective.lists(best_columns), curve=tuple(curve)), policy_score
