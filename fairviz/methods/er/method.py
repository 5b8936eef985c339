"""ER, embedding-based re-ranking (Wang and Wang, §5.1)."""

from collections.abc import Callable
from typing import Annotated, Literal

from fairviz.core.arrays import Array
from fairviz.core.compute.device import one_torch_thread, own_gradients
from fairviz.core.options import Lambda, Option, Seed
from fairviz.core.progress import Progress
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem


class EmbeddingReranking(Method):
    name = "er"
    label = "ER"
    mark = ("#8866DD", "diamond")
    summary = "Embedding-based re-ranking learns to nudge the model's scores, trading accuracy against disparity."
    version = 3
    learns = True
    lam: Lambda = 1.0
    allow_hiding: Annotated[bool, Option("The paper's objective: two unseen items count as fair.")] = False
    preset: Annotated[Literal["live", "paper"], Option("An offset for each item, or the paper's slow network.")] = (
        "live"
    )
    seed: Seed = 0

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        return self.train(problem, progress)[0]

    def train(self, problem: Problem, progress: Progress) -> tuple[Outcome, Callable[[Array, Array], Array]]:
        """ER's lists, and the `score(users, items)` of the policy that gave them."""
        if self.lam == 0 or not problem.violations_before:
            return Outcome(problem.lists), problem.scores.standardised
        from fairviz.methods.er.training import Objective, train_policy

        with own_gradients(problem.scores.device), one_torch_thread():
            objective = Objective(problem, self.lam, hiding_is_free=self.allow_hiding, on_targets=bool(self.pairs))
            return train_policy(problem, objective, self.preset == "paper", self.seed, progress)
