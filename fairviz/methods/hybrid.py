"""HB, the paper's hybrid (§6.1)."""

from dataclasses import replace

from fairviz.core.progress import Progress
from fairviz.methods.er.method import EmbeddingReranking
from fairviz.methods.greedy import GreedySubstitution, substitute
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem


class Hybrid(EmbeddingReranking, GreedySubstitution):
    name = "hb"
    label = "HB"
    mark = ("#44AA99", "x")
    summary = "The hybrid runs ER, then GS on ER's lists and scores."
    why_no_lipschitz = f"it ends with GS, and {GreedySubstitution.why_no_lipschitz}"
    needs_survey = learns = True
    version = EmbeddingReranking.version + GreedySubstitution.version

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        outcome, policy_score = self.train(problem, progress)
        return replace(outcome, lists=substitute(problem, outcome.lists, policy_score, progress).lists)
