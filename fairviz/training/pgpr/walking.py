"""Walks of three steps from a user, and the policy that steers them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairviz.core.arrays import Array
from fairviz.training.pgpr.embedding import DIMENSIONS, Vectors
from fairviz.training.pgpr.graph import MOST_EDGES, SELF_LOOP, Edges, actions

N_STEPS = 3
DISCOUNT = 0.99
ENTROPY_WEIGHT = 0.001
SIZES = (4 * DIMENSIONS, 512, 256, MOST_EDGES + 2)


@dataclass(frozen=True)
class Walks:
    """Walks of a block of users. `rows` gives each walk's user, as a row of `item_scores`.

    `paths` holds the nodes visited, and `relations` the steps between them, with `SELF_LOOP` for one that stayed.
    """

    edges: Edges
    vectors: Vectors
    item_scores: Array
    rows: Array
    paths: Array
    relations: Array

    @classmethod
    def start(cls, edges: Edges, vectors: Vectors, users: Array, n_items: int) -> "Walks":
        nodes = users.astype(np.int64) + n_items
        # In torch, since NumPy's threads would spin beside the policy's.
        scores = (torch.as_tensor(vectors.of_users(nodes)) @ torch.as_tensor(vectors.nodes[:n_items]).T).numpy()
        return cls(edges, vectors, scores, np.arange(len(users)), nodes[:, None], np.empty((len(users), 0), np.int64))

    def actions(self) -> tuple[Array, Array]:
        """Each walk's edges by place, and which places are real."""
        found = actions(self.edges, self.vectors.nodes, self.vectors.shifts, self.item_scores, self.rows, self.paths)
        allowed = found != SELF_LOOP
        allowed[:, 0] = True
        return found, allowed

    def states(self) -> Array:
        """The user, the node, the node before and the last relation, with zeros for what does not exist yet."""
        nothing = np.full(len(self.rows), -1)
        has_moved = self.paths.shape[1] > 1
        before, relation = (self.paths[:, -2], self.relations[:, -1]) if has_moved else (nothing, nothing)
        nodes = self.vectors.nodes[np.column_stack([self.paths[:, 0], self.paths[:, -1], before])]
        return np.hstack([nodes.reshape(len(nodes), 3 * DIMENSIONS), self.vectors.shifts[relation]])

    def along(self, walks: Array, edges: Array) -> "Walks":
        """These walks, which may repeat, each one step further."""
        stays = edges == SELF_LOOP
        nodes = np.where(stays, self.paths[walks, -1], self.edges.targets[edges])
        return replace(
            self,
            rows=self.rows[walks],
            paths=np.column_stack([self.paths[walks], nodes]),
            relations=np.column_stack([self.relations[walks], np.where(stays, SELF_LOOP, self.edges.relations[edges])]),
        )

    def rewards(self) -> Array:
        """The last item's score as a share of the user's best, for a purchase and then one relation out and back."""
        fits = (self.relations != SELF_LOOP).all(axis=1) & (self.relations[:, 1] == self.relations[:, 2])
        scores = self.item_scores[self.rows, np.where(fits, self.paths[:, -1], 0)]
        return fits * scores.clip(min=0) / self.item_scores.max(axis=1).clip(min=1e-9)[self.rows]


class Policy(nn.Module):
    """A logit for each place in the list of actions, and the state's value. It never sees where an action leads."""

    def __init__(self, random: torch.Generator) -> None:
        super().__init__()
        self.random = random
        self.device = random.device
        self.weights = nn.ParameterList(
            (2 * torch.rand(before, after, generator=random, device=self.device) - 1) * before**-0.5
            for before, after in pairwise(SIZES)
        )
        self.biases = nn.ParameterList(torch.zeros(size, device=self.device) for size in SIZES[1:])

    def forward(self, walks: Walks, allowed: Array) -> tuple[Tensor, Tensor]:
        """The log of each action's probability, and the value. Dropout is on only while it learns."""
        hidden = torch.as_tensor(walks.states(), device=self.device)
        for layer in range(2):
            hidden = functional.elu(torch.addmm(self.biases[layer], hidden, self.weights[layer]))
            if torch.is_grad_enabled():
                hidden = hidden * torch.rand(hidden.shape, generator=self.random, device=self.device).round_().mul_(2)
        outputs = torch.addmm(self.biases[-1], hidden, self.weights[-1])
        logits = outputs[:, :-1].masked_fill(torch.as_tensor(~allowed, device=self.device), -1e9)
        return logits.log_softmax(dim=1), outputs[:, -1]

    def episode(self, walks: Walks, random: np.random.Generator) -> tuple[Tensor, float]:
        """One sampled walk a user. Returns the loss of REINFORCE with a learned baseline, and the mean reward."""
        steps = []
        everyone = np.arange(len(walks.rows))
        for _ in range(N_STEPS):
            edges, allowed = walks.actions()
            log_chances, value = self(walks, _random_half(allowed, random))
            chances = log_chances.exp()
            places = torch.multinomial(chances.detach(), 1, generator=self.random)
            steps.append((log_chances.gather(1, places)[:, 0], value, -(chances * log_chances).sum(dim=1)))
            walks = walks.along(everyone, edges[everyone, places[:, 0].cpu().numpy()])
        rewards = walks.rewards()
        returns = torch.as_tensor(rewards, device=self.device)
        loss = torch.zeros((), device=self.device)
        for log_chance, value, entropy in reversed(steps):
            advantage = returns - value
            loss = loss + (-log_chance * advantage.detach() + advantage.square() - ENTROPY_WEIGHT * entropy).mean()
            returns = DISCOUNT * returns
        return loss, float(rewards.mean())


def _random_half(allowed: Array, random: np.random.Generator) -> Array:
    """Of five or more actions, the self-loop and a random half of the rest."""
    keys = np.where(allowed, random.random(allowed.shape, np.float32), 2)
    sizes = allowed.sum(axis=1, keepdims=True)
    keys[:, 0] = -1
    return keys <= np.take_along_axis(np.sort(keys), np.where(sizes < 5, sizes - 1, (sizes - 1) // 2), axis=1)
