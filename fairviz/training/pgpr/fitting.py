"""Training PGPR's two stages, and exporting what the search finds."""

import copy
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array, pack_lists, positions_in_group
from fairviz.core.compute.device import one_torch_thread
from fairviz.core.lists import DEFAULT_K
from fairviz.core.progress import Progress, Step
from fairviz.fairness.metrics.accuracy import per_user_accuracy
from fairviz.training.fitting import CHECK_EVERY, PATIENCE, Fit, hold_out, validation_ndcg
from fairviz.training.pgpr.embedding import Embedding
from fairviz.training.pgpr.graph import Facts
from fairviz.training.pgpr.search import Chooser, Reached, Search, by_chance, by_policy
from fairviz.training.pgpr.walking import Policy, Walks

POLICY_EPOCHS = 5
POLICY_RATE = 0.001
POLICY_BATCH = 256


@one_torch_thread()
def fit_pgpr(
    interactions: sparse.csr_array,
    facts: Facts,
    *,
    beam: Sequence[int],
    seed: int,
    device: str,
    max_epochs: int,
    progress: Progress,
) -> Fit:
    """The policy is trained and judged before the vectors have seen the validation split."""
    trainer = _Trainer(facts, interactions, seed, device, progress)
    best_epoch = trainer.learn_vectors(max_epochs)
    search = Search(facts.edges(trainer.learning), trainer.embedding.vectors, trainer.learning, beam)
    trainer.learn_policy(search, min(max_epochs, POLICY_EPOCHS))
    ndcg = None
    notes = []
    if len(trainer.judges):
        choosers = by_policy(trainer.policy), by_chance(trainer.random)
        ndcg, uniform = (trainer.path_ndcg(search, choose) for choose in choosers)
        notes.append(
            f"On the validation split, NDCG@10 is {ndcg:.4f} by the policy and {uniform:.4f} by a uniform one."
        )
    trainer.finish_vectors(interactions, max(best_epoch // 3, 1))

    vectors = trainer.embedding.vectors
    users = np.arange(interactions.shape[0])
    reached = Search(facts.edges(interactions), vectors, interactions, beam).run(
        users, by_policy(trainer.policy), lambda done: progress(Step("Searching for paths", done))
    )
    ranks = positions_in_group(reached.users, len(users)) + 1
    if len(ranks):
        share = (reached.paths[ranks <= DEFAULT_K, 0] == EMPTY).mean()
        notes.append(f"{share:.2%} of the list slots have no path: they top up a short list by score alone.")
    return Fit(
        vectors.of_users(users + facts.n_items),
        vectors.nodes[: facts.n_items].copy(),
        len(trainer.curve),
        ndcg,
        tuple(trainer.curve),
        _tables(facts, reached, ranks) if len(ranks) else {},
        tuple(notes),
    )


def _tables(facts: Facts, reached: Reached, ranks: Array) -> dict[str, pd.DataFrame]:
    nodes = facts.names.array
    relations = facts.relation_names.array
    steps = zip(schema.PATH_COLUMNS, (nodes, relations, nodes, relations), reached.paths.T, strict=True)
    ids = {schema.USER_ID: nodes.take(reached.users + facts.n_items), schema.ITEM_ID: nodes.take(reached.items)}
    lists = pd.DataFrame(ids | {schema.RANK: ranks})
    paths = {column: names.take(numbers, allow_fill=True) for column, names, numbers in steps}
    return {
        schema.RECOMMENDATIONS: lists[ranks <= DEFAULT_K].reset_index(drop=True),
        schema.CANDIDATES: lists.assign(**{schema.SCORE: reached.scores}, **paths),
    }


class _Trainer:
    def __init__(
        self, facts: Facts, interactions: sparse.csr_array, seed: int, device: str, progress: Progress
    ) -> None:
        self.n_items = facts.n_items
        self.device = device
        self.progress = progress
        self.learning, self.validation = hold_out(interactions, seed)
        self.judges = np.flatnonzero(np.diff(self.validation.indptr))
        self.random = np.random.default_rng([seed, 1])
        self.embedding = Embedding(facts, self.random)
        self.policy = Policy(torch.Generator(device).manual_seed(seed))
        self.curve: list[dict[str, float]] = []

    def _record(self, step: Step, **point: float) -> None:
        self.curve.append({"epoch": len(self.curve) + 1.0, **point})
        self.progress(Step(step.stage, step.fraction, self.curve[-1]))

    def learn_vectors(self, max_epochs: int) -> int:
        """Until validation NDCG stops rising. Goes back to the best epoch, and returns it."""
        embedding = self.embedding
        best_ndcg = -1.0
        best_epoch = max_epochs
        best_vectors = vectors = embedding.vectors
        for epoch in range(1, max_epochs + 1):
            step = Step("Learning vectors", epoch / max_epochs)
            point = {"loss": embedding.epoch(self.learning, 1, partial(self.progress, step))}
            is_check_due = len(self.judges) and (epoch % CHECK_EVERY == 0 or epoch == max_epochs)
            if is_check_due:
                users = vectors.of_users(np.arange(self.learning.shape[0]) + self.n_items)
                ndcg = validation_ndcg(
                    users, vectors.nodes[: self.n_items], self.learning, self.validation, self.device
                )
                point["validation_ndcg"] = ndcg
                if ndcg > best_ndcg:
                    best_ndcg = ndcg
                    best_epoch = epoch
                    best_vectors = copy.deepcopy(vectors)
            self._record(step, **point)
            if epoch >= best_epoch + PATIENCE * CHECK_EVERY:
                break
        embedding.vectors = best_vectors
        return best_epoch

    def finish_vectors(self, interactions: sparse.csr_array, n_epochs: int) -> None:
        for epoch in range(n_epochs):
            step = Step("Finishing on all of train", epoch / n_epochs)
            loss = self.embedding.epoch(interactions, 1 - step.fraction, partial(self.progress, step))
            self._record(step, loss=loss)

    def learn_policy(self, search: Search, n_epochs: int) -> None:
        """The loss that it records is 1 − the mean reward."""
        optimiser = torch.optim.Adam(self.policy.parameters(), fused=True)
        n_users = self.learning.shape[0]
        for epoch in range(n_epochs):
            step = Step("Learning to walk", epoch / n_epochs)
            rewards = []
            optimiser.param_groups[0]["lr"] = POLICY_RATE * (1 - step.fraction)
            for users in np.array_split(self.random.permutation(n_users), -(-n_users // POLICY_BATCH)):
                self.progress(step)
                walks = Walks.start(search.edges, search.vectors, users, self.n_items)
                loss, reward = self.policy.episode(walks, self.random)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                rewards.append(reward)
            self._record(step, loss=1 - float(np.mean(rewards)))

    def path_ndcg(self, search: Search, choose: Chooser) -> float:
        users = self.judges
        reached = search.run(users, choose, lambda done: self.progress(Step("Judging the paths", done)))
        lists = pack_lists(reached.users, reached.items, self.learning.shape[0], DEFAULT_K)
        relevant = self.validation[users]
        return float(per_user_accuracy(lists[users], relevant, np.diff(relevant.indptr))[:, 0].mean())
